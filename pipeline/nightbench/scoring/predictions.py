"""Requests joined with their responses and items: what a model did on a scenario."""

import polars as pl

from nightbench.datasets.instances import QUESTION
from nightbench.inference.cluster.timing import read_probe
from nightbench.inference.models.model import Model
from nightbench.inference.responses import read_responses
from nightbench.methods.method import BEYOND_THE_MODEL
from nightbench.metrics import efficiency
from nightbench.metrics.metric import ATTEMPT
from nightbench.requests.forms import as_shown, forms_of
from nightbench.requests.work import LOST
from nightbench.run.paths import pair
from nightbench.run.plan import Entry
from nightbench.run.state import Run

ASKED = [*ATTEMPT, "calibration", "part", "key", "prompt", "shots_used", "truncated", "error"]
ITEM = ["subset", "instance_id", "perturbation"]
KNOWN = ["choices", "correct", "gold_answers", "content_digest", "cluster_id", "groups", "facts"]
USAGE = [
    *("error", "unsupported", "engine", "engine_note", "seconds", "tokens_computed"),
    *("peak_memory_bytes", "read", "written"),
]
BYTES_PER_TOKEN_ID = 4


def write_predictions(run: Run, model: Model, entry: Entry) -> pl.DataFrame:
    """Keeps them for the steps that follow. Returns how each distinct request went."""
    answered = _answered(run, model, entry)
    forms = forms_of(run.store, entry, run.instances_path(entry))
    items = as_shown(run.store.read_frame(run.items_path(entry)), forms)
    rows = entry.method.gather(answered).join(
        items.select(*ITEM, *KNOWN, QUESTION), on=ITEM, validate="m:1", maintain_order="left"
    )
    costs = efficiency.usage(answered, model, read_probe(run.store, model))
    predictions = entry.method.predict(entry.scoring, rows, forms)
    predictions = predictions.join(costs, on=ATTEMPT, maintain_order="left")
    run.store.write_frame(_path(run, model, entry), predictions)
    key = pl.col("key")
    return answered.filter(key.is_first_distinct() | key.is_null()).select(USAGE)


def read_predictions(run: Run, model: Model, entry: Entry) -> pl.DataFrame:
    return run.store.read_frame(_path(run, model, entry))


def delete_predictions(run: Run) -> None:
    for model, entry in run.plan.pairs():
        run.store.delete(_path(run, model, entry))


def _path(run: Run, model: Model, entry: Entry) -> str:
    return run.path(f"predictions/{pair(model, entry)}.parquet")


def _answered(run: Run, model: Model, entry: Entry) -> pl.DataFrame:
    """Every request with its response, or with the reason that it has none."""
    asked = run.store.read_frame(run.requests_path(model, entry), [*ASKED, "tokens", "max_tokens"])
    responses = read_responses(run.store, run.response_folders(model, entry), asked["key"])
    responses = responses.rename({"error": "failure", "truncated": "cut_later"})
    reason = run.result("infer").model_errors.get(model.name, LOST.format("infer"))
    unanswered = pl.when(pl.col("engine").is_null()).then(pl.lit(reason))
    joined = asked.join(responses, on="key", how="left", maintain_order="left")
    if not model.served and not entry.method.plays:  # These count their own.
        joined = joined.with_columns(
            read=(pl.col("tokens").bin.size() // BYTES_PER_TOKEN_ID).cast(pl.Int64),
            written=pl.when(pl.col("max_tokens") > 0).then("length").otherwise(0),
        )
    return joined.drop("tokens").with_columns(
        truncated=pl.col("truncated") | pl.col("cut_later").fill_null(False),
        error=pl.coalesce("error", "failure", unanswered),
        unsupported=pl.col("unsupported").fill_null(False)
        | pl.col("error").is_in(BEYOND_THE_MODEL).fill_null(False),
    )
