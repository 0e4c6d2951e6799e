"""The published tables. Schemas, quality checks and docs/reference/tables.md all come from here."""

from nightbench.tables.audits import AUDIT_ITEMS, AUDITS
from nightbench.tables.comparisons import COMPARISONS
from nightbench.tables.incidents import DECISIONS, INCIDENT_ITEMS, INCIDENT_SCORES, INCIDENTS
from nightbench.tables.rankings import CORRELATIONS, LEADERBOARD, SENSITIVITY
from nightbench.tables.reviews import RATINGS, REVIEWS
from nightbench.tables.runs import CHECKS, COVERAGE, MODELS, RUNS, SCENARIOS, SETTINGS, TRANSPARENCY
from nightbench.tables.scores import INSTANCE_SCORES, ITEM_GROUPS, PREDICTIONS, RESAMPLES, SCORES
from nightbench.tables.table import Column, Table, typed_rows
from nightbench.tables.threats import THREATS
from nightbench.tables.transcripts import TRANSCRIPTS

__all__ = [
    "AUDITS",
    "AUDIT_ITEMS",
    "CHECKS",
    "COMPARISONS",
    "CORRELATIONS",
    "COVERAGE",
    "DECISIONS",
    "FORMAT_VERSION",
    "INCIDENTS",
    "INCIDENT_ITEMS",
    "INCIDENT_SCORES",
    "INSTANCE_SCORES",
    "ITEM_GROUPS",
    "LEADERBOARD",
    "MODELS",
    "NIGHTLY",
    "PREDICTIONS",
    "PUBLISHED",
    "RATINGS",
    "RESAMPLES",
    "REVIEWS",
    "RUNS",
    "SCENARIOS",
    "SCORES",
    "SENSITIVITY",
    "SETTINGS",
    "THREATS",
    "TRANSCRIPTS",
    "TRANSPARENCY",
    "Column",
    "Table",
    "typed_rows",
]

FORMAT_VERSION = 2
NIGHTLY = (
    *(RUNS, MODELS, SCENARIOS, SCORES, INSTANCE_SCORES, PREDICTIONS, RESAMPLES),
    *(ITEM_GROUPS, SETTINGS, CHECKS, COVERAGE, TRANSPARENCY),
    *(COMPARISONS, INCIDENTS, INCIDENT_SCORES, INCIDENT_ITEMS),
    *(LEADERBOARD, CORRELATIONS, SENSITIVITY),
    *(TRANSCRIPTS, AUDITS, AUDIT_ITEMS, THREATS),
)
PUBLISHED = (*NIGHTLY, DECISIONS, RATINGS, REVIEWS)
