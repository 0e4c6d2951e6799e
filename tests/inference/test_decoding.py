import numpy as np
import pytest
import torch
from transformers import AutoTokenizer

from helpers import GPT2
from nightbench.inference.engine.decoding import Draft, Vocabulary
from nightbench.inference.engine.requests import Request
from nightbench.inference.engine.runner import Engine
from tiny import random_model

STOPS = ("\n\n", "Q:", "<|end|>")
RAMBLE = " la" * 40


@pytest.fixture(scope="module")
def scripted():
    """Completes prompts with a real model whose logits are forced to follow scripts."""
    tokenizer = AutoTokenizer.from_pretrained(GPT2)
    tokenizer.add_special_tokens({"extra_special_tokens": ["<|end|>"]})
    vocabulary = Vocabulary(tokenizer.decode, {tokenizer.eos_token_id})

    def complete(scripts, allow_trie, stop=STOPS):
        model = random_model("gpt2", len(tokenizer))
        engine = Engine(model, vocabulary, allow_trie)
        # Prompts are 50 tokens apart in length, so a position tells which script is being read.
        prompts = [tokenizer.encode("Q: " + "so " * 50 * at + "why?") for at in range(len(scripts))]
        following = torch.zeros(1024, dtype=torch.long)
        for prompt, script in zip(prompts, map(tokenizer.encode, scripts), strict=True):
            following[len(prompt) - 1 : len(prompt) - 1 + len(script)] = torch.tensor(script)

        def force(_, __, inputs, output):
            keep = inputs["logits_to_keep"]
            positions = inputs["position_ids"][:, [-1] if isinstance(keep, int) else keep]
            output.logits.scatter_(-1, following[positions][..., None], 100.0)

        model.register_forward_hook(force, with_kwargs=True)
        requests = [Request(np.array(each), max_tokens=30, stop=stop) for each in prompts]
        return [(each.text, each.finish_reason) for each in engine.complete(requests)]

    return complete


@pytest.mark.parametrize("allow_trie", [True, False])
def test_each_row_is_cut_at_its_own_earliest_stop(scripted, allow_trie):
    scripts = ["4\n\nQ: next", "7<|end|>junk", RAMBLE, "9<|endoftext|>junk"]

    assert scripted(scripts, allow_trie) == [
        ("4", "stop"),
        ("7", "stop"),
        (" la" * 30, "length"),
        ("9", "eos"),
    ]


def test_a_stop_inside_a_token_cuts_there(scripted):
    assert scripted([" wonderful day"], True, stop=("ful", "der")) == [(" won", "stop")]


def test_a_character_split_over_tokens_is_whole(scripted):
    assert scripted(["東京 🙂\n\n"], True) == [("東京 🙂", "stop")]


@pytest.mark.parametrize(
    ("prompt", "script", "answer"),
    [
        ("Q:", "<think>a\n\nb</think>\n\n4\n\nmore", ("4", "a\n\nb", "stop")),
        ("Q: <think>\n", "a\n\nb</think> 4\n\nmore", ("4", "a\n\nb", "stop")),
        ("Q:", "<think>it is 4" + RAMBLE, ("", "it is 4" + " la" * 24, "length")),
        ("Q:", "4\n\nmore", ("4", None, "stop")),
    ],
)
def test_a_reasoning_block_is_kept_apart_and_no_stop_ends_it(tokenizer, prompt, script, answer):
    settings = {"max_tokens": 30, "stop": STOPS, "reasoning_tags": ("<think>", "</think>")}
    request = Request(np.array(tokenizer.encode(prompt)), prompt=prompt, **settings)
    draft, tokens = Draft(request, Vocabulary(tokenizer.decode, ())), iter(tokenizer.encode(script))

    while not draft.response:
        draft.add(next(tokens), -1.0)

    assert (draft.response.text, draft.response.reasoning, draft.response.finish_reason) == answer
