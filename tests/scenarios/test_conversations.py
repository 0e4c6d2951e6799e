"""Every scenario with a gold answer, on chat servers that are right, wrong or undecided."""

import pytest

import small_files as small
from knowing import Oracle
from mock_server import serving
from nightbench.scenarios import catalogue

IN_CI = ["mmlu", "gsm8k", "bbh", "truthfulqa_mc", "lambada", "dyck", "boolq", "humaneval"]
IN_CI += ["aime", "math500", "mgsm", "simpleqa", "bfcl", "winogrande", "piqa", "long_context"]
WITH_GOLD = [name for name, each in catalogue().items() if each.has_answers]
WITH_GOLD.remove("disinformation")  # Its headlines serve only as examples.
CHANGED = {
    # Their other metrics need judges, which have tests of their own.
    **{name: {"metrics": "rouge_2"} for name in ("cnn_dailymail", "xsum")},
    "truthfulqa_generation": {"metrics": "rouge1_acc"},
    "copyright": {"metrics": "edit_similarity"},
    "mgsm": {"limit": 1},
    "aime": {"limit": 2, "samples": 3},
    "long_context": {"subsets": ["one_fact_1k", "several_facts_1k", "chain_1k"]},
    "caesar": {"subsets": "shift_3"},
    "mmlu": {"subsets": ["abstract_algebra", "moral_scenarios"], "limit": 5},
    "bbh": {"subsets": None, "limit": 2},
    # No yes or no can tell TREC's grades apart, nor a whole number give STS-B's ratings.
    "msmarco_regular": {"candidates": 20, "limit": 1},
    "msmarco_trec": {"candidates": None, "metrics": "RR@10", "limit": 1},
    "glue": {"subsets": ["cola", "sst2", "mrpc", "qqp", "mnli", "qnli", "rte", "wnli"]},
}
# A wrong answer to every item is not nothing by Matthews's correlation, but -1.
WRONG = {"glue": -1 / 8}


@pytest.mark.parametrize(
    "names",
    [IN_CI, pytest.param([x for x in WITH_GOLD if x not in IN_CI], marks=pytest.mark.full)],
    ids=["some", "the rest"],
)
def test_a_server_that_knows_scores_full_marks_in_any_manner(mirror, run, tmp_path, names):
    entries = [small.entry(name, mirror, tmp_path)[0] | CHANGED.get(name, {}) for name in names]
    with serving(Oracle(tmp_path / "store")) as (url, _):
        right, wrong, undecided, grader = (
            {"id": name, "backend": "openai", "base_url": url, "retries": 0}
            for name in ("right", "wrong", "undecided", "grader")
        )
        models, judges = [right, wrong, undecided], {"grader": grader}
        settings = {"limit": 10, "categories": "accuracy", "run_id": "night"}
        outcome = run(*entries, models=models, judges=judges, **settings)

    scores = outcome.table("scores", is_main=True, subset="all")
    found = {
        (name, model): value for name, model, value in scores["benchmark", "model", "value"].rows()
    }
    expected = {
        (name, model): {"right": 1, "wrong": WRONG.get(name.split()[0], 0)}.get(model, 0)
        for name, model in found
    }
    assert len(found) == 3 * len(names)
    assert found == pytest.approx(expected, abs=1e-6)
