"""Rankings and sweeps as text or Markdown."""

from collections.abc import Mapping

import polars as pl

from nightbench.formats.text_table import if_known, print_left_out, print_line, print_table
from nightbench.ranking.preferences import SCHEMA, RankedModel, Ranking
from nightbench.tables import typed_rows
from nightbench.tables.rankings import SensitivityRow


def print_ranking(ranking: Ranking, markdown: bool) -> None:
    models = list(typed_rows(ranking.models.select(SCHEMA.names()), RankedModel))
    win_rates = ranking.models.drop(SCHEMA.names()).to_dicts()
    rows = list(map(_model_cells, models, win_rates))
    if any(each.item_cost is not None for each in models):
        for row, model in zip(rows, models, strict=True):
            row["money for an item"] = if_known("{:.3g}", model.item_cost)
    print_table(rows, markdown)
    weights = ", ".join(f"{name} {weight:g}" for name, weight in ranking.weights.items())
    leaders = [each for each in models if each.ranking == 1]
    chances = (f"{each.model} is first in {each.chance_first:.0%}" for each in leaders)
    verdict = f"{' and '.join(chances)} of resamples" if leaders else "No model meets the limits"
    print_line(f"{verdict}. Categories show mean win rates; the weights are {weights}.", markdown)
    if "efficiency" in ranking.weights:
        print_line("Efficiency is won by fewer seconds for an item.", markdown)
    print_left_out(ranking.left_out, markdown)


def print_sweeps(sensitivity: pl.DataFrame) -> None:
    if len(sensitivity):
        print()
    print_table(
        {
            "sweep": row["sweep_of"],
            "model": row["model"],
            "metric": row["metric"],
            "worst to best": f"{row['worst_value']:.3f} to {row['best_value']:.3f}",
            "ranks": f"{row['worst_rank']} to {row['best_rank']}",
            "best setting": row["best_scenario"],
        }
        for row in typed_rows(sensitivity, SensitivityRow)
    )


def _model_cells(model: RankedModel, win_rates: Mapping[str, float]) -> dict[str, str | int]:
    limits = model.doubt or ""
    if model.excluded:
        limits = f"excluded by {model.excluded}"
    return {
        "rank": model.ranking or "-",
        "model": model.model,
        "merit": if_known("{:.3f}", model.merit),
        "95% ranks": if_known("{} to {}", model.rank_low, model.rank_high),
        "chance first": if_known("{:.0%}", model.chance_first),
        "Pareto set": "yes" if model.pareto else "",
        **{category: f"{rate:.2f}" for category, rate in win_rates.items()},
        "limits": limits,
    }
