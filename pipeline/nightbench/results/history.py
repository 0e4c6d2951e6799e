"""The published runs, without opening a file for each night.

`history/` is a cache of the tables: what it lacks or holds stale is read again.
"""

from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import date, datetime
from pathlib import PurePosixPath

import polars as pl

from nightbench.digests import digest
from nightbench.errors import InputError
from nightbench.results.published import Published
from nightbench.store import DamagedError, Store
from nightbench.tables import DECISIONS, INCIDENTS, RUNS, Table, typed_rows
from nightbench.tables.incidents import Decision
from nightbench.tables.runs import RunFacts

ORDER = ["run_date", "started_at", "run_id"]
SCORED = pl.col("status") != "failed"
COUNTED = SCORED & pl.col("official") & ~pl.col("excluded")  # It may be a baseline.
# Beside those of `runs`.
OWN_COLUMNS = pl.Schema(
    {"excluded": pl.Boolean, "pinned_run_id": pl.String, "has_incident_table": pl.Boolean}
)

When = tuple[date, datetime, str]  # A run's place among the nights, as in ORDER.


def runs(store: Store) -> pl.DataFrame:
    """The oldest first. `stamp` changes when a run is published, judged or decided on again."""
    published, judged, decided = (_stamps(store, each) for each in (RUNS, INCIDENTS, DECISIONS))
    stamps = {
        run_id: f"{stamp} {judged.get(run_id)} {decided.get(run_id)}"
        for run_id, stamp in published.items()
    }

    def row(run: Published) -> pl.DataFrame:
        pinned = run.pinned
        return run.frame(RUNS).with_columns(
            excluded=run.run_id in decided and run.is_excluded,
            pinned_run_id=pl.lit(pinned.run_id if pinned else None, pl.String),
            has_incident_table=run.run_id in judged,
        )

    return _in_order(cached_rows(store, "runs", stamps, pl.Schema(RUNS.schema | OWN_COLUMNS), row))


def _in_order(known: pl.DataFrame) -> pl.DataFrame:
    """By date, but a suite's checkpoints fill their places in the order of their steps."""
    dated = known.sort(ORDER).with_row_index("place")
    if dated["step"].is_null().all():
        return dated.drop("place")
    by_step = pl.col("place").gather(pl.struct("step", "place").rank("ordinal") - 1)
    return dated.sort(by_step.over("suite", pl.col("step").is_null())).drop("place")


def when(facts: RunFacts) -> When:
    return facts["run_date"], facts["started_at"], facts["run_id"]


def before(known: pl.DataFrame, facts: RunFacts) -> pl.DataFrame:
    """Of one suite's rows of `runs`, which need not hold that run."""
    others = known.remove(run_id=facts["run_id"])
    return others.head(_place(others, when(facts), facts["step"]))


def after(known: pl.DataFrame, moment: When, step: int | None = None) -> pl.DataFrame:
    if (own := known["run_id"].index_of(moment[-1])) is not None:
        return known.slice(own + 1)
    return known.slice(_place(known, moment, step))


def _place(others: pl.DataFrame, moment: When, step: int | None) -> int:
    placed = others.select(*ORDER, "step")
    own = pl.DataFrame([(*moment, step)], placed.schema, orient="row")
    ordered = _in_order(pl.concat([placed, own]).with_columns(suite=pl.lit("")))
    return ordered["run_id"].index_of(moment[-1]) or 0


def acceptances(store: Store) -> list[Decision]:
    stamps = _stamps(store, DECISIONS)
    rows = cached_rows(
        store, "decisions", stamps, DECISIONS.schema, lambda run: run.frame(DECISIONS)
    )
    return list(typed_rows(rows.filter(action="accept").drop("stamp"), Decision))


def latest(store: Store) -> Published:
    """The newest run that has scores; one that may be a baseline, if there is any."""
    scored = runs(store).filter(SCORED).sort(COUNTED, maintain_order=True)
    if scored.is_empty():
        raise InputError(f"{store.url} has no published scores. Check --store, or run a suite.")
    return Published(store, scored["run_id"][-1])


def last_published(store: Store) -> Published:
    latest(store)  # Which says so if there is none.
    return Published(store, runs(store).filter(SCORED).sort("finished_at")["run_id"][-1])


def _stamps(store: Store, table: Table) -> dict[str, str]:
    """By run."""
    return {
        PurePosixPath(path).stem: stat.stamp
        for path, stat in store.listing(f"tables/{table.name}").items()
        if path.endswith(".parquet")
    }


def cached_rows(
    store: Store,
    name: str,
    stamps: Mapping[str, str],
    schema: pl.Schema,
    read: Callable[[Published], pl.DataFrame],
) -> pl.DataFrame:
    """What `read` gives for each run in `stamps`. Only new and changed runs are read."""
    path = f"history/{digest(name, schema.names())}.parquet"
    held = pl.DataFrame(schema=schema).with_columns(stamp=pl.lit(""))
    with suppress(FileNotFoundError, DamagedError):
        held = store.read_frame(path)
    wanted = pl.DataFrame(
        list(stamps.items()), {"run_id": pl.String, "stamp": pl.String}, orient="row"
    )
    fresh = held.join(wanted, on=wanted.columns, how="semi", maintain_order="left")
    lacking = sorted(stamps.keys() - set(fresh["run_id"].unique()))
    added = (
        read(Published(store, each)).with_columns(stamp=pl.lit(stamps[each])) for each in lacking
    )
    whole = pl.concat([fresh, *added])
    if lacking or len(fresh) < len(held):
        with suppress(OSError):  # Analysts may only read the store.
            store.write_frame(path, whole)
    return whole
