"""Keeps every night's comparisons and incidents true to the runs before it.

They depend on the runs and their dates alone. So whatever changes a suite's past, such as a
backfill or a decision, has the nights after it compared again.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager

import polars as pl

from nightbench.comparison.nightly import compare_run
from nightbench.comparison.past import Past
from nightbench.incidents.nightly import track_incidents
from nightbench.messages import say
from nightbench.results import history
from nightbench.results.commit import replace_table
from nightbench.results.published import Published
from nightbench.run.checks import Check
from nightbench.store import Store
from nightbench.tables import COMPARISONS, INCIDENTS, Table
from nightbench.tables.runs import RunFacts

LOCK = "history/incidents.lock"
# The runs to compare again. Written before a change, so that whoever comes next finishes the work.
OUTDATED_PATH = "runs/outdated.json"


def findings(run: Published, facts: RunFacts) -> tuple[dict[Table, pl.DataFrame], list[Check]]:
    """Its comparisons and its incidents, and the warnings about its pinned baseline."""
    past = Past.of(run, facts)
    comparisons, checks = compare_run(run, past)
    return {COMPARISONS: comparisons, **track_incidents(run, facts, past, comparisons)}, checks


@contextmanager
def changing(store: Store, facts: RunFacts, itself: bool = False) -> Iterator[None]:
    """For a block that changes a run. Afterwards the later nights, or `itself` too, are current."""
    with store.lock(LOCK, wait=True):
        _catch_up(store)
        outdated = _depending_on(store, facts)
        if itself:
            outdated.add(facts["run_id"])
        if outdated:
            store.write(OUTDATED_PATH, json.dumps(sorted(outdated)).encode())
        yield
        _catch_up(store)


def catch_up(store: Store) -> None:
    with store.lock(LOCK, wait=True):
        _catch_up(store)


def _depending_on(store: Store, facts: RunFacts) -> set[str]:
    """The runs that pinned this one, and the nights after it or after them."""
    known = history.runs(store)
    pinning = known.filter(pinned_run_id=facts["run_id"])
    found = set(pinning["run_id"])
    for each in [facts, *(Published(store, run_id).facts for run_id in pinning["run_id"])]:
        if each["official"]:
            found.update(
                history.after(known.filter(suite=each["suite"]), history.when(each), each["step"])[
                    "run_id"
                ]
            )
    return found - {facts["run_id"]}


def _catch_up(store: Store) -> None:
    scored = history.runs(store).filter(history.SCORED)
    for run_id in scored.filter(has_incident_table=False)["run_id"]:
        _add_incidents(Published(store, run_id))
    if not store.exists(OUTDATED_PATH):
        return
    outdated = scored.filter(pl.col("run_id").is_in(json.loads(store.read(OUTDATED_PATH))))
    for run_id in outdated["run_id"]:
        say(f"comparing {run_id} again")
        _compare_again(Published(store, run_id))
    store.delete(OUTDATED_PATH)


def _add_incidents(run: Published) -> None:
    """For a run of an earlier release, from the comparisons that it has."""
    past = Past.of(run, run.facts)
    found = track_incidents(run, run.facts, past, run.frame(COMPARISONS), drops_only=True)
    for table, frame in found.items():
        replace_table(run, table, frame)


def _compare_again(run: Published) -> None:
    found, _ = findings(run, run.facts)
    changed = [table for table, frame in found.items() if not frame.equals(run.frame(table))]
    if changed:
        # Caches and the site notice a change by the file of `incidents`, so that comes last.
        for table in dict.fromkeys([*changed, INCIDENTS]):
            replace_table(run, table, found[table])
