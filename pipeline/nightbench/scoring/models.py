"""A model's row of `models`: how it ran, and what that took."""

import polars as pl

from nightbench.inference.budget import EXHAUSTED, Usage
from nightbench.inference.models.model import Model
from nightbench.results.parts import write_part
from nightbench.run.checks import Check, warning
from nightbench.run.plan import Entry
from nightbench.run.state import Run
from nightbench.tables import MODELS
from nightbench.tables.runs import ModelRow


def write_model_row(run: Run, model: Model, usage: pl.DataFrame) -> None:
    """`usage` has a row for each of its distinct requests."""
    ran = usage.drop_nulls("engine")
    prices = model.spec.prices
    read, written = usage["read", "written"].sum().row(0)
    status, error = _outcome(usage)
    row = ModelRow(
        run_id=run.plan.run_id,
        model=model.name,
        model_id=model.spec.id,
        revision=model.revision,
        fingerprint=model.fingerprint,
        weights_digest=model.weights_digest,
        tokenizer_digest=model.tokenizer_digest,
        backend=model.spec.backend,
        engine="vllm" if "vllm" in ran["engine"] else _commonest(ran["engine"]),
        engine_note=None if model.served else _all_sentences(ran["engine_note"]),
        adaptations=_all_sentences(ran["engine_note"]) if model.served else None,
        dtype=model.number_format,
        device=model.device,
        libraries=", ".join(filter(None, [model.libraries, model.vllm])) or None,
        prompt_format=model.prompt_format,
        context_window=model.window,
        tokens_computed=round(ran["tokens_computed"].sum()) if len(ran) else None,
        inference_seconds=float(ran["seconds"].sum()) if len(ran) else None,
        peak_memory_bytes=ran.select(pl.max("peak_memory_bytes")).item(),
        cost=Usage.priced(read, written, prices).money if prices else None,
        step=model.step,
        status=status,
        error=error,
    )
    write_part(run, MODELS, MODELS.frame([row]), model)


def failures(usage: pl.DataFrame) -> pl.Series:
    """A request that the backend does not support is no failure."""
    return usage.filter(~pl.col("unsupported"))["error"].drop_nulls()


def method_check(model: Model, entry: Entry, usage: pl.DataFrame) -> Check:
    reason = _commonest(usage.filter("unsupported")["error"])
    return warning("method_supported", reason, entry.name, model.name)


def _outcome(usage: pl.DataFrame) -> tuple[str, str | None]:
    errors = failures(usage)
    if errors.is_empty():
        return "complete", None
    if len(errors) == len(usage) and EXHAUSTED not in errors:
        return "failed", _commonest(errors)
    return "partial", f"{len(errors)} of {len(usage)} requests failed. {_commonest(errors)}"


def _all_sentences(notes: pl.Series) -> str | None:
    """Each response has those that held when it was made."""
    sentences = {each for note in notes.drop_nulls().unique() for each in note.split("; ")}
    return "; ".join(sorted(sentences)) or None


def _commonest(values: pl.Series) -> str | None:
    commonest = values.drop_nulls().mode().min()
    return None if commonest is None else str(commonest)
