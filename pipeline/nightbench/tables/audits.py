"""The tables of the audits."""

from typing import TypedDict, get_args

import polars as pl

from nightbench.suite.audits import Audit
from nightbench.tables.table import (
    INSTANCE_ID,
    INTERVAL,
    NUMBER,
    RUN_ID,
    SCENARIO,
    SUBSET,
    TEXT,
    Column,
    Table,
    count,
    optional,
)

AUDIT = Column("audit", TEXT, "The audit's name in the suite.", values=get_args(Audit))
MEASURE = Column("measure", TEXT, "What it measured; docs/guides/audits.md defines each.")

AUDITS = Table(
    "audits",
    "One measure of one audit.",
    [
        RUN_ID,
        Column("model", TEXT, "The model, or `all` for the benchmark itself."),
        SCENARIO,
        AUDIT,
        MEASURE,
    ],
    [
        Column(
            "status",
            TEXT,
            "`reported` if it cannot flag.",
            values=("flagged", "clear", "reported", "not_measured"),
        ),
        optional("value", NUMBER, "The measure."),
        *INTERVAL,
        optional("reference", NUMBER, "What it is held against."),
        optional("p_value", NUMBER, "One-sided, for this row alone."),
        count("n", "The items, or blocks of them, behind it."),
        optional("detail", TEXT, "What a flag means, or why it is not measured."),
    ],
    {"value_is_finite": pl.col("value").is_finite()},
)


class AuditRow(TypedDict):
    run_id: str
    model: str
    scenario: str
    audit: str
    measure: str
    status: str
    value: float | None
    ci_low: float | None
    ci_high: float | None
    reference: float | None
    p_value: float | None
    n: int
    detail: str | None


AUDIT_ITEMS = Table(
    "audit_items",
    "An item that is in the corpus, or that every model gets wrong in the same way.",
    [RUN_ID, SCENARIO, AUDIT, SUBSET, INSTANCE_ID],
    [optional("detail", TEXT, "The corpus's file, or the models' answer; null if private.")],
)
