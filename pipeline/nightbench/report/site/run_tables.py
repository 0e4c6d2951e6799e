"""The tables that the pages load about a run as a whole."""

import numpy as np
import polars as pl

from nightbench.items import ALL, ORIGINAL
from nightbench.ranking.extremes import Extremes, read_extremes
from nightbench.ranking.leaderboard import boards, without_sweep_repeats
from nightbench.ranking.relations import traits
from nightbench.ranking.requirements import item_costs
from nightbench.report.site.data import Tables, with_file_keys
from nightbench.report.site.score_tables import one_for_each_category
from nightbench.results.published import Published
from nightbench.scoring.coverage import LEFT_OUT
from nightbench.tables import (
    AUDIT_ITEMS,
    AUDITS,
    CHECKS,
    CORRELATIONS,
    COVERAGE,
    DECISIONS,
    INCIDENT_ITEMS,
    INCIDENTS,
    LEADERBOARD,
    MODELS,
    RESAMPLES,
    REVIEWS,
    SCENARIOS,
    SENSITIVITY,
    THREATS,
    TRANSPARENCY,
)
from nightbench.tables.table import NUMBER, TEXT
from nightbench.threats.assessment import DISCLAIMER
from nightbench.training.best import STANDINGS, standings

AUDIT_ITEMS_SHOWN = 20
COST_METRICS = ("num_output_tokens", "inference_flops")
RATES = pl.List(NUMBER)
WIN_RATES_SCHEMA = pl.Schema(
    {"category": TEXT, "model": TEXT, "rates": RATES, "worst": RATES, "best": RATES}
)


def summary_tables(run: Published, scores: pl.DataFrame, comparisons: pl.DataFrame) -> Tables:
    """Loaded for every page, and all that the first screen and the matrix need."""
    scenarios = scores.select("scenario", "benchmark").unique("scenario", maintain_order=True)
    failed_checks = run.frame(CHECKS).filter(success=False)
    flags = run.frame(AUDITS).filter(status="flagged")
    threats = run.frame(THREATS).select("model", "threat", "threat_status")
    coverage = run.frame(COVERAGE)
    return {
        "scenarios": with_file_keys(scenarios, "scenario"),
        "headlines": one_for_each_category(scores, coverage).drop(
            "run_id", "benchmark", "protocol"
        ),
        "comparisons": comparisons.filter("is_watched").drop("run_id", "p_value", "is_watched"),
        "incidents": run.frame(INCIDENTS).drop("run_id"),
        "incident_items": run.frame(INCIDENT_ITEMS).drop("run_id"),
        "decisions": run.frame(DECISIONS).drop("run_id"),
        "warnings": failed_checks.select("check_name"),
        "flags": flags.select("model", "scenario", "audit", "detail"),
        "threats": threats.unique(maintain_order=True),
        "models": with_file_keys(run.frame(MODELS), "model"),
        "settings": run.frame(SCENARIOS),
        "coverage": coverage.with_columns(is_left_out=pl.col("reason").eq_missing(LEFT_OUT)),
        "checkpoints": _checkpoints(run),
    }


def _checkpoints(run: Published) -> pl.DataFrame:
    """Up to this run's, so that its pages stay as they were."""
    if run.facts["step"] is None:
        return STANDINGS.to_frame()
    return standings(run.store, run.facts["suite"], run.facts["step"])


def check_tables(run: Published) -> Tables:
    return {"checks": run.frame(CHECKS), "transparency": run.frame(TRANSPARENCY)}


def assurance_tables(run: Published) -> Tables:
    """For the pages on audits and threats."""
    position = pl.int_range(pl.len()).over("scenario", "audit")
    return {
        "audits": run.frame(AUDITS),
        "audit_items": run.frame(AUDIT_ITEMS).filter(position < AUDIT_ITEMS_SHOWN),
        "threats": run.frame(THREATS),
        "reviews": run.frame(REVIEWS),
        "disclaimer": pl.DataFrame({"text": [DISCLAIMER]}),
    }


def ranking_tables(run: Published, scores: pl.DataFrame) -> Tables:
    """For the leaderboard, the trade-offs, and the plot of accuracy against compute."""
    extremes = read_extremes(run, scores)
    costs = item_costs(without_sweep_repeats(scores, run.frame(SCENARIOS)), extremes)
    return {
        "costs": pl.DataFrame(list(costs.items()), {"model": TEXT, "cost": NUMBER}, orient="row"),
        "leaderboard": run.frame(LEADERBOARD),
        "correlations": run.frame(CORRELATIONS),
        "sensitivity": run.frame(SENSITIVITY),
        "rates": _win_rates(run, scores, extremes),
        "traits": traits(scores),
        "compute": _main_scores_with_costs(scores),
    }


def _win_rates(run: Published, scores: pl.DataFrame, extremes: Extremes) -> pl.DataFrame:
    """Each ranked model's rates in each category: the observed one, and then its resamples.

    `worst` and `best` are null unless missing items leave a rate open.
    """
    rows = []
    for board in boards(scores, run.frame(RESAMPLES), run.frame(SCENARIOS), extremes):
        if np.isnan(board.win_rates).any():
            continue
        stacked = np.stack([board.win_rates, board.worst_rates, board.best_rates]).round(9)
        for at, model in enumerate(board.models):
            rates, worst, best = stacked[:, :, at].tolist()
            row = {"category": board.category, "model": model, "rates": rates}
            if worst != best:
                row |= {"worst": worst, "best": best}
            rows.append(row)
    return pl.DataFrame(rows, WIN_RATES_SCHEMA)


def _main_scores_with_costs(scores: pl.DataFrame) -> pl.DataFrame:
    """Each main score beside what an item cost, over all of its samples."""
    overall = scores.filter(subset=ALL, perturbation=ORIGINAL)
    points = (
        overall.filter("is_main", category="accuracy")
        .drop_nulls("value")
        .select("model", "scenario", "benchmark", "metric", "value", "ci_low", "ci_high", "scale")
    )
    for metric in COST_METRICS:
        costs = overall.filter(metric=metric).select(
            "model", "scenario", pl.col("value").alias(metric)
        )
        points = points.join(costs, on=["model", "scenario"], how="left", maintain_order="left")
    return points
