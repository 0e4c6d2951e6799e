"""Responses to predictions, per-item scores and summaries, one model and scenario at a time."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from nightbench.inference.budget import EXHAUSTED, Usage
from nightbench.inference.models import Model
from nightbench.inference.responses import read_responses
from nightbench.items import ALL
from nightbench.metrics.judging import ATTEMPT
from nightbench.metrics.summary import summarize
from nightbench.prompts.methods import NO_RUNNING_TEXT, WRITING
from nightbench.report.progress import say
from nightbench.stages.run import Check, Entry, Report, Run, cache_folder, pair
from nightbench.tables import INSTANCE_SCORES, MODELS, PREDICTIONS, SCORES, Table

ASKED = [*ATTEMPT, "calibration", "part", "key", "prompt", "shots_used", "truncated", "error"]
KNOWN = ["choices", "correct", "gold_answers", "content_digest", "cluster_id"]
USAGE = [
    *("error", "unsupported", "engine", "engine_note", "seconds", "tokens_computed"),
    *("peak_memory_bytes", "read", "written"),
]
UNREPORTED = "The backend does not report what this metric needs."
LOST = "Its response is not in the store. Run the infer stage again."


def score(run: Run) -> None:
    with run.stage("score") as report:
        report.counts = {"requests": 0, "requests_failed": 0}
        for model in run.plan.models:
            usages = {entry.name: _score(run, model, entry) for entry in run.plan.entries}
            report.checks += [_supported(model, *each) for each in usages.items()]
            usage = pl.concat(usages.values())
            row = _model_row(run, model, usage, report)
            run.store.write_frame(result_path(run, MODELS, model), MODELS.frame([row]))


def result_path(run: Run, table: Table, model: Model, entry: Entry | None = None) -> str:
    name = pair(model, entry or run.plan.entries[0])
    return run.path(f"results/{table.name}-{name}.parquet")


def _score(run: Run, model: Model, entry: Entry) -> pl.DataFrame:
    """Writes the pair's tables, and returns how each distinct request went."""
    answered = _answered(run, model, entry)
    instances = run.store.read_frame(run.result("ingest").files[entry.name]).filter(split="test")
    outcomes = _outcomes(answered, entry).join(
        instances.select("subset", "instance_id", *KNOWN),
        on=["subset", "instance_id"],
        validate="m:1",
        maintain_order="left",
    )
    predictions = entry.scoring.predictions(outcomes)
    instance_scores = entry.scoring.instance_scores(predictions)
    scores = pl.DataFrame(_summaries(entry, predictions, instance_scores), infer_schema_length=None)
    labels = {"run_id": run.plan.run_id, "model": model.name, "scenario": entry.name}
    common = {name: pl.lit(value) for name, value in labels.items()}
    results = {PREDICTIONS: predictions, INSTANCE_SCORES: instance_scores, SCORES: scores}
    for table, frame in results.items():
        labelled = frame.with_columns(**common, perturbation=pl.lit("none"))
        run.store.write_frame(result_path(run, table, model, entry), table.conform(labelled))
    key = pl.col("key")
    return answered.filter(key.is_first_distinct() | key.is_null()).select(USAGE)


def _answered(run: Run, model: Model, entry: Entry) -> pl.DataFrame:
    """Every request with its response, or with the reason that it has none."""
    asked = run.store.read_frame(run.result("materialize").files[pair(model, entry)], ASKED)
    folders = [cache_folder(model, entry), run.failures_folder(model, entry)]
    responses = read_responses(run.store, folders, asked["key"]).rename({"error": "failure"})
    reason = run.result("infer").model_errors.get(model.name, LOST)
    unanswered = pl.when(pl.col("engine").is_null()).then(pl.lit(reason))
    return asked.join(responses, on="key", how="left", maintain_order="left").with_columns(
        error=pl.coalesce("error", "failure", unanswered),
        unsupported=pl.col("unsupported").fill_null(False)
        | pl.col("error").eq_missing(NO_RUNNING_TEXT),
    )


