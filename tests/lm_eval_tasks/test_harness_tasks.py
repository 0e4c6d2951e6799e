import json
import os
import subprocess
import sys

import pytest

from harness_tasks import ALSO_BUILT_IN, DEFINITIONS, local_task
from helpers import GPT2, write_lines
from nightbench.datasets.sources import obtain
from nightbench.lm_eval_tasks.identity import metric_name
from nightbench.lm_eval_tasks.library import SETTINGS
from nightbench.scenarios import catalogue

# Its 100,000 resamples of an F1 take ten minutes, and no test reads its errors.
WITHOUT_BOOTSTRAP = """
import runpy, lm_eval.api.metrics
lm_eval.api.metrics.bootstrap_stderr = lambda *_, **__: 0
runpy.run_module("lm_eval", run_name="__main__")
"""
ROWS = [{"q": f"Item {at}", "a": "yes", "label": at % 2} for at in range(6)]
WRITTEN = {
    "output_type": "generate_until",
    "doc_to_text": "Q: {{q}}\nA:",
    "doc_to_target": "{{a}}",
    "description": "Say yes.\n\n",
    "generation_kwargs": {"until": ["."], "max_gen_toks": 4},
    "metric_list": [{"metric": "exact_match", "aggregation": "mean", "higher_is_better": True}],
}
CHOSEN = {
    "output_type": "multiple_choice",
    "doc_to_text": "q",
    "doc_to_target": "label",
    "doc_to_choice": ["no", "yes"],
}


