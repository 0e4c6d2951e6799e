"""The stages in a row, and the commands that use several of them."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from nightbench.errors import NightbenchError
from nightbench.scenarios.settings import adapter_of, scenario_of
from nightbench.stages import sources
from nightbench.stages.infer import infer, outstanding
from nightbench.stages.ingest import ingest
from nightbench.stages.materialize import materialize
from nightbench.stages.publish import publish
from nightbench.stages.run import Run
from nightbench.stages.score import score
from nightbench.store import Store
from nightbench.suite import Suite


def run_all(run: Run) -> None:
    try:
        ingest(run)
        materialize(run)
        infer(run)
        score(run)
    except Exception:
        # Analysts should find the failed run too, but the first error is the one to show.
        with suppress(NightbenchError, OSError):
            publish(run)
        raise
    publish(run)


def estimate(run: Run) -> Iterator[dict[str, Any]]:
    """The work left for each model and scenario."""
    if not ((report := run.report("materialize")) and report.done):
        ingest(run)
        materialize(run)
    for model in run.plan.models:
        for entry in run.plan.entries:
            cached, cuts = outstanding(run, model, entry)
            yield {
                "model": model.name,
                "scenario": entry.name,
                "requests": cached + sum(len(each.requests) for each in cuts),
                "cached": cached,
                "tokens to compute": sum(each.tokens for each in cuts),
            }


def mirror(suite: Suite, destination: Store) -> Iterator[str]:
    """Copies the suite's downloads to the destination; yields their paths in it."""
    destination.check_writable()
    for spec in suite.scenarios:
        scenario = scenario_of(spec)
        for source in sources.needed(spec, scenario, adapter_of(spec, scenario, suite).shots):
            if spec.scenario and not spec.path and sources.is_download(source):
                destination.write(path := sources.mirror_path(source), sources.obtain(source))
                yield path
