"""The best of a suite's checkpoints, and those that cannot be told from it."""

import math
from collections.abc import Iterator

import numpy as np
import polars as pl
from scipy.special import ndtri

from nightbench.items import ALL
from nightbench.results import history
from nightbench.results.headlines import CELL, SOUND, scale_of
from nightbench.results.published import Published
from nightbench.store import Store
from nightbench.suite.suite import ALPHA
from nightbench.tables import INCIDENTS, MODELS, RESAMPLES, SCORES

KEPT = ["run_id", "model", "scenario", "metric", "value", "higher_is_better", "protocol", "n"]
MAINS = pl.Schema(
    {name: SCORES.schema[name] for name in KEPT}
    | {"resamples": pl.List(pl.Float64), "opens_incident": pl.Boolean()}
)
STANDINGS = pl.Schema(
    {
        "model": pl.String(),
        "scenario": pl.String(),  # Or `all`, for the mean of those whose score is a share.
        "step": pl.Int64(),
        "run_id": pl.String(),
        "value": pl.Float64(),
        "standing": pl.String(),  # `best`, `tied` or `behind`.
        "opens_incident": pl.Boolean(),
    }
)


def standings(store: Store, suite: str, last_step: float = math.inf) -> pl.DataFrame:
    """By each step's last run. Only scores that were made as the last step's was take part."""
    runs = history.runs(store).filter(history.COUNTED, suite=suite).drop_nulls("step")
    runs = runs.unique("step", keep="last", maintain_order=True)
    if runs.is_empty():
        return STANDINGS.to_frame()
    stamps = dict(runs["run_id", "stamp"].rows())
    mains = history.cached_rows(store, f"steps {suite}", stamps, MAINS, _mains)
    mains = mains.join(runs["run_id", "step"], on="run_id").sort("step", maintain_order=True)
    mains = mains.filter(pl.col("step") <= last_step)
    like_last = (
        pl.col(name) == pl.col(name).last().over("scenario") for name in ("protocol", "metric")
    )
    mains = mains.filter(*like_last)
    parts = mains.partition_by("scenario")
    if overall := list(_overall(mains)):
        parts.insert(0, pl.DataFrame(overall))
    return pl.concat([STANDINGS.to_frame(), *map(_ranked, parts)])


def _mains(run: Published) -> pl.DataFrame:
    model = run.frame(MODELS).drop_nulls("step")["model"].to_list()
    scores = run.frame(SCORES, model=model, subset=ALL).filter("is_main", SOUND)
    opened = run.frame(INCIDENTS, model=model, opened_run_id=run.run_id)["scenario"].to_list()
    resamples = run.frame(RESAMPLES, model=model).select(*CELL, "resamples")
    return scores.join(resamples, on=CELL, how="left", maintain_order="left").select(
        *KEPT, "resamples", opens_incident=pl.col("scenario").is_in(opened) | (ALL in opened)
    )


def _overall(mains: pl.DataFrame) -> Iterator[dict[str, object]]:
    """For the steps that have all of those scenarios, if there are several."""
    by_scenario = (
        mains.filter("higher_is_better").group_by("scenario", "metric").agg(pl.max("value"))
    )
    shares = [
        name for name, metric, value in by_scenario.rows() if scale_of(metric, value) == "share"
    ]
    if len(shares) < 2:
        return
    for own in mains.filter(pl.col("scenario").is_in(shares)).partition_by("step"):
        if len(own) == len(shares):
            yield own.row(0, named=True) | {
                "scenario": ALL,
                "value": own["value"].mean(),
                "resamples": None
                if own["resamples"].has_nulls()
                else np.mean(own["resamples"].to_list(), 0).tolist(),
                "opens_incident": own["opens_incident"].any(),
            }


def _ranked(rows: pl.DataFrame) -> pl.DataFrame:
    """A step is behind if a paired, one-sided test says so, with Bonferroni's correction."""
    merits = rows["value"].to_numpy() * (1 if rows["higher_is_better"][0] else -1)
    best = int(merits.argmax())
    critical = float(ndtri(1 - ALPHA / max(len(rows) - 1, 1)))
    resamples = rows["resamples"].to_list()
    found = []
    for at, merit in enumerate(merits):
        error = _paired_error(resamples[at], resamples[best], rows["n"][at])
        found.append("behind" if merits[best] - merit > critical * error else "tied")
    found[best] = "best"
    return rows.with_columns(standing=pl.Series(found)).select(STANDINGS.names()).cast(STANDINGS)


def _paired_error(ours: list[float] | None, theirs: list[float] | None, items: int) -> float:
    """Of a difference. The nth resample draws the same items in every run."""
    if not (ours and theirs):
        return math.inf
    return float(np.nanstd(np.subtract(ours, theirs))) * math.sqrt(items / max(items - 1, 1))
