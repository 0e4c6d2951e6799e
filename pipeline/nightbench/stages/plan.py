"""Checks a suite and freezes it: every setting, model fingerprint and file digest."""

import re
import secrets
from datetime import UTC, date, datetime

from nightbench.audits.corpus import check_corpus
from nightbench.comparison.nightly import check_baseline
from nightbench.errors import InputError
from nightbench.functions.scoring import check_functions
from nightbench.inference.cluster.connection import Cluster
from nightbench.judges.planning import check_rivals, missing_judges, plan_judges
from nightbench.lm_eval_tasks.planning import with_harness_tasks
from nightbench.planning.entries import freeze_branches, is_at_hand, left_out, planned_entry
from nightbench.planning.models import decide_asking, say_how_asked
from nightbench.planning.placement import Placement
from nightbench.planning.resuming import resume
from nightbench.run.checks import warn
from nightbench.run.paths import plan_path
from nightbench.run.plan import Plan
from nightbench.run.state import Run
from nightbench.store import Store
from nightbench.suite.suite import Suite
from nightbench.tables import RUNS
from nightbench.threats.planning import check_threats
from nightbench.trackers.sending import check_trackers
from nightbench.training.series import at_next_step


def new_run_id(suite: Suite) -> str:
    name = re.sub(r"[^A-Za-z0-9]+", "-", suite.name)[:60].strip("-") or "run"
    return f"{name}-{datetime.now(UTC):%Y%m%d-%H%M%S}-{secrets.token_hex(2)}"


def plan(
    store: Store,
    suite: Suite,
    run_id: str,
    run_date: date | None = None,
    official: bool = True,
    cluster: Cluster | None = None,
) -> Run:
    """A new run, or the one that has this id if its settings are the same."""
    suite = with_harness_tasks(store, at_next_step(store, suite, run_id, official))
    check_trackers(suite)
    entries = [planned_entry(store, suite, spec) for spec in suite.scenarios if is_at_hand(spec)]
    if not entries:
        raise suite.error("every scenario is `optional`, and none can be had. Give one its `path`.")
    cluster, now = cluster or Cluster(), datetime.now(UTC)
    placement = Placement(store, suite, cluster, run_name=f"{run_id} {now}")

    if store.exists(plan_path(run_id)):
        frozen = Run.open(store, run_id, suite).plan
        resume(frozen, suite, entries, run_date)
        frozen.cluster = cluster
    else:
        _check_store(store, suite, run_id)
        run_date = run_date or now.date()
        models = [placement.freeze(spec, run_date) for spec in suite.models]
        for model in models:
            decide_asking(model, entries, suite, cluster)
        check_functions(entry.scoring for entry in entries)
        check_rivals(suite, entries)
        check_corpus(suite, entries)
        check_threats(suite, entries)
        freeze_branches(store, entries)
        frozen = Plan(
            run_id=run_id,
            run_date=run_date,
            started_at=now,
            official=official,
            suite=suite,
            models=models,
            entries=entries,
            cluster=cluster,
        )
    frozen.suite_file = suite.file
    plan_judges(frozen, placement.freeze)

    run = Run(store, frozen)
    run.save()
    warn([*left_out(frozen), *missing_judges(frozen)])
    say_how_asked(frozen)
    return run


def _check_store(store: Store, suite: Suite, run_id: str) -> None:
    if store.exists(RUNS.path(run_id)):
        raise InputError(f"Run {run_id} is published and has no plan to resume. Use a new id.")
    check_baseline(store, suite)
