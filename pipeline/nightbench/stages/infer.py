"""Requests to responses: skip what the store has, shard the rest, run it on Dask."""

from collections.abc import Iterator

import polars as pl

from nightbench.digests import digest
from nightbench.errors import ModelError
from nightbench.inference.cluster import Cluster
from nightbench.inference.models import Model
from nightbench.inference.responses import REQUEST, read_responses
from nightbench.inference.sharding import Cut, Shard, cuts_for
from nightbench.report.progress import inference_progress, say
from nightbench.stages.run import Entry, Report, Run, cache_folder, pair


def infer(run: Run, cluster: Cluster | None = None) -> Report:
    with run.stage("infer") as report:
        report.counts["requests_cached"] = 0
        pending = {model.name: list(_shards(run, model, report)) for model in run.plan.models}
        everything = [shard for shards in pending.values() for shard in shards]
        say(
            f"{sum(shard.size for shard in everything):,} requests to compute, "
            f"{report.counts['requests_cached']:,} already in the store"
        )
        if everything:
            _compute(run, cluster or run.plan.cluster, pending, report)
        for path in run.store.files(run.path("shards")):
            run.store.delete(path)
    return report


def outstanding(run: Run, model: Model, entry: Entry) -> tuple[int, list[Cut]]:
    """How many distinct requests the store has answered, and the rest cut into shards."""
    path = run.result("materialize").files[pair(model, entry)]
    requests = run.store.read_frame(path, REQUEST.names()).drop_nulls("key").unique("key")
    known = read_responses(run.store, [cache_folder(model, entry)], requests["key"], ["key"])
    missing: pl.DataFrame = requests.join(known, on="key", how="anti")
    return len(known), list(cuts_for(model, missing, run.plan.suite.budget))


def _shards(run: Run, model: Model, report: Report) -> Iterator[Shard]:
    for entry in run.plan.entries:
        failures = run.failures_folder(model, entry)
        for path in run.store.files(failures):
            run.store.delete(path)
        cached, cuts = outstanding(run, model, entry)
        report.counts["requests_cached"] += cached
        for each in cuts:
            name = f"{digest(each.requests['key'].to_list())}.parquet"
            run.store.write_frame(requests := run.path(f"shards/{name}"), each.requests)
            responses = f"{cache_folder(model, entry)}/{name}"
            yield Shard(requests, responses, f"{failures}/{name}", len(each.requests), each.tokens)


def _compute(run: Run, cluster: Cluster, pending: dict[str, list[Shard]], report: Report) -> None:
    from nightbench.inference.dispatch import Dispatcher  # Dask is slow to import.

    everything = [shard for shards in pending.values() for shard in shards]
    with cluster.connect(run.plan.models) as client, inference_progress(everything) as progress:
        dispatcher = Dispatcher(client, run.store, run.plan.suite.budget)
        for model in run.plan.models:
            left = set(pending[model.name])
            progress.begin(model.name)
            try:
                for shard, used in dispatcher.run(model, pending[model.name]):
                    progress.advance(shard, round(used.tokens))
                    left.discard(shard)
            except ModelError as error:
                report.model_errors[model.name] = str(error)
                say(f"{model.name} stopped: {error}")
                progress.drop(left)
