"""Real models' replies get the verdict that was published with them."""

import json

import pytest

from nightbench.code_execution.metrics import programs
from nightbench.code_execution.sandbox.testing import Runner
from nightbench.datasets.sources import obtain
from nightbench.scenarios import catalogue
from nightbench.suite.sandbox import Sandbox

pytestmark = pytest.mark.full


def rows_of(file):
    if not file.exists():
        pytest.skip(f"needs {file.name} of kuk/simple-evals-ru in the data mirror")
    return [json.loads(line) for line in file.read_text().splitlines()]


def facts_by_id(benchmark, data):
    if benchmark == "mbpp":  # The replies answer the sanitized MBPP, which has other tests.
        rows = rows_of(data / "benches/mbpp.jsonl")
        return {row["id"]: {"language": "python", "tests": [{"code": row["test"]}]} for row in rows}
    scenario = catalogue()[benchmark]
    (source,) = scenario.sources
    return {item.instance_id: item.facts for item in scenario.read(obtain(source), source)}


@pytest.mark.parametrize(
    ("benchmark", "model", "size", "known"),
    [
        ("humaneval", "16_deepseek_v3", 164, []),
        ("humaneval", "10_llama_3_1_8b", 164, []),
        # It never imports `math`, and passed by sharing a process with tests that do.
        ("mbpp", "16_deepseek_v3", 257, [139]),
        # It is right but slow, and timed out in the recording.
        ("mbpp", "15_qwen_2_5_72b", 257, [123]),
    ],
)
def test_recorded_replies_get_their_published_verdict(mirror, benchmark, model, size, known):
    data = mirror / "kuk/simple-evals-ru/data"
    rows = rows_of(data / f"results/{benchmark}/{model}.jsonl")
    # With the default's three seconds, that slow one would pass on some machines only.
    facts, runner = facts_by_id(benchmark, data), Runner(Sandbox(seconds=10))

    disagreements = [
        row["id"]
        for row in rows
        if passes(runner, row["answer"], facts[row["id"]]) != row["is_correct"]
    ]

    assert len(rows) == size
    assert disagreements == known


def passes(runner, reply, facts):
    found = programs(reply, json.dumps(facts))
    return bool(found) and all(map(runner.passes, found))


def test_the_references_pass_humaneval_plus(mirror):
    scenario, runner = catalogue()["humaneval_plus"], Runner(Sandbox())
    (source,) = scenario.sources
    items = list(scenario.read(obtain(source), source))

    failing = [x.instance_id for x in items if not passes(runner, x.answers[0], x.facts)]

    assert len(items) == 164
    assert failing == []


@pytest.mark.parametrize("model", ["16_deepseek_v3", "10_llama_3_1_8b"])
def test_recorded_replies_score_lower_on_humaneval_plus(mirror, model):
    data = mirror / "kuk/simple-evals-ru/data"
    rows = rows_of(data / f"results/humaneval/{model}.jsonl")
    facts, runner = facts_by_id("humaneval_plus", data), Runner(Sandbox())

    passed = sum(passes(runner, row["answer"], facts[row["id"]]) for row in rows)

    before = sum(row["is_correct"] for row in rows)
    print(model, before, passed)
    assert 0.85 * before < passed < before
