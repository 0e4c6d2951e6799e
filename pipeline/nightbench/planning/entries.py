"""A suite's entries, with every setting resolved and every local file pinned."""

from dataclasses import replace

from nightbench.datasets import selection, sources
from nightbench.datasets.downloads import opened
from nightbench.datasets.hub_files import HubFile
from nightbench.run.checks import Check, warning
from nightbench.run.plan import LOCAL_COPY, Entry, Plan
from nightbench.run.settings import (
    audits_of,
    inapplicable_of,
    perturbations_of,
    prompting_of,
    scenario_of,
    scoring_of,
)
from nightbench.scenarios.own_file import check_columns
from nightbench.scenarios.scenario import Scenario, Source
from nightbench.store import Store
from nightbench.suite.scenarios import ScenarioSpec
from nightbench.suite.suite import Suite
from nightbench.suite.vocabulary import Aggregation

QUICK_TO_READ = 5_000_000  # Bytes. A larger file's columns are checked only by ingest.


def left_out(frozen: Plan) -> list[Check]:
    planned = {entry.name for entry in frozen.entries}
    return [
        warning("scenario_available", f"it is left out. {scenario_of(spec).access}", spec.name)
        for spec in frozen.suite.scenarios
        if spec.name not in planned
    ]


def is_at_hand(spec: ScenarioSpec) -> bool:
    scenario = scenario_of(spec)
    if spec.path or sources.within_reach(scenario, sources.needed(spec, scenario, 0)):
        return True
    if scenario.needs_path and not spec.optional:
        raise spec.error(f"{scenario.name} needs a `path`. {scenario.access}")
    return not spec.optional


def planned_entry(store: Store, suite: Suite, spec: ScenarioSpec) -> Entry:
    scenario = scenario_of(spec)
    prompting = prompting_of(spec, scenario, suite)
    scoring = scoring_of(spec, scenario, prompting, suite)
    files, is_local_copy = _pinned_sources(store, spec, scenario, prompting.shots, suite.seed)
    usual_aggregation: Aggregation = "subsets" if suite.sampling == "helm" else "items"
    measures_fairness = "fairness" in (spec.categories or suite.categories)
    return Entry(
        spec=spec,
        benchmark=f"{scenario.name} {LOCAL_COPY}" if is_local_copy else scenario.name,
        sources=files,
        limit=spec.limit or suite.limit,
        prompting=prompting,
        scoring=scoring,
        aggregation=spec.aggregation or scenario.aggregation or usual_aggregation,
        perturbations=[
            selection.pinned(store, each) for each in perturbations_of(spec, scenario, suite)
        ],
        demographics=list(scenario.demographics) if measures_fairness else [],
        inapplicable=inapplicable_of(spec, scenario),
        private=scenario.private if spec.private is None else spec.private,
        harmful=scenario.harmful if spec.harmful is None else spec.harmful,
        whole_clusters=scenario.whole_clusters,
        audits=audits_of(spec, suite),
    )


def freeze_branches(store: Store, entries: list[Entry]) -> None:
    """Apart from `planned_entry`, because it may ask the hub."""
    for entry in entries:
        if entry.spec.scenario:
            entry.sources = [sources.at_one_commit(store, each) for each in entry.sources]
        else:
            entry.sources = list(map(sources.at_latest_commit, entry.sources))


def _pinned_sources(
    store: Store, spec: ScenarioSpec, scenario: Scenario, shots: int, seed: int
) -> tuple[list[Source], bool]:
    """With whether a built-in scenario is given other files than its own."""
    needed = sources.needed(spec, scenario, shots)
    if spec.harness:
        return needed, False
    if spec.scenario and spec.path:
        needed = sources.local_copies(spec, needed)
    pinned = []
    is_local_copy = False
    for source in needed:
        if source.seed is not None:
            source = replace(source, seed=seed)
        if not spec.scenario and not HubFile.at(source.url):
            data = sources.read_file(source.url)
            # Without a header, an error would show a row, and there is no run yet to keep it in.
            if len(data) < QUICK_TO_READ and not spec.private:
                check_columns(spec, data, source)
            source = replace(source, sha256=sources.keep(store, data))
        elif source.url and not sources.is_download(source):
            with opened(source.url) as file:
                checksum = sources.keep_file(store, file)
            is_local_copy |= checksum != source.sha256
            source = replace(source, sha256=checksum)
        pinned.append(source)
    return pinned, is_local_copy
