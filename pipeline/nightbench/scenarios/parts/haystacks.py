"""Long texts that hide a few facts, and a question on them."""

import random
from collections.abc import Callable
from dataclasses import dataclass

# Each of these words is one token in common tokenizers, so a sentence is eight.
WHO = ("man", "woman", "child", "farmer", "teacher", "doctor", "driver", "cook")
WHAT_KIND = ("old", "young", "tall", "quiet", "busy", "happy", "tired", "kind")
DOES = ("walks", "runs", "goes", "comes", "returns", "moves", "drives", "looks")
WHERE = ("river", "market", "school", "field", "house", "station", "garden", "bridge")
SENTENCE_TOKENS = 8
KEYS = """
    amber anchor apple badger basket candle castle cedar copper dragon eagle falcon forest glacier
    harbor island jungle lantern lemon marble meadow needle orchid pepper pillow rocket saddle
    silver thunder tulip violet walnut
"""
OTHER_FACTS, FACTS_ASKED, LINKS = 4, 3, 3


@dataclass(frozen=True)
class Puzzle:
    needed: list[str]  # The sentences from which the answer follows.
    others: list[str]
    question: str
    answer: str


def _code_of(key: str, code: int) -> str:
    return f"The code for {key} is {code}."


def _retrieval(asked: int, keys: list[str], codes: list[int]) -> Puzzle:
    facts = list(map(_code_of, keys, codes))
    *first, last = keys[:asked]
    what = f"are the codes for {', '.join(first)} and" if first else "is the code for"
    answer = ", ".join(map(str, codes[:asked]))
    return Puzzle(facts[:asked], facts[asked:][:OTHER_FACTS], f"What {what} {last}?", answer)


def _chain(keys: list[str], codes: list[int]) -> Puzzle:
    def chain(start: int) -> list[str]:
        links = range(start, start + LINKS)
        same = [f"The code for {keys[at + 1]} is the same as for {keys[at]}." for at in links]
        return [_code_of(keys[start], codes[start]), *same]

    others = [*chain(LINKS + 1), *chain(2 * LINKS + 2)]
    return Puzzle(chain(0), others, f"What is the code for {keys[LINKS]}?", str(codes[0]))


TASKS: dict[str, Callable[[list[str], list[int]], Puzzle]] = {
    "one_fact": lambda keys, codes: _retrieval(1, keys, codes),
    "several_facts": lambda keys, codes: _retrieval(FACTS_ASKED, keys, codes),
    "chain": _chain,
}


def puzzle(task: str, draws: random.Random) -> Puzzle:
    keys = KEYS.split()
    return TASKS[task](draws.sample(keys, len(keys)), draws.sample(range(10**5, 10**6), len(keys)))


def haystack(hidden: Puzzle, tokens: int, depth: float, draws: random.Random) -> str:
    """The first needed fact lies at `depth`, from 0 to 1, and the other needed ones after it."""
    count = tokens // SENTENCE_TOKENS - 2 * len([*hidden.needed, *hidden.others])
    words = (draws.choices(each, k=count) for each in (WHAT_KIND, WHO, DOES, WHERE))
    placed = [
        (at / count, f"The {kind} {who} {does} to the {where}.")
        for at, (kind, who, does, where) in enumerate(zip(*words, strict=True))
    ]
    later = sorted(draws.uniform(depth, 1) for _ in hidden.needed[1:])
    placed += zip([depth, *later], hidden.needed, strict=True)
    placed += [(draws.random(), fact) for fact in hidden.others]
    return " ".join(sentence for _, sentence in sorted(placed, key=lambda each: each[0]))
