"""Every model's requests to responses, and its timing probe."""

from nightbench.audits.ordering import add_order_work
from nightbench.inference.cluster.connection import Cluster
from nightbench.inference.cluster.timing import read_probe
from nightbench.inference.models.model import Model
from nightbench.inference.responses import REQUEST
from nightbench.messages import say
from nightbench.methods.method import BEYOND_THE_MODEL
from nightbench.requests.work import Work, compute
from nightbench.run.settings import scenario_of
from nightbench.run.state import Run


def infer(run: Run, cluster: Cluster | None = None, only: str | None = None) -> list[Work]:
    """Returns each model's work, which says how it went."""
    run = run.without_lost()
    with run.in_parts("infer", only) as reports:
        works = [_work_left(run, model) for model in run.plan.models if model.name in reports]
        left = sum(shard.size for work in works for shard in work.shards)
        cached = sum(work.cached for work in works)
        say(f"{left:,} requests to compute, {cached:,} already in the store")

        compute(run, cluster, works)

        for work in works:
            report = reports[work.model.name]
            report.cached_count = work.cached
            if work.error:
                report.model_errors[work.model.name] = work.error
    return works


def _work_left(run: Run, model: Model) -> Work:
    work = Work.begin(run, model, f"model {model.name}")
    for entry in run.plan.entries_of(model):
        columns = [*REQUEST.names(), "error"]
        requests = run.store.read_frame(run.requests_path(model, entry), columns)
        work.unasked += [x for x in requests["error"].drop_nulls() if x not in BEYOND_THE_MODEL]
        player = entry.method.player(scenario_of(entry.spec))
        work.add(run, requests, *run.response_folders(model, entry), player=player)
        add_order_work(work, run, entry)
    timed = any("efficiency" in entry.scoring.categories for entry in run.plan.entries)
    if timed and not model.served and (work.shards or work.cached):
        work.probe = not read_probe(run.store, model)
    return work