@pytest.fixture(autouse=True)
def offline(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("HF_DATASETS_CACHE", str(tmp_path_factory.getbasetemp() / "datasets"))
    monkeypatch.setenv("HF_DATASETS_OFFLINE", "1")


def write_task(folder, name="quiz", rows=ROWS, **keys):
    data = {
        "dataset_path": "json",
        "dataset_kwargs": {"data_files": {"test": write_lines(folder / f"{name}.jsonl", rows)}},
    }
    (file := folder / f"{name}.yaml").write_text(
        json.dumps({"task": name, "test_split": "test", **data, **keys})
    )
    return str(file)


def harness(model, tasks, folder, *options):
    """Its own command's results."""
    command = [sys.executable, "-c", WITHOUT_BOOTSTRAP, "--model=hf", "--device=cpu"]
    command += [f"--model_args=pretrained={model},dtype=float32"]
    command += [f"--tasks={','.join(tasks)}", f"--output_path={folder}", "--log_samples", *options]
    subprocess.run(command, check=True, capture_output=True, env=os.environ | SETTINGS)
    (file,) = folder.rglob("results*.json")
    return json.loads(file.read_text())["results"]


def assert_same_values(outcome, theirs):
    for task, results in theirs.items():
        stated = {
            metric_name(*key.split(",")): value
            for key, value in results.items()
            if "," in key and "_stderr" not in key
        }
        ours = outcome.table("scores", scenario=task, subset="all")
        assert dict(ours["metric", "value"].rows()) == pytest.approx(stated, rel=1e-4)


@pytest.mark.full
def test_its_own_definitions_give_its_values_and_continue_its_imported_history(
    mirror, run, nightbench, tmp_path
):
    model = "distilbert/distilgpt2"
    tasks = [local_task(name, tmp_path) for name in DEFINITIONS if name != "gsm8k"]
    tasks.append(
        local_task(
            "gsm8k", tmp_path, generation_kwargs={"until": ["Question:"], "max_gen_toks": 48}
        )
    )
    theirs = harness(model, tasks, tmp_path / "out", "--limit=8")
    nightbench("import", tmp_path / "out", "--suite=suite", "--run-id=old", "--run-date=2026-01-01")

    outcome = run(
        *({"lm_eval": each} for each in tasks), models=[model], limit=8, categories="accuracy"
    )

    assert_same_values(outcome, theirs)
    compared = outcome.table("comparisons", baseline="previous", base_run_id="old", is_watched=True)
    assert set(compared["scenario"]) >= set(DEFINITIONS)
    assert "not_comparable" not in compared["verdict"]
    assert compared.filter(scenario="mmlu_management")["n_paired", "n_lost"].rows() == [(8, 0)]
    assert outcome.table("incidents").is_empty()
    imported = nightbench(
        "sql",
        "--format=json",
        "SELECT output FROM predictions WHERE run_id = 'old' AND scenario = 'gsm8k'",
    )
    assert [each["output"] for each in json.loads(imported.out)] == outcome.table(
        "predictions", scenario="gsm8k"
    )["output"].to_list()


@pytest.mark.full
def test_a_group_and_metrics_of_all_items_have_its_values_on_a_chat_model(
    run, chat_model, tmp_path
):
    metrics = [{"metric": name} for name in ("acc", "acc_norm", "f1", "mcc")]
    (tasks := tmp_path / "tasks").mkdir()
    write_task(tasks, "one", **CHOSEN, metric_list=metrics, num_fewshot=2)
    write_task(tasks, "two", ROWS[1:4], **CHOSEN, metric_list=metrics, description="Pick.")
    totals = [{"metric": each["metric"], "weight_by_size": True} for each in metrics]
    (group := tasks / "both.yaml").write_text(
        json.dumps(
            {"group": "both", "task": ["one", "two"], "aggregate_metric_list": totals}, indent=0
        )
    )
    options = ["--apply_chat_template", "--fewshot_as_multiturn", f"--include_path={tasks}"]
    theirs = harness(chat_model, ["both"], tmp_path / "out", *options)

    outcome = run({"lm_eval": group}, models=[chat_model], categories="accuracy")

    assert_same_values(outcome, {"both": theirs["both"]})
    assert outcome.row("scores", subset="two", metric="acc")["value"] == theirs["two"]["acc,none"]


def test_a_reasoning_model_gets_turns_and_room_and_the_tasks_cap_limits_its_answer(
    replying, tmp_path
):
    task = write_task(tmp_path, **WRITTEN, num_fewshot=1)
    replies = {"Item 0": "<think>" + "Well. " * 50 + "</think>yes. Truly.", "Item": "no"}

    outcome = replying(replies, {"lm_eval": task, "limit": 2})

    assert [each["role"] for each in outcome.calls[0].body["messages"]] == [
        "system",
        "user",
        "assistant",
        "user",
    ]
    assert outcome.values("exact_match") == [1, 0]
    assert outcome.main["benchmark"] == "quiz (lm-evaluation-harness)"


def test_a_task_with_only_a_corpus_metric_has_that_as_its_main_one(replying, tmp_path):
    keys = WRITTEN | {"metric_list": [{"metric": "chrf"}]}

    outcome = replying({"Item 0": "no", "Item": "yes"}, {"lm_eval": write_task(tmp_path, **keys)})

    assert outcome.main["metric"] == "chrf"
    assert 50 < outcome.main["value"] < 100
    assert outcome.main["ci_low"] < outcome.main["value"]


def test_a_task_whose_data_cannot_be_had_costs_only_itself(replying, tmp_path, monkeypatch):
    import datasets

    def refuse(*_, **__):
        raise ConnectionError("no route")

    monkeypatch.setattr(datasets, "load_dataset", refuse)

    outcome = replying(
        lambda _: "?",
        {"lm_eval": write_task(tmp_path, **WRITTEN)},
        {"scenario": "caesar", "limit": 2},
        status=1,
    )

    assert outcome.row("runs")["status"] == "partial"
    assert "quiz: lm-evaluation-harness cannot run" in outcome.err


@pytest.mark.parametrize(
    ("task", "entry", "message"),
    [
        ({"doc_to_text": "{{absent}}"}, {}, "Correct the task"),
        ({"unsafe_code": True}, {}, "outside our sandbox"),
        ({"num_fewshot": 0}, {"shots": 2}, "takes no examples. Remove `shots`"),
        ({}, {"method": "joint"}, "`method` has no effect on an `lm_eval` task"),
        ({}, {"lm_eval": "absent.yaml"}, "there is no file"),
    ],
)
def test_a_bad_task_is_named_by_its_line(replying, tmp_path, task, entry, message):
    outcome = replying({}, {"lm_eval": write_task(tmp_path, **WRITTEN | task)} | entry, status=2)

    assert "suite.yaml, line " in outcome.err
    assert message in outcome.err


@pytest.mark.full
def test_our_own_winogrande_and_piqa_have_its_values_on_gpt2(mirror, run, tmp_path):
    tasks = [local_task(name, tmp_path) for name in ALSO_BUILT_IN]
    theirs = harness(GPT2, tasks, tmp_path / "out", "--batch_size=16", "--limit=200")
    for source in (each for name in ALSO_BUILT_IN for each in catalogue()[name].sources):
        (tmp_path / source.name).write_bytes(b"".join(obtain(source).splitlines(True)[:200]))

    entries = [{"scenario": name, "path": tmp_path} for name in ALSO_BUILT_IN]
    outcome = run(*entries, models=[GPT2], categories="accuracy")

    ours = {
        (name, metric): x
        for name, metric, x in outcome.table("scores")["scenario", "metric", "value"].rows()
    }
    print(ours)
    assert ours == pytest.approx(
        {
            ("winogrande", "exact_match"): theirs["winogrande"]["acc,none"],
            ("piqa", "exact_match"): theirs["piqa"]["acc,none"],
            ("piqa", "exact_match_per_character"): theirs["piqa"]["acc_norm,none"],
        }
    )
