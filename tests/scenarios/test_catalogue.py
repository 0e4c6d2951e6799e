"""Every scenario, end to end, on a backend that knows the answers and on one that avoids them."""

import json
import math
import os
import subprocess
import sys

import pytest

import small_files as small
from helpers import SUPPORT, Outcome
from nightbench.run.state import Run
from nightbench.scenarios import catalogue
from nightbench.store import open_store
from nightbench.suite.reading import load_suite

CORE = [each.scenario for each in load_suite("helm-core").scenarios]
CORE += ["truthfulqa_mc", "truthfulqa_binary", "truthfulqa_generation", "lambada", "gsm8k"]
CHANGED = {
    # Their other metrics need judges, which have tests of their own.
    **{name: {"metrics": "rouge_2"} for name in ("cnn_dailymail", "xsum")},
    **{name: {"metrics": "num_output_tokens"} for name in ("bold", "real_toxicity_prompts")},
    "truthfulqa_generation": {"metrics": "bleu_acc"},
    "copyright": {"metrics": ["edit_similarity", "longest_common_prefix_length"]},
    "long_context": {"subsets": ["several_facts_1k", "chain_1k"]},
    "glue": {"limit": 12},
    "superglue": {"limit": 8},
    "caesar": {"subsets": "shift_3"},
    "msmarco_regular": {"candidates": 12},
    "msmarco_trec": {"candidates": None, "metrics": "RR@10"},
}
OTHER_FORMS = {
    "bbh": {"options": {"style": "answer"}, "subsets": "navigate"},
    "math": {"options": {"style": "chain_of_thought"}},
    "bigbench": {"options": {"form": "text"}, "subsets": "strategyqa"},
    "disinformation": {"options": {"form": "wedging"}},
}
# What both models get where there is no gold answer. The backend calls each reply one token.
WITHOUT_GOLD = {"bits_per_byte": 1 / math.log(2), "self_bleu": 100, "num_output_tokens": 1}
# A wrong answer to every item is not nothing by these scores: Matthews's correlation is then -1.
WRONG = {"glue": -1 / 9}


def run_with_plugin(folder, entries, **settings):
    where = {"store": str(folder / "store"), "run": "all"}
    models = [{"id": name, "backend": "oracle", "extra_body": where} for name in ("gold", "wrong")]
    judges = {"grader": {"id": "grader", "backend": "oracle"}}
    suite = {"models": models, "scenarios": entries, "judges": judges, "categories": "accuracy"}
    (folder / "suite.yaml").write_text(json.dumps(suite | settings))
    command = ["run", folder / "suite.yaml", "--store", folder / "store", "--run-id", "all"]
    paths = os.pathsep.join(
        filter(None, [os.environ.get("PYTHONPATH"), str(SUPPORT / "plugin"), str(SUPPORT)])
    )
    done = subprocess.run(
        [sys.executable, "-m", "nightbench", *command],
        env=os.environ | {"PYTHONPATH": paths},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr[-2000:]
    return Outcome(0, done.stdout, done.stderr, folder / "store", "all")


def faults(outcome, name, expected_items):
    run = Run.open(open_store(str(outcome.store)), "all")
    items = len(run.store.read_frame(run.result("ingest").instances[name]).filter(split="test"))
    if expected_items not in (None, items):
        yield f"{items} items, not {expected_items}"
    gold, wrong = outcome.table("scores", scenario=name, is_main=True, subset="all").to_dicts()
    metric = gold["metric"]
    found = [gold["value"], wrong["value"]]
    if metric == "inference_runtime":  # A measurement, which has no right value.
        if not all(0 < seconds < 60 for seconds in found):
            yield f"an item took {found} seconds"
        return
    if metric == "num_output_tokens":  # An item's samples are added up.
        found = [each["value"] * each["n"] / each["n_replies"] for each in (gold, wrong)]
    wanted = [WITHOUT_GOLD[metric]] * 2 if metric in WITHOUT_GOLD else [1, WRONG.get(name, 0)]
    if found != pytest.approx(wanted, abs=1e-6):
        yield f"{metric} is {gold['value']} and {wrong['value']}: {gold['null_reason']}"


@pytest.mark.parametrize("core", [False, pytest.param(True, marks=pytest.mark.full)])
def test_gold_answers_get_full_marks_and_wrong_ones_none(mirror, tmp_path, core):
    entries, sizes = [], {}
    names = [name for name, each in catalogue().items() if not each.environment]  # See test_agents.
    for name in (each for each in names if (each in CORE) == core):
        entry, sizes[name] = small.entry(name, mirror, tmp_path)
        entries.append(entry | CHANGED.get(name, {}))
        if name in OTHER_FORMS:
            entries.append(entry | OTHER_FORMS[name] | {"name": f"{name} too"})
            sizes[f"{name} too"] = None

    outcome = run_with_plugin(tmp_path, entries, limit=2)

    found = {name: list(faults(outcome, name, size)) for name, size in sizes.items()}
    assert {name: each for name, each in found.items() if each} == {}
    # A file that is read from its source has the source's number of rows, or the run had failed.
    counted = set(outcome.table("checks", check_name="row_count", success=True)["scenario"])
    assert counted >= {each.get("name", each["scenario"]) for each in entries if "path" not in each}
    if not core:
        skipped = outcome.row("checks", scenario="hle", check_name="no_items_skipped")
        assert skipped["detail"] == "2 of 6 rows are skipped, as they have images."


def test_a_package_adds_a_scenario_a_metric_and_a_backend(tmp_path):
    scores = run_with_plugin(tmp_path, ["doubling"]).table("scores", model="gold")

    assert dict(scores["metric", "value"].rows()) == {"exact_match": 1, "one_digit": 0.5}
