"""A run's results, its comparisons and its pages, or the reason that it has none."""

from collections.abc import Mapping, Sequence

import polars as pl

from nightbench.incidents import upkeep
from nightbench.messages import say
from nightbench.planning.entries import left_out
from nightbench.ranking.nightly import rank_run
from nightbench.report.site.writing import refresh_site
from nightbench.results.commit import check_results, commit
from nightbench.results.parts import ScoredDraft
from nightbench.results.published import Draft, Published
from nightbench.run.checks import Check, warn
from nightbench.run.reports import STAGES, Report
from nightbench.run.state import Run
from nightbench.tables import MODELS, Table
from nightbench.tables.runs import RunFacts
from nightbench.trackers.sending import send_scores


def publish(run: Run) -> None:
    draft = ScoredDraft(run.store, run.plan.run_id, run)
    facts = _facts(run, draft)
    say(f"publish {run.plan.run_id}")
    publish_draft(draft, facts, _checks(run))
    refresh_site(run.store)
    send_scores(Published(run.store, run.plan.run_id), run.plan.suite.trackers)


def publish_draft(draft: Draft, facts: RunFacts, checks: Mapping[str, Sequence[Check]]) -> None:
    """Validates, compares, ranks and commits. `checks` are those of the stages before."""
    own_checks = [] if facts["status"] == "failed" else check_results(draft)
    if faults := [str(check.detail) for check in own_checks if not check.success]:
        facts = facts | {"status": "failed", "error": " ".join(faults)}
    with upkeep.changing(draft.store, facts):
        findings: dict[Table, pl.DataFrame] = {}
        if facts["status"] != "failed":
            findings, warnings = upkeep.findings(draft, facts)
            findings |= rank_run(draft)
            warn(warnings)
            own_checks += warnings
        commit(draft, facts, {**checks, "publish": own_checks}, findings)


def _facts(run: Run, draft: ScoredDraft) -> RunFacts:
    status, error = _outcome(run, draft)
    inferred = _finished_report(run, "infer")
    scored = _finished_report(run, "score")
    return RunFacts(
        run_id=run.plan.run_id,
        suite=run.plan.suite.name,
        run_date=run.plan.run_date,
        started_at=run.plan.started_at,
        official=run.plan.official,
        status=status,
        error=error,
        requests=scored.request_count,
        requests_cached=inferred.cached_count,
        requests_failed=scored.failed_count,
        step=run.plan.step,
    )


def _finished_report(run: Run, stage: str) -> Report:
    """An empty one if the stage did not finish, since its counts are then partial."""
    report = run.report(stage)
    return report if report and report.done else Report()


def _outcome(run: Run, draft: ScoredDraft) -> tuple[str, str | None]:
    for stage in STAGES[:-1]:
        report = run.report(stage) or run.result(stage)
        if not report.done:
            return "failed", f"{stage}: {report.error or 'it was interrupted. Repeat the run id.'}"
    models = pl.concat(draft.parts(MODELS))
    errors = [f"{name}: {error}" for name, error in models["model", "error"].drop_nulls().rows()]
    errors += run.losses().values()
    if not errors:
        return "complete", None
    status = "failed" if (models["status"] == "failed").all() else "partial"
    return status, "\n".join(errors)


def _checks(run: Run) -> dict[str, list[Check]]:
    by_stage = {"plan": left_out(run.plan)}
    for stage in STAGES[:-1]:
        if report := run.report(stage):
            by_stage[stage] = [
                *report.checks,
                Check(check_name="stage_finished", success=report.done, detail=report.error),
            ]
    return by_stage