def _outcomes(answered: pl.DataFrame, entry: Entry) -> pl.DataFrame:
    """A row for each completion, or for each item whose choices or windows were scored."""
    if entry.adapter.method in WRITING:
        names = {"part": "sample", "text": "output", "logprob": "output_logprob"}
        return answered.rename(names | {"length": "output_tokens"})
    calibration, sums = pl.col("calibration"), pl.col("logprob")
    lists = {
        "choice_logprobs": sums.filter(~calibration),
        "choice_tokens": pl.col("length").filter(~calibration),
    }
    if entry.adapter.method == "calibrated":
        lists["calibration_logprobs"] = sums.filter(calibration)
    grouped = answered.group_by(ATTEMPT, maintain_order=True).agg(
        pl.col("prompt", "shots_used", "truncated").first(),
        pl.col("error").drop_nulls().first(),
        pl.col("greedy").all(ignore_nulls=False),
        **lists,
    )
    return grouped.with_columns(
        pl.when(pl.col("error").is_null()).then(pl.col(*lists)),
        sample=0,
        output_logprob=pl.lit(None, pl.Float64),
    )


def _summaries(
    entry: Entry, predictions: pl.DataFrame, instance_scores: pl.DataFrame
) -> Iterator[dict[str, Any]]:
    failed = predictions.drop_nulls("error")
    reasons = dict(failed.select("subset", "error").unique("subset", keep="first").iter_rows())
    reasons[ALL] = _commonest(failed["error"])
    for at, metric in enumerate(entry.scoring.metrics):
        for row in summarize(instance_scores.filter(metric=metric.name), metric, entry.aggregation):
            reason = reasons.get(row["subset"]) or UNREPORTED
            yield row | {
                "benchmark": entry.benchmark,
                "category": metric.category,
                "metric": metric.name,
                "higher_is_better": metric.higher_is_better,
                "is_main": at == 0,
                "null_reason": reason if row["value"] is None else None,
                "protocol": entry.protocol,
            }


def _supported(model: Model, scenario: str, usage: pl.DataFrame) -> Check:
    if reason := _commonest(usage.filter("unsupported")["error"]):
        say(f"warning: {scenario} on {model.name}: {reason}")
    return Check(
        check_name="method_supported",
        success=not reason,
        severity="warning",
        detail=reason,
        scenario=scenario,
        model=model.name,
    )


def _model_row(run: Run, model: Model, usage: pl.DataFrame, report: Report) -> dict[str, Any]:
    errors = usage.filter(~pl.col("unsupported"))["error"].drop_nulls()
    report.counts["requests"] += len(usage)
    report.counts["requests_failed"] += len(errors)
    ran, prices = usage.drop_nulls("engine"), model.spec.prices
    read, written = usage["read", "written"].sum().row(0)
    hopeless = len(errors) == len(usage) and EXHAUSTED not in errors
    status = "complete" if errors.is_empty() else "failed" if hopeless else "partial"
    error = _commonest(errors)
    if status == "partial":
        error = f"{len(errors)} of {len(usage)} requests failed. {error}"
    return {
        "run_id": run.plan.run_id,
        "model": model.name,
        "model_id": model.spec.id,
        "revision": model.revision,
        "fingerprint": model.fingerprint,
        "weights_digest": model.weights_digest,
        "tokenizer_digest": model.tokenizer_digest,
        "backend": model.spec.backend,
        "engine": _commonest(ran["engine"]),
        "engine_note": _commonest(ran["engine_note"]),
        "dtype": None if model.served else model.spec.dtype,
        "device": model.device,
        "libraries": model.libraries or None,
        "prompt_format": model.prompt_format,
        "context_window": model.window,
        "tokens_computed": round(ran["tokens_computed"].sum()) if len(ran) else None,
        "inference_seconds": ran["seconds"].sum() if len(ran) else None,
        "peak_memory_bytes": ran["peak_memory_bytes"].max(),
        "cost": prices and Usage.priced(read, written, prices).money,
        "status": status,
        "error": error,
    }


def _commonest(values: pl.Series) -> Any:
    return values.drop_nulls().mode().min()
