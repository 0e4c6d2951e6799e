"""What `nightbench list` shows. Every row has a `name`, and its first keys make the table."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import TypedDict, get_args

import polars as pl

from nightbench.datasets.sources import needed
from nightbench.metrics.families import published_families
from nightbench.results import history
from nightbench.run.settings import scenario_of
from nightbench.scenarios import catalogue
from nightbench.scenarios import taxonomy as helm
from nightbench.scoring import groups
from nightbench.store import Store
from nightbench.suite.reading import built_in_suites, load_suite
from nightbench.suite.scenarios import ScenarioSpec
from nightbench.suite.suite import Suite
from nightbench.suite.vocabulary import MethodName
from nightbench.tables import typed_rows
from nightbench.tables.runs import RunRow


class ListedScenario(TypedDict):
    name: str
    method: str
    shots: int
    source: str
    description: str
    task: str
    licence: str
    citation: str
    subsets: list[str]
    access: str
    domain: dict[str, str]
    language: str
    options: dict[str, list[str]]


class ListedMetric(TypedDict):
    name: str
    methods: list[str]
    description: str
    higher_is_better: bool
    category: str


class ListedSuite(TypedDict):
    name: str
    size: str
    purpose: str
    models: list[str]
    scenarios: list[str]
    path: str


class ListedRun(RunRow):
    excluded: bool
    name: str


def scenarios() -> list[ListedScenario]:
    return [
        ListedScenario(
            name=scenario.name,
            method=scenario.method,
            shots=scenario.shots,
            source="verified" if scenario.verified else "unverified",
            description=scenario.description,
            task=scenario.task,
            licence=scenario.licence,
            citation=scenario.citation,
            subsets=scenario.subsets,
            access=scenario.access,
            domain=asdict(scenario.domain),
            language=scenario.language,
            options={name: list(values) for name, values in scenario.options.items()},
        )
        for scenario in catalogue().values()
    ]


def metrics() -> list[ListedMetric]:
    """A name that several families have is listed once, with all their methods and meanings."""
    rows: dict[str, ListedMetric] = {}
    for family in published_families():
        for metric in family.metrics:
            if metric.name not in rows:
                rows[metric.name] = ListedMetric(
                    name=metric.name,
                    methods=[],
                    description=metric.description,
                    higher_is_better=metric.higher_is_better,
                    category=metric.category,
                )
            row = rows[metric.name]
            row["methods"] = list(dict.fromkeys([*row["methods"], *family.methods]))
            if metric.description not in row["description"]:
                row["description"] += f" Or: {metric.description}"
    gap = ListedMetric(
        name=groups.GAP,
        methods=list(get_args(MethodName)),
        description=groups.DESCRIPTION,
        higher_is_better=False,
        category="fairness",
    )
    return [*rows.values(), gap]


def taxonomy() -> Sequence[Mapping[str, object]]:
    return list(helm.taxonomy(catalogue().values()))


def suites() -> list[ListedSuite]:
    return [
        ListedSuite(
            name=suite.name,
            size=_size(suite),
            purpose=suite.description or "",
            models=[model.name for model in suite.models],
            scenarios=[scenario.name for scenario in suite.scenarios],
            path=str(built_in_suites()[suite.name]),
        )
        for suite in map(load_suite, built_in_suites())
    ]


def _size(suite: Suite) -> str:
    """The items are left out where a source does not say how many it has."""
    count = len(suite.scenarios)
    scenarios = f"{count} scenario{'s' if count > 1 else ''}"
    counts = [_items(spec, spec.limit or suite.limit) for spec in suite.scenarios]
    if None in counts:
        return scenarios
    return f"{scenarios}, {float(f'{sum(filter(None, counts)):.2g}'):,.0f} items"


def _items(spec: ScenarioSpec, limit: int | None) -> int | None:
    scenario = scenario_of(spec)
    tests = [each for each in needed(spec, scenario, shots=0) if not each.role]
    if not all(each.rows for each in tests):
        return None
    by_subset = Counter[str]()
    for source in tests:
        by_subset[source.subset] += source.rows or 0
    if not limit:
        return by_subset.total()
    within_a_source = len(spec.subsets or scenario.item_subsets) if scenario.item_subsets else 1
    return sum(min(rows, limit * within_a_source) for rows in by_subset.values())


def runs(store: Store) -> list[ListedRun]:
    first = ["suite", "run_date", "status"]
    rows = history.runs(store).select(
        pl.col("run_id").alias("name"),
        *first,
        pl.exclude(*first, "stamp", "pinned_run_id", "has_incident_table"),
    )
    return list(typed_rows(rows, ListedRun))
