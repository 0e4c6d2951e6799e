import json
import shutil

import polars as pl
import pytest
import torch
import transformers
from playwright.sync_api import expect

from helpers import write_lines
from nightbench.api import Results
from nightbench.inference.models.steps import Series
from nightbench.store import open_store
from nightbench.suite.models import ModelSpec
from nightbench.training.best import standings

STEPS = [100 * each for each in range(1, 9)]


@pytest.fixture(scope="module")
def training(tmp_path_factory):
    """distilgpt2 drifting a little at each step, and spoiled from the sixth on."""
    folder = tmp_path_factory.mktemp("training")
    name = "distilbert/distilgpt2"
    model = transformers.AutoModelForCausalLM.from_pretrained(name)
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    torch.manual_seed(0)
    for step in STEPS:
        layer = model.transformer.h[0].mlp.c_proj.weight.data
        layer += torch.randn_like(layer) * (1 if step == 600 else 1e-4)
        for part in (model, tokenizer):
            part.save_pretrained(folder / f"checkpoint-{step}")
    yield folder
    shutil.rmtree(folder)


@pytest.fixture
def counting(tmp_path):
    rows = [{"text": f"{n}, {n + 1}, {n + 2}, {n + 3},", "next": str(n + 4)} for n in range(1, 41)]
    path = write_lines(tmp_path / "counting.jsonl", rows)
    return {"path": path, "prompt": "{text}", "answer": "next", "max_tokens": 1}


@pytest.fixture
def series(run, counting):
    def evaluate(folder, checkpoints="all", **settings):
        model = {"id": folder, "name": "trained", "checkpoints": checkpoints}
        return run(counting, models=[model], categories="accuracy", **settings)

    return evaluate


def incidents(outcome):
    query = (
        "SELECT step, state FROM incidents JOIN runs USING (run_id) WHERE official ORDER BY step"
    )
    return Results(outcome.store).sql(query).rows()


@pytest.mark.full
def test_one_command_plots_eight_checkpoints_and_opens_one_incident(series, training, page):
    outcome = series(training, options=["--fail-on-regression"], status=3)

    results = Results(outcome.store)
    assert results.table("models").sort("step")["model", "step"].rows() == [
        ("trained", step) for step in STEPS
    ]
    assert incidents(outcome) == [(600, "open"), (700, "open"), (800, "open")]
    assert results.table("incidents")["incident_id"].n_unique() == 1
    assert "the best is step 100" in outcome.out
    assert "steps 200, 300, 400, 500 cannot be told from it" in outcome.out
    assert "An incident opened at step 600." in outcome.out
    page.goto(f"{(outcome.store / 'site/index.html').as_uri()}#page=trends")
    expect(page.get_by_role("region", name="Best checkpoint")).to_contain_text("step 100")
    page.get_by_role("link", name="1 incident open").click()
    page.locator(".chart svg").wait_for()
    assert page.locator("[aria-roledescription=point]").count() == len(STEPS)


@pytest.mark.full
def test_bisect_finds_the_spoiled_checkpoint_between_the_first_and_the_last(
    series, training, nightbench, scheduler, tmp_path
):
    outcome = series(training, [100, 800])

    found = nightbench("bisect", tmp_path / "suite.yaml", "--scheduler", scheduler)

    assert "began at step 600" in found.out, found.err
    assert "each of its 3 runs was placed rightly is about 99%" in found.out
    assert incidents(outcome) == [(800, "open")]

    # A step that is evaluated late takes its place among the others.
    series(training, [100, 500, 600, 800])

    assert incidents(outcome) == [(600, "open"), (800, "open")]
    ranked = standings(open_store(str(outcome.store)), "suite")
    assert ranked["standing"].to_list() == ["best", "tied", "behind", "behind"]


def test_only_complete_checkpoints_that_are_new_are_evaluated(
    series, tiny_model, tmp_path, nightbench
):
    folder = tmp_path / "out"
    for name in ("checkpoint-20", "checkpoint-100", "checkpoint-200", "final"):
        shutil.copytree(tiny_model, folder / name)
    (folder / "checkpoint-200/tokenizer_config.json").rename(tmp_path / "late.json")

    first = series(folder, run_id="first")
    (tmp_path / "late.json").rename(folder / "checkpoint-200/tokenizer_config.json")
    series(folder, run_id="second")
    again = series(folder, run_id="again")

    assert "checkpoint-200, since it has no tokenizer_config.json" in first.err
    assert first.err.count("final, since its name has no step") == 1
    runs = Results(first.store).table("runs").sort("started_at")
    assert runs["run_id", "step"].rows() == [
        ("first-step-20", 20),
        ("first", 100),
        ("second", 200),
        ("again", 200),
    ]
    assert again.computed == 0
    previous = (
        Results(first.store).table("comparisons", "second").filter(pl.col("baseline") == "previous")
    )
    assert set(previous["base_run_id"]) == {"first"}
    assert "No drop is open in run again" in nightbench("bisect", tmp_path / "suite.yaml").err


@pytest.mark.parametrize(
    ("folder", "step"),
    [
        ("checkpoint-500", 500),
        ("global_step_1200/actor/huggingface", 1200),
        ("llama3-8b/iter_0004000", 4000),
        ("epoch=2-step=30k", 30_000),
        ("2026-12-01_750", 750),
        ("v2-final", 64),
        ("qwen2.5-7b", None),
    ],
)
def test_a_step_is_read_from_the_name_or_the_trainers_state(tmp_path, folder, step):
    (tmp_path / folder).mkdir(parents=True)
    (tmp_path / folder / "config.json").write_text("{}")
    if step == 64:
        (tmp_path / folder / "trainer_state.json").write_text(json.dumps({"global_step": 64}))

    assert Series(ModelSpec(id=str(tmp_path), checkpoints="all")).step_of(folder) == step


@pytest.mark.parametrize(
    ("names", "checkpoints", "message"),
    [
        (["step-1"], "some", "Give `all`, or steps such as"),
        (["step-1"], [2], "has no checkpoint of step 2. Its last steps are: 1"),
        (["a/step-1", "b/step-1"], "all", "both of step 1. Give the folder of one training run"),
        (["final"], "all", "has no complete checkpoint with a step"),
    ],
)
def test_a_bad_series_is_refused(series, tiny_model, tmp_path, names, checkpoints, message):
    for name in names:
        shutil.copytree(tiny_model, tmp_path / "out" / name)

    outcome = series(tmp_path / "out", checkpoints, status=2)

    assert "suite.yaml, line " in outcome.err
    assert message in outcome.err
