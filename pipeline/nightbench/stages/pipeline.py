"""The stages in a row."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial

from nightbench.errors import NightbenchError
from nightbench.inference.cluster.connection import Cluster
from nightbench.inference.cluster.local_pool import on_workers
from nightbench.report.site.writing import refresh_site
from nightbench.results.access import writing_run
from nightbench.results.published import Draft
from nightbench.run.paths import cache_folder
from nightbench.run.state import Run
from nightbench.stages.infer import infer
from nightbench.stages.ingest import ingest_available
from nightbench.stages.materialize import materialize
from nightbench.stages.plan import new_run_id, plan
from nightbench.stages.publish import publish, publish_draft
from nightbench.stages.score import score
from nightbench.store import Store
from nightbench.suite.suite import Suite
from nightbench.suite.trackers import Trackers
from nightbench.tables.runs import RunFacts


def run_all(run: Run) -> None:
    try:
        if _needs_local_workers(run):
            _on_local_workers(run)
        else:
            ingest_available(run)
            materialize(run)
            infer(run)
            score(run)
    except Exception:
        # Analysts should find the failed run too, but the first error is the one to show.
        with suppress(NightbenchError, OSError):
            publish(run)
        raise
    publish(run)


def prepare(run: Run) -> Run:
    """The stages before inference, unless they are done. Returns the run as they leave it."""
    report = run.report("materialize")
    if not (report and report.done) or run.result("ingest").lost:
        ingest_available(run)
        materialize(run)
    return run.without_lost()


@contextmanager
def prepared_for_a_look(store: Store, suite: Suite) -> Iterator[Run]:
    """A run with its requests, which is gone afterwards. Downloads stay, for the real one."""
    run_id = f"preview-{new_run_id(suite)}"
    try:
        with writing_run(store, run_id):
            bare = suite.model_copy(update={"perturbations": [], "trackers": Trackers()})
            yield prepare(plan(store, bare, run_id, official=False))
    finally:
        for path in store.listing(f"runs/{run_id}", deep=True):
            store.delete(path)
        store.prune(f"runs/{run_id}")


def _needs_local_workers(run: Run) -> bool:
    """True if that is certain before the data is read, because a model is new to the store."""
    local = [model for model in run.plan.models if not model.served]
    folders = (cache_folder(model, entry) for model in local for entry in run.plan.entries)
    return not run.plan.cluster.scheduler and not all(map(run.store.files, folders))


def _on_local_workers(run: Run) -> None:
    """Workers import torch during ingest, and one tokenizes, so this process never imports it."""
    from nightbench.inference.cluster.worker import warm_up

    judges = [judge.model for judge in run.plan.judges.values() if judge.model]
    with run.plan.cluster.connect([*run.plan.models, *judges]) as client:
        warming = [client.submit(warm_up, workers=each, pure=False) for each in client.nthreads()]
        ingest_available(run)
        client.gather(warming)
        materialize(run, partial(on_workers, client))
        started = Cluster(scheduler=client.scheduler.address)
        infer(run, started)
        score(run, started)


def publish_imported(draft: Draft, facts: RunFacts) -> None:
    """Another harness did the first four stages."""
    with writing_run(draft.store, draft.run_id):
        publish_draft(draft, facts, {})
    refresh_site(draft.store)
