"""Money as a category. It is weighed only when asked, since few suites price every model."""

import polars as pl

from nightbench.items import ALL, ORIGINAL

COST, COST_METRIC = "cost", "inference_cost"
NO_COST = (
    "The run has no cost. Give each model its `prices` or its `price_per_hour`, and keep "
    "`efficiency` among the suite's `categories`."
)


def cost_scores(scores: pl.DataFrame) -> pl.DataFrame:
    """In the form of headlines. Empty unless some model has a price."""
    rows = scores.filter(metric=COST_METRIC, subset=ALL, perturbation=ORIGINAL)
    return rows.filter(pl.col("value").is_not_null().any()).with_columns(category=pl.lit(COST))
