import json
import subprocess
import sys

import pytest

from helpers import QUIZ, quiz_rows, write_rows

DYCK = {"scenario": "dyck", "limit": 3}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("limt: 3\nscenarios: [dyck]", "line 2: unknown key 'limt'. Did you mean 'limit'?"),
        ("Scenarios: [dyck]", "line 2: unknown key 'Scenarios'. Did you mean 'scenarios'?"),
        (
            "scenarios:\n- scenario: dyck\n  shot: 1",
            "line 4: unknown key 'shot'. Did you mean 'shots'?",
        ),
        ("scenarios:\n- dyck\n- mlmu", "line 4: unknown scenario 'mlmu'. Did you mean 'mmlu'?"),
        ("scenarios: [{scenario: mmlu, subsets: anatomie}]", "Did you mean 'anatomy'?"),
        ("scenarios: [{scenario: dyck, metrics: [f1]}]", "has no metric 'f1'"),
        ("scenarios: [{scenario: dyck, method: letters}]", "method letters needs `choices`"),
        ("scenarios: [{scenario: dyck, samples: 3}]", "Set a `temperature`"),
        ("scenarios: [{scenario: lambada, stop: x}]", "`stop` has no effect"),
        ("scenarios: [dyck, dyck]", "two scenarios are named 'dyck'"),
        ("scenarios: [dyck]\nlimit: 0", "line 3: `limit` cannot be 0"),
        ("scenarios: [dyck]\nlimit: 1\nlimit: 2", "line 4: not valid YAML"),
        ("scenarios: [dyck", "not valid YAML"),
        ("name: x", "`scenarios` is missing"),
        ("scenarios: [{path: no.csv, prompt: '{q}'}]", "no.csv: cannot read the file"),
        ("scenarios: [{path: q.csv, prompt: '{qestion}'}]", "q.csv, line 1: no column 'qestion'"),
        ("scenarios:\n- path: q.csv\n  prompt: {question}", "line 4: `prompt` must be text"),
    ],
)
def test_a_bad_suite_gets_one_message(nightbench, tmp_path, tiny_model, text, message):
    write_rows(tmp_path / "q.csv", quiz_rows(2))
    (tmp_path / "bad.yaml").write_text(f"models: [{tiny_model}]\n{text}")

    outcome = nightbench("run", tmp_path / "bad.yaml")

    assert (outcome.status, len(outcome.err.splitlines()), outcome.out) == (2, 1, "")
    assert message in outcome.err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--model", "./nowhere"], "has no config.json"),
        (["--model", "not a/valid/id"], "is not a folder, and the Hugging Face hub"),
        (["--store", "/dev/null/store"], "/dev/null/store: cannot write there"),
        (["--run-id", "../escape"], "cannot be a run id"),
        (["--workers", 2, "--scheduler", "127.0.0.1:1"], "Give only one"),
    ],
)
def test_a_bad_option_gets_one_message(nightbench, suite_file, options, message):
    outcome = nightbench("run", suite_file(DYCK), *options)

    assert (outcome.status, len(outcome.err.splitlines())) == (2, 1)
    assert message in outcome.err


def test_the_stages_run_one_by_one_and_only_in_order(nightbench, suite_file, scheduler):
    nightbench("plan", suite_file(DYCK), "--run-id=a", "--no-estimate", "--scheduler", scheduler)

    for early in ("score", "publish"):
        outcome = nightbench(early, "a")
        assert (outcome.status, "Run `nightbench ingest a` first" in outcome.err) == (2, True)
    stages = ["ingest", "materialize", "infer", "score", "publish"]
    assert [nightbench(stage, "a").status for stage in stages] == [0] * 5
    assert [
        (run["name"], run["status"]) for run in json.loads(nightbench("list", "runs", "--json").out)
    ] == [("a", "complete")]


def test_plan_counts_the_work_that_is_left(nightbench, run, suite_file):
    run(DYCK)

    outcome = nightbench("plan", suite_file(DYCK | {"limit": 5}))

    assert outcome.out.splitlines()[2].split()[:4] == ["tiny", "dyck", "5", "3"]


def test_a_run_id_resumes_only_with_the_same_settings(run, tmp_path):
    quiz = {"path": write_rows(tmp_path / "quiz.csv", quiz_rows(3)), **QUIZ}
    run(quiz, run_id="night", options=["--run-date", "2026-01-02"])

    assert str(run(quiz, run_id="night").row("runs")["run_date"]) == "2026-01-02"
    assert (
        "scenarios quiz shots was None and is now 1"
        in run(quiz | {"shots": 1}, run_id="night", status=2).err
    )
    write_rows(tmp_path / "quiz.csv", quiz_rows(4))
    assert "checksum of" in run(quiz, run_id="night", status=2).err


def test_overrides_keep_a_named_entry_and_make_the_run_unofficial(run, tiny_model):
    models = [{"id": tiny_model, "name": "narrow", "window": 256}, {"id": tiny_model}]

    outcome = run(DYCK, models=models, options=["--model", "narrow", "--limit", 2])

    assert outcome.table("models")["model", "context_window"].rows() == [("narrow", 256)]
    assert (outcome.row("scores")["n"], outcome.row("runs")["official"]) == (2, False)


def test_names_stay_text_in_paths_and_on_screen(run, tiny_model):
    name = "../[red]x[/] :smile: {0}"

    outcome = run(DYCK | {"name": name}, models=[{"id": tiny_model, "name": name}])

    assert outcome.out.count(name) == 4
    assert outcome.row("scores")["model"] == name


@pytest.mark.parametrize(
    ("what", "name"), [("scenarios", "mmlu"), ("metrics", "mc2"), ("suites", "starter")]
)
def test_listings(nightbench, what, name):
    assert name in [each["name"] for each in json.loads(nightbench("list", what, "--json").out)]
    assert name in nightbench("list", what).out


@pytest.mark.parametrize(
    ("module", "unwanted"),
    [
        ("nightbench.cli", {"polars", "torch", "airflow", "distributed"}),
        ("nightbench.orchestration.tasks", {"polars", "pydantic", "airflow"}),
        ("nightbench.stages.pipeline", {"torch", "transformers", "great_expectations", "airflow"}),
        ("nightbench.inference.engine.runner", {"polars", "distributed", "nightbench.suite"}),
    ],
)
def test_heavy_libraries_load_only_where_they_are_needed(module, unwanted):
    code = f"import sys, {module}; print(*sys.modules)"

    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()

    assert not unwanted.intersection(loaded)
