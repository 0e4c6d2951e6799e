"""Programs from a model's code and an item's tests, and scores from which of them passed."""

import json
from dataclasses import replace
from functools import partial
from typing import NotRequired, TypedDict

import polars as pl

from nightbench.code_execution.reading.reader import Problem, read_code
from nightbench.code_execution.sandbox.languages import Program
from nightbench.code_execution.sandbox.python_tests import tested_functions
from nightbench.metrics.families import Family
from nightbench.metrics.metric import ATTEMPT, Metric, per_row
from nightbench.metrics.sampled import unbiased_pass

REPORTED_K = (5, 10, 100)
TESTS = pl.col("tests")
PASSED = TESTS.list.all()


class TestFacts(TypedDict, total=False):
    """Either `code` that calls the solution, or its `stdin` and the `stdout` that it must print."""

    code: str
    stdin: str
    stdout: str


class CodeFacts(TypedDict):
    """The `facts` of an item that provides tests."""

    language: str
    tests: list[TestFacts]
    opening: NotRequired[str]  # The prompt's code, which ends in the signature of `function`.
    function: NotRequired[str]
    imports: NotRequired[str]
    slowness: NotRequired[int]  # Its tests may take this many times the sandbox's `seconds`.


def programs(output: str, facts: str) -> list[Program]:
    """One for each test, or none if the output holds no code. `facts` are `CodeFacts` as JSON."""
    known: CodeFacts = json.loads(facts)
    problem = _problem(known)
    code = read_code(output, problem)
    if code is None:
        return []
    helpers = problem.head if problem.language == "python" else ""
    slowness = known.get("slowness", 1)
    return [
        Program(problem.language, code, test["code"], problem.functions, helpers, slowness=slowness)
        if "code" in test
        else Program(problem.language, code, stdin=test["stdin"], stdout=test["stdout"])
        for test in known["tests"]
    ]


def _problem(known: CodeFacts) -> Problem:
    functions: tuple[str, ...]
    if "function" in known:
        functions = (known["function"],)
    elif known["tests"]:  # Each of them calls the same ones.
        functions = tested_functions(known["tests"][0].get("code", ""))
    else:
        functions = ()
    return Problem(known["language"], known.get("opening", ""), functions, known.get("imports", ""))


def _code(output: str, facts: str) -> str | None:
    return read_code(output, _problem(json.loads(facts)))


_metric = partial(
    Metric,
    all_samples=True,
    pick="mean",
    runs_code=True,
    why_null=pl.col("unrun"),
    extract=per_row(_code, "output", "facts", dtype=pl.String()),
)


def _pass_at(k: int) -> Metric:
    passed = pl.when(TESTS.null_count() == 0).then(PASSED.sum()).over(ATTEMPT).alias("passed")
    return _metric(
        f"pass@{k}",
        "The chance that one of k samples passes every test; Chen et al.'s unbiased estimate.",
        per_row(partial(unbiased_pass, k), passed, pl.len().over(ATTEMPT)),
    )


def pass_at_k(samples: int) -> list[Metric]:
    return [_pass_at(k) for k in sorted({*REPORTED_K, samples}) if 1 < k <= samples]


METRICS = [
    replace(_pass_at(1), with_samples=pass_at_k),
    _metric("test_avg", "The share of an item's tests passed.", TESTS.list.mean()),
]
FAMILY = Family(METRICS, ("generate",), needs="tests")
