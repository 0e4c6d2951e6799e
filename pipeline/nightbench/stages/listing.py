"""What `nightbench list` shows. Every row has a `name`."""

from typing import Any

from nightbench.metrics.judging import FAMILIES
from nightbench.scenarios import catalogue
from nightbench.store import Store
from nightbench.suite_file import built_in_suites, load_suite
from nightbench.tables import RUNS

Rows = list[dict[str, Any]]


def scenarios() -> Rows:
    return [
        {
            "name": scenario.name,
            "method": scenario.method,
            "shots": scenario.shots,
            "source": "verified" if scenario.verified else "unverified",
            "description": scenario.description,
            "task": scenario.task,
            "licence": scenario.licence,
            "citation": scenario.citation,
            "subsets": scenario.subsets,
        }
        for scenario in catalogue().values()
    ]


def metrics() -> Rows:
    rows: dict[str, dict[str, Any]] = {}
    for methods, family in FAMILIES.items():
        for metric in family:
            facts = {"higher_is_better": metric.higher_is_better, "category": metric.category}
            blank = {"name": metric.name, "methods": [], "description": "", **facts}
            row = rows.setdefault(metric.name, blank)
            row["methods"] += methods
            row["description"] += (
                f" Or: {metric.description}" if row["description"] else metric.description
            )
    return list(rows.values())


def suites() -> Rows:
    return [
        {
            "name": suite.name,
            "models": [model.name for model in suite.models],
            "scenarios": [scenario.name for scenario in suite.scenarios],
        }
        for suite in map(load_suite, built_in_suites())
    ]


def runs(store: Store) -> Rows:
    rows = [
        store.read_frame(path).row(0, named=True) for path in store.files(f"tables/{RUNS.name}")
    ]
    return [
        {"name": row["run_id"], **{key: row[key] for key in ("suite", "run_date", "status")}, **row}
        for row in sorted(rows, key=lambda row: (row["run_date"], row["started_at"]))
    ]
