"""All of a published run's summary, as text."""

from typing import TypedDict

import polars as pl

from nightbench.formats.text_table import print_table
from nightbench.incidents.terminal import print_incidents
from nightbench.items import ALL, ORIGINAL
from nightbench.metrics.exact import STRICT
from nightbench.metrics.families import HEADLINES
from nightbench.report.summary import print_ending, print_findings, print_outcomes, score_cells
from nightbench.results.headlines import headlines
from nightbench.results.published import Published
from nightbench.scoring.coverage import LEFT_OUT
from nightbench.tables import AUDITS, COVERAGE, SCORES, TRANSPARENCY, typed_rows
from nightbench.tables.scores import ScoreRow

METRICS_SHOWN = 3
LEGEND = (
    "Robustness and fairness are the main metric's worst case. Lower is better for "
    + ", ".join(f"{category} ({metric})" for category, metric in HEADLINES.items())
    + "."
)


class MatrixCell(TypedDict):
    """A row of `coverage`, with one model's score in it."""

    category: str
    status: str
    metric: str | None
    perturbation: str | None
    value: float | None
    is_main: bool | None


def print_details(run: Published) -> None:
    scores = run.frame(SCORES, subset=ALL)
    _print_scores(scores, run.frame(AUDITS).filter(status="flagged"))
    print_outcomes(scores)
    _print_matrices(scores, run.frame(COVERAGE), run.frame(TRANSPARENCY))
    print_findings(run)
    print_incidents(run)
    print_ending(run)


def _print_scores(scores: pl.DataFrame, flags: pl.DataFrame) -> None:
    """Each scenario's first metrics, and its judges' agreement; a star marks its main metric."""
    category = pl.col("category")
    wrote_in_conversation = pl.col("asked_as").eq_missing("conversation")
    place = pl.int_range(pl.len()).over("model", "scenario")
    whole = (
        scores.filter(
            pl.col("is_main") | category.is_in(["accuracy", "safety", "judge"]),
            # In conversation these say more about a reply's wording than about its answer.
            pl.col("is_main") | ~(pl.col("metric").is_in(list(STRICT)) & wrote_in_conversation),
            perturbation=ORIGINAL,
        )
        .with_columns(place=place)
        .filter((pl.col("place") < METRICS_SHOWN) | (category == "judge"))
        .sort("scenario", "place", maintain_order=True)
        .drop("place")
    )
    print_table(score_cells(score, flags) for score in typed_rows(whole, ScoreRow))


def _print_matrices(
    scores: pl.DataFrame, coverage: pl.DataFrame, transparency: pl.DataFrame
) -> None:
    """For each model, scenarios down and categories across."""
    if coverage.is_empty():  # An imported run.
        return
    is_off = pl.col("reason").eq_missing(LEFT_OUT)
    coverage = coverage.filter(
        (pl.col("status").eq("not_applicable") | is_off).all().over("category").not_()
    )
    coverage = coverage.with_columns(status=pl.when(is_off).then(pl.lit("off")).otherwise("status"))
    for (model,), items in transparency.group_by("model", maintain_order=True):
        print(f"\n{model} (transparency: {items['disclosed'].sum()} of {len(items)} disclosed)")
        _print_matrix(scores.filter(model=model), coverage)
    print(f"\n{LEGEND}")
    missing = coverage.filter(status="missing").group_by("category", "reason", maintain_order=True)
    for category, reason, scenarios in missing.agg("scenario").rows():
        print(f"Missing {category} on {', '.join(scenarios)}: {reason}")


def _print_matrix(scores: pl.DataFrame, coverage: pl.DataFrame) -> None:
    """Of one model's scores."""
    key = ["scenario", "category", "metric", "perturbation"]
    cells = _with_own_main(coverage, scores).join(scores, on=key, how="left", maintain_order="left")
    rows = []
    for (scenario,), own in cells.group_by("scenario", maintain_order=True):
        row = {"scenario": scenario}
        for cell in typed_rows(own.select(list(MatrixCell.__annotations__)), MatrixCell):
            row[cell["category"]] = _matrix_text(cell)
        rows.append(row)
    print_table(rows)


def _with_own_main(coverage: pl.DataFrame, scores: pl.DataFrame) -> pl.DataFrame:
    """`coverage` names one model's main metric, and this model's may be another."""
    key = ["scenario", "category", "perturbation"]
    own = headlines(scores).filter(~pl.col("metric").is_in(list(HEADLINES.values())))
    own = own.select(*key, own="metric").unique(key)
    joined = coverage.join(own, on=key, how="left", maintain_order="left")
    return joined.with_columns(metric=pl.coalesce("own", "metric"))


def _matrix_text(cell: MatrixCell) -> str:
    if cell["status"] != "measured":
        return "n/a" if cell["status"] == "not_applicable" else cell["status"]
    if cell["value"] is None:
        return "null"
    usual = (
        cell["is_main"] or cell["perturbation"] != ORIGINAL or cell["metric"] in HEADLINES.values()
    )
    return f"{cell['value']:.3f}" if usual else f"{cell['value']:.3f} {cell['metric']}"
