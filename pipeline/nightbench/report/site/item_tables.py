"""The tables that the pages load about one model's items of one scenario."""

from collections.abc import Sequence

import polars as pl

from nightbench.items import ORIGINAL
from nightbench.metrics.families import metric_named
from nightbench.prompts.turns import turns_of

ITEM_KEY = ["subset", "instance_id"]
ROWS_IN_A_CHUNK = 1000
CALIBRATION_BINS = 10
TURNS = pl.List(pl.Struct({"role": pl.String, "text": pl.String}))


def prediction_chunks(predictions: pl.DataFrame) -> list[pl.DataFrame]:
    """Small enough for a page to load. All of an item's predictions are in one chunk."""
    first_row_of_item = pl.col("row").min().over(ITEM_KEY)
    in_item_order = (
        predictions.drop("run_id", "model", "scenario")
        .with_row_index("row")
        .sort(first_row_of_item, "row")
        .drop("row")
    )
    return (
        _with_turns(in_item_order)
        .with_row_index("row")
        .with_columns(chunk=first_row_of_item // ROWS_IN_A_CHUNK)
        .drop("row")
        .partition_by("chunk", include_key=False)
    )


def _with_turns(predictions: pl.DataFrame) -> pl.DataFrame:
    """A conversation's `turns` take the place of its `prompt`."""
    turns = [[turn._asdict() for turn in turns_of(each)] or None for each in predictions["prompt"]]
    return predictions.with_columns(pl.Series("turns", turns, TURNS)).with_columns(
        prompt=pl.when(pl.col("turns").is_null()).then("prompt")
    )


def items_in_chunk(chunk: pl.DataFrame, file_name: str) -> pl.DataFrame:
    """A row for each item, whose `text` names the file that holds its predictions."""
    outcomes = pl.col("outcome").drop_nulls().unique(maintain_order=True)
    return chunk.group_by(ITEM_KEY).agg(outcomes=outcomes).with_columns(text=pl.lit(file_name))


def item_table(
    instance_scores: pl.DataFrame, text_files: Sequence[pl.DataFrame], groups: pl.DataFrame
) -> pl.DataFrame:
    """A row for each item, and a column of trials' means for each `perturbation|metric`.

    A score whose items differ in weight also has the column `perturbation|metric|weight`.
    `text_files` come from `items_in_chunk`; a run without predictions has none.
    """
    score_name = pl.concat_str("perturbation", "metric", separator="|")
    named = instance_scores.with_columns(score_name=score_name)
    items = _means_by_item(named)
    weighted = named.drop_nulls("value").filter((pl.col("weight") != 1).any().over("score_name"))
    weights = weighted.with_columns(score_name=pl.col("score_name") + "|weight", value="weight")
    # By this the pages pair items, as the comparisons do.
    copy = pl.int_range(pl.len()).over("content_digest")
    contents = (
        instance_scores.filter(perturbation=ORIGINAL)
        .group_by(ITEM_KEY)
        .agg(pl.first("content_digest", "cluster_id"))
        .sort(ITEM_KEY)
        .select(
            *ITEM_KEY,
            content=pl.concat_str(pl.col("content_digest").str.head(12), copy),
            cluster=pl.col("cluster_id").hash().cast(pl.String).str.tail(12),
        )
    )
    no_text_files = instance_scores.clear().select(
        *ITEM_KEY, outcomes=pl.lit([], pl.List(pl.String)), text=pl.lit("")
    )
    all_text_files = pl.concat([no_text_files, *text_files])
    # Which tells an item that failed from one that a score is not about.
    unscored = named.group_by(*ITEM_KEY, "score_name").agg(pl.col("value").is_null().all())
    gaps = unscored.filter("value").group_by(ITEM_KEY).agg(unscored="score_name")
    memberships = groups.group_by(ITEM_KEY).agg(groups="group_name")
    for columns in (_means_by_item(weights), contents, all_text_files, gaps, memberships):
        items = items.join(columns, on=ITEM_KEY, how="left", maintain_order="left")
    return items


def _means_by_item(scores: pl.DataFrame) -> pl.DataFrame:
    """Over the trials; geometric for a perplexity."""
    known = filter(None, map(metric_named, scores["metric"].unique()))
    is_log = pl.col("metric").is_in([each.name for each in known if each.scale == "log"])
    value = pl.col("value")
    is_geometric = is_log.first() & ~pl.col("score_name").str.ends_with("|weight").first()
    means = scores.group_by(*ITEM_KEY, "score_name", maintain_order=True).agg(
        pl.when(is_geometric).then(value.log().mean().exp()).otherwise(value.mean()).alias("value")
    )
    return means.pivot("score_name", index=ITEM_KEY, values="value")


def calibration_curve(instance_scores: pl.DataFrame) -> pl.DataFrame:
    """Confidence and accuracy in bins of equal size."""
    attempt_key = [*ITEM_KEY, "trial"]
    original = instance_scores.filter(perturbation=ORIGINAL)
    confidence = original.filter(metric="max_prob").select(*attempt_key, confidence="value")
    accuracy = original.filter(metric="calibration_accuracy").select(*attempt_key, accuracy="value")
    attempts = confidence.join(accuracy, on=attempt_key).drop_nulls()
    position = pl.col("confidence").rank("min").cast(pl.Int64) - 1
    return (
        attempts.group_by(bin=position * CALIBRATION_BINS // pl.len())
        .agg(pl.mean("confidence", "accuracy"), n=pl.len())
        .sort("bin")
    )
