"""Results as text, on stdout."""

import sys
from collections.abc import Iterable, Mapping
from typing import Any

import polars as pl
from rich import box
from rich.console import Console
from rich.table import Column, Table

from nightbench.items import ALL
from nightbench.store import Store
from nightbench.tables import RUNS, SCORES

UNWRAPPED = 10_000


def print_table(rows: Iterable[Mapping[str, Any]]) -> None:
    rows = list(rows)
    if not rows:
        return
    columns = (Column(name, overflow="fold") for name in rows[0])
    table = Table(
        *columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0)
    )
    for row in rows:
        table.add_row(*map(_cell, row.values()))
    width = None if sys.stdout.isatty() else UNWRAPPED
    Console(markup=False, emoji=False, highlight=False, width=width).print(table)


def print_run(store: Store, run_id: str) -> str | None:
    """Prints a published run. Returns why it is not complete, if it is not."""
    run = store.read_frame(RUNS.path(run_id)).row(0, named=True)
    if run["status"] != "failed":
        _print_scores(store.read_frame(SCORES.path(run_id)))
    print(
        f"\nRun {run_id} is {run['status']}: {run['requests']:,} requests, "
        f"{run['requests_cached']:,} cached, {run['requests_failed']:,} failed.\n"
        f"Tables: {store.url}/tables"
    )
    return run["error"] or None


def _print_scores(scores: pl.DataFrame) -> None:
    """Each whole scenario; a star marks its main metric."""
    whole = scores.filter(subset=ALL).sort(
        "scenario", ~pl.col("is_main"), "metric", maintain_order=True
    )
    rows = [_score_row(row) for row in whole.iter_rows(named=True)]
    if not any(row["notes"] for row in rows):
        rows = [{name: row[name] for name in row if name != "notes"} for row in rows]
    print_table(rows)


def _score_row(score: Mapping[str, Any]) -> dict[str, Any]:
    notes = [
        score["n_failed"] and f"{score['n_failed']} failed",
        score["n_truncated"] and f"{score['n_truncated']} truncated",
        score["aggregation"] == "subsets" and "mean of subsets",
        score["benchmark"].endswith(")") and score["benchmark"],
    ]
    interval = (
        f"{score['ci_low']:.3f} to {score['ci_high']:.3f}" if score["stderr"] is not None else ""
    )
    return {
        "scenario": score["scenario"],
        "metric": score["metric"] + "*" * score["is_main"],
        "model": score["model"],
        "value": "null" if score["value"] is None else f"{score['value']:.3f}",
        "95% interval": interval,
        "n": score["n"],
        "notes": ", ".join(filter(None, notes)),
    }


def _cell(value: object) -> str:
    if isinstance(value, list):
        return ", ".join(value)
    return f"{value:,}" if type(value) is int else str(value)
