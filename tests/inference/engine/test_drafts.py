"""A draft looks at its last few tokens only, and must end as if it read all of them each time."""

import random

import numpy as np
import pytest

from nightbench.inference.engine.answer_span import find_answer
from nightbench.inference.engine.decoding import Draft, Vocabulary
from nightbench.inference.engine.requests import Request

TAGS = ("<think>", "</think>")
TEXTS = [*TAGS, "<th", "ink>", "</", "think>", "[THINK]", "[/THINK]", "\n", " ", "Q", ":", " word"]
PIECES = [*(text.encode() for text in TEXTS), b" long enough to be no tag", b"\xe6\x9d", b"\xb1"]


def decode(tokens):
    return b"".join(PIECES[token] for token in tokens).decode(errors="replace")


def read_whole_each_time(request, script):
    starts = [len(decode(script[:count])) for count in range(len(script))]
    for count in range(1, request.max_tokens + 1):
        text = decode(script[:count])
        answer = find_answer(text, request)
        begun = answer.start < len(text)
        before = sum(start <= answer.start for start in starts[:count]) - 1
        enough = begun and request.answer_tokens and count - before >= request.answer_tokens
        if answer.stopped or enough:
            break
    reason = "stop" if answer.stopped else "length"
    counted = sum(start < answer.end for start in starts[:count]) if answer.stopped else count
    return text[answer.start : answer.end], answer.reasoning, reason, count, -counted


def written(request, script, vocabulary):
    draft = Draft(request, vocabulary)
    tokens = iter(script)
    while not draft.response:
        draft.add(next(tokens), -1.0)
    return draft.response


def test_a_reply_ends_where_reading_all_of_it_would_end_it():
    chance = random.Random(0)
    for _ in range(3000):
        request = Request(
            np.array([TEXTS.index(":")]),
            max_tokens=60,
            stop=chance.sample(["\n\n", "Q:", "東", " word word"], chance.randrange(3)),
            reasoning_tags=chance.choice([(), TAGS, TAGS]),
            prompt=chance.choice(["Q:", "Q: <think>\n"]),
            answer_tokens=chance.choice([0, 1, 8]),
        )
        weights = [chance.random() ** 4 for _ in PIECES]
        script = chance.choices(range(len(PIECES)), weights, k=60)

        found = written(request, script, Vocabulary(decode, ()))

        outcome = (found.text, found.reasoning, found.finish_reason, found.length, found.logprob)
        assert outcome == read_whole_each_time(request, script), (request, script)


@pytest.mark.parametrize(
    ("opening", "repeated"),
    [(["<think>"], [" word", "\n", "\n"]), ([], [" word"]), ([], ["\n"])],
    ids=["reasoning", "answer", "blank"],
)
def test_the_tokens_decoded_grow_no_faster_than_the_reply(opening, repeated):
    def decoded(length):
        counts = []
        counting = Vocabulary(lambda tokens: counts.append(len(tokens)) or decode(tokens), ())
        request = Request(np.array([9]), max_tokens=length, stop=["\n\n"], reasoning_tags=TAGS)
        script = [TEXTS.index(each) for each in opening + repeated * length]
        assert written(request, script, counting).length == length
        return sum(counts)

    assert decoded(4000) < 4.2 * decoded(1000)
