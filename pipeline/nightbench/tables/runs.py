"""The tables that describe a run."""

from dataclasses import dataclass
from datetime import date, datetime
from typing import TypedDict

import polars as pl

from nightbench.suite.vocabulary import CATEGORIES
from nightbench.tables.table import (
    FLAG,
    MODEL,
    MOMENT,
    NUMBER,
    RUN_ID,
    SCENARIO,
    TEXT,
    Column,
    Table,
    count,
    optional,
)

STATUSES = ("complete", "partial", "failed")
COVERED = ("measured", "not_applicable", "missing")
RUNS = Table(
    "runs",
    "A run. Its file appears last, so a join with it gives whole runs only.",
    [RUN_ID],
    [
        Column("suite", TEXT, "The suite's name."),
        Column("run_date", pl.Date(), "The night that the run stands for."),
        Column("started_at", MOMENT, "When it was planned."),
        Column("finished_at", MOMENT, "When it was published."),
        Column(
            "status", TEXT, "`partial` if a model, a request or a download failed.", values=STATUSES
        ),
        Column("official", FLAG, "False if the models or the limit were overridden."),
        count("format_version", "The version of these tables."),
        count("requests", "Distinct requests, summed over models and scenarios."),
        count("requests_cached", "Those already in the store when inference last started."),
        count("requests_failed", "Those with no usable response."),
        optional("error", TEXT, "Why the run is not complete."),
        Column("nightbench_version", TEXT, "The release that published it."),
        count(
            "step", "That of the checkpoint which it evaluated, under `checkpoints`.", nullable=True
        ),
    ],
)


class RunFacts(TypedDict):
    """What is known of a run before it is published."""

    run_id: str
    suite: str
    run_date: date
    started_at: datetime
    status: str
    official: bool
    requests: int
    requests_cached: int
    requests_failed: int
    error: str | None
    step: int | None


class RunRow(RunFacts):
    finished_at: datetime
    format_version: int
    nightbench_version: str


MODELS = Table(
    "models",
    "A model in a run.",
    [RUN_ID, MODEL],
    [
        Column("model_id", TEXT, "Where the model came from."),
        optional("revision", TEXT, "Its hub commit, or the revision that the suite states."),
        Column("fingerprint", TEXT, "Digest of all that can change a response."),
        optional("weights_digest", TEXT, "Digest of its weights and configuration."),
        optional("tokenizer_digest", TEXT, "Digest of its tokenizer's files."),
        Column("backend", TEXT, "What ran it."),
        optional("engine", TEXT, "`trie`, `plain`, `vllm` or `server`; null if nothing ran."),
        optional("engine_note", TEXT, "Why the trie was not used; with vLLM, which did what."),
        optional("dtype", TEXT, "The number format of its weights, or their quantization."),
        optional("device", TEXT, "`cpu`, `cuda` or `mps`."),
        optional("libraries", TEXT, "Versions of the libraries that ran it."),
        Column("prompt_format", TEXT, "Digest of its chat template, system prompt and window."),
        count("context_window", "Tokens that it can read at once.", nullable=True),
        count("tokens_computed", "Tokens fed to it, after sharing prefixes.", nullable=True),
        optional("inference_seconds", NUMBER, "Worker time when computed, without loading."),
        count("peak_memory_bytes", "Highest memory use of a worker or its GPUs.", nullable=True),
        optional("cost", NUMBER, "What its responses cost when made, at the suite's prices."),
        Column("status", TEXT, "`failed` if it answered nothing.", values=STATUSES),
        optional("error", TEXT, "Why it is not complete."),
        optional("adaptations", TEXT, "How its requests were changed for its server to take them."),
        count("step", "Its training step, under `checkpoints`.", nullable=True),
    ],
)


@dataclass(frozen=True, kw_only=True)
class ModelRow:
    run_id: str
    model: str
    model_id: str
    revision: str | None = None
    fingerprint: str
    weights_digest: str | None = None
    tokenizer_digest: str | None = None
    backend: str
    engine: str | None = None
    engine_note: str | None = None
    dtype: str | None = None
    device: str | None = None
    libraries: str | None = None
    prompt_format: str = "unknown"
    context_window: int | None = None
    tokens_computed: int | None = None
    inference_seconds: float | None = None
    peak_memory_bytes: int | None = None
    cost: float | None = None
    status: str
    error: str | None = None
    adaptations: str | None = None
    step: int | None = None


CHECKS = Table(
    "checks",
    "A quality check.",
    [
        RUN_ID,
        Column("stage", TEXT, "The stage that made it."),
        Column("scenario", TEXT, "The suite entry, or `all`."),
        Column("model", TEXT, "The model, or `all`."),
        Column("check_name", TEXT, "What was checked."),
    ],
    [
        Column("success", FLAG, "Whether it held."),
        Column("severity", TEXT, "What a failure is.", values=("error", "warning")),
        optional("detail", TEXT, "Where it failed, and the remedy."),
    ],
)
COVERAGE = Table(
    "coverage",
    "Whether one category was measured on one scenario.",
    [RUN_ID, SCENARIO, Column("category", TEXT, "The desideratum.", values=CATEGORIES)],
    [
        Column("status", TEXT, "`measured` if any model has a score in it.", values=COVERED),
        optional("metric", TEXT, "The metric that stands for it, where it is measured."),
        optional("perturbation", TEXT, "That metric's `perturbation` in `scores`."),
        count("models_measured", "The models that have a score in it."),
        optional("reason", TEXT, "Why it is not measured, or what it lacks although it is."),
    ],
    {"gap_has_reason": (pl.col("status") == "measured") | pl.col("reason").is_not_null()},
)
TRANSPARENCY = Table(
    "transparency",
    "One thing that a model's makers may disclose.",
    [RUN_ID, MODEL, Column("item", TEXT, "Such as `licence` or `training_data`.")],
    [
        Column("disclosed", FLAG, "Whether it is stated. The statement is not verified."),
        optional("statement", TEXT, "What is stated."),
        Column("source", TEXT, "Where.", nullable=True, values=("suite", "card", "files")),
        Column("score", NUMBER, "The share of this model's items that are disclosed."),
    ],
)
SETTINGS = Table(
    "settings",
    "One setting of a run, of one of its models or scenarios, or of a model on a scenario.",
    [
        RUN_ID,
        Column("model", TEXT, "The model, or `all`."),
        Column("scenario", TEXT, "The suite entry, or `all`."),
        Column("setting", TEXT, "Its key in the suite, such as `max_tokens`."),
    ],
    [Column("value", TEXT, "As JSON. Free text may be private, so it has only a `digest:`.")],
)
SCENARIOS = Table(
    "scenarios",
    "A scenario in a run.",
    [RUN_ID, SCENARIO],
    [
        optional("method", TEXT, "The entry's method; `scores.method` has each model's."),
        count("shots", "The examples asked for.", nullable=True),
        optional("sweep_of", TEXT, "The sweep of which this is one setting."),
        Column("is_private", FLAG, "Whether its text is withheld from the tables and the site."),
        Column("is_harmful", FLAG, "Whether the site folds its text until asked."),
    ],
)
