"""The files from which a page draws a suite's history: a few for each month."""

from collections.abc import Collection, Iterator

import polars as pl

from nightbench.comparison.history import of_suite
from nightbench.report.site.data import Tables, file_key
from nightbench.results import history
from nightbench.results.published import Published
from nightbench.store import Store
from nightbench.tables import INCIDENTS

SPAN_COLUMNS = ("run_id", "model", "scenario", "incident_id", "kind", "state")
SPANS = pl.Schema({name: INCIDENTS.schema[name] for name in SPAN_COLUMNS})


def trend_files(
    store: Store, suite: str, months: Collection[str], runs: pl.DataFrame
) -> Iterator[tuple[str, Tables]]:
    """By name. They are divided by month, so that a night rewrites little."""
    own = runs.filter("official", suite=suite)
    stamps = dict(own["run_id", "stamp"].rows())
    incidents = history.cached_rows(store, f"incidents {suite}", stamps, SPANS, _incidents)
    headlines = of_suite(store, suite, runs).drop_nulls("category")
    folder = f"trends/{file_key(suite)}"
    for month in set(own["month"]).intersection(months):
        in_month = pl.col("run_id").is_in(own.filter(month=month)["run_id"].implode())
        rows = headlines.filter(in_month)
        mains = rows.unique(["run_id", "model", "scenario"], keep="first", maintain_order=True)
        at_a_glance = {
            "mains": mains.select("run_id", "model", "scenario", pl.col("value").cast(pl.Float32)),
            "incidents": incidents.filter(in_month).drop("stamp"),
        }
        yield f"{folder}/{month}", at_a_glance
        for (scenario,), points in rows.group_by("scenario"):
            shown = points.drop("scenario", "moved", "n", "n_failed", "formerly")
            yield f"{folder}/{file_key(scenario)}-{month}", {"points": shown}


def _incidents(run: Published) -> pl.DataFrame:
    return run.frame(INCIDENTS).select(SPAN_COLUMNS)
