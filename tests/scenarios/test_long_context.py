import re

import polars as pl
import pytest

from nightbench.scenarios import catalogue

SEEN_TOKENS = 2000
TASKS = ("one_fact", "several_facts", "chain")


def solved(text):
    """By the facts in this text alone."""
    codes = dict(re.findall(r"The code for (\w+) is (\d+)\.", text))
    links = dict(re.findall(r"The code for (\w+) is the same as for (\w+)\.", text))
    answers = []
    for key in re.split(", | and ", re.search(r"codes? for ([\w ,]+)\?", text)[1]):
        while key in links:
            key = links[key]
        answers.append(codes.get(key, "000000"))
    return "Answer:\n" + "\n".join(f"- {each}" for each in reversed(answers))


def test_a_model_that_reads_only_its_last_tokens_fails_where_it_should(replying, tokenizer):
    def forgetful(call):
        return solved(tokenizer.decode(tokenizer.encode(call.text, verbose=False)[-SEEN_TOKENS:]))

    subsets = [f"{task}_{length}k" for task in TASKS for length in (1, 3, 5, 16)]
    outcome = replying(forgetful, {"scenario": "long_context", "subsets": subsets})

    scores = outcome.table("scores", metric="codes_match")
    found = dict(
        scores.filter(pl.col("subset").str.starts_with("length and"))["subset", "value"].rows()
    )
    assert found == {
        f"length and depth={length}k, {depth}%": length * 10 * (100 - depth) < SEEN_TOKENS
        for length in (1, 3, 5, 16)
        for depth in (0, 25, 50, 75, 100)
    }


def items_of(subset, seed=0):
    scenario = catalogue()["long_context"]
    source = scenario.source_for(subset)
    return list(scenario.read(b"", type(source)(rows=source.rows, subset=subset, seed=seed)))


@pytest.mark.parametrize("task", TASKS)
def test_a_text_is_as_long_as_its_name_says_and_follows_from_the_seed(task, tokenizer):
    items = items_of(f"{task}_4k")

    assert len(tokenizer.encode(items[0].input, verbose=False)) == pytest.approx(4000, rel=0.02)
    assert items == items_of(f"{task}_4k")
    assert items[0].answers != items_of(f"{task}_4k", seed=1)[0].answers


def test_naming_every_code_earns_nothing(replying):
    entry = {"scenario": "long_context", "subsets": [f"{task}_1k" for task in TASKS], "limit": 3}

    outcome = replying(lambda call: ", ".join(re.findall(r"\d{6}", call.text)), entry)

    assert outcome.main["value"] == 0


def test_a_text_beyond_the_window_is_null_and_is_no_failure(run):
    entry = {"scenario": "long_context", "subsets": "chain_2k", "limit": 2}

    outcome = run(entry, categories="accuracy")

    assert outcome.row("runs")["status"] == "complete"
    assert outcome.main["value"] is None
    assert "longer than the model's window" in outcome.main["null_reason"]


@pytest.mark.parametrize("subset", ["chain", "chain_9000k", "needle_4k"])
def test_an_unknown_subset_is_refused(run, subset):
    outcome = run({"scenario": "long_context", "subsets": subset}, status=2)

    assert "as in chain_32k" in outcome.err
