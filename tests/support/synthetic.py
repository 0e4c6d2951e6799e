"""Published nights made straight from item scores, for histories that would take long to run."""

import json
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from unittest.mock import patch

import numpy as np

from nightbench.importers import draft as importing
from nightbench.importers.result import ImportedItem, ImportedResult, Stated
from nightbench.results import commit
from nightbench.results.published import Published
from nightbench.run.checks import Check
from nightbench.stages.publish import publish_draft
from nightbench.tables import COMPARISONS, SETTINGS


def publish_night(store, number, scores, metric="exact_match", alpha=0.05):
    """`scores` is `{model: {scenario: values}}`. Returns the night's comparisons."""
    with unvalidated():
        publish_draft(*drafted(store, number, scores, metric, alpha), {})
    return Published(store, f"night-{number}").frame(COMPARISONS)


def unvalidated():
    return patch.object(
        commit, "validate", lambda table, _: Check(check_name=table.name, success=True)
    )


def drafted(store, number, scores, metric="exact_match", alpha=0.05):
    """The night's draft, and its row of `runs`."""
    results = [
        result_of(model, scenario, values, metric)
        for model, scenarios in scores.items()
        for scenario, values in scenarios.items()
    ]
    run_id, day = f"night-{number}", date(2026, 1, 1) + timedelta(number)
    facts = {"run_id": run_id, "suite": "nightly", "run_date": day, "official": True}
    facts |= {"started_at": datetime.now(UTC), "status": "complete", "error": None, "step": None}
    facts |= dict.fromkeys(["requests", "requests_cached", "requests_failed"], 0)
    frames = importing._frames(results, "synthetic", run_id, False)
    rules = {"alpha": alpha, "min_effect": 0.01, "alarm_on": []}
    settings = (
        {"model": "all", "scenario": "all", "setting": name, "value": json.dumps(value)}
        for name, value in rules.items()
    )
    frames[SETTINGS] = [SETTINGS.frame(settings)]
    return importing.ImportedDraft(store, run_id, frames), facts


def result_of(model, scenario, values, metric):
    mean = np.exp(np.mean(np.log(values))) if "perplexity" in metric else np.mean(values)
    result = ImportedResult(
        Path(), {"model": model, "model_id": model}, scenario, "file", "same", metric, None
    )
    result.stated = [Stated(metric, float(mean), len(values))]
    result.items = [
        ImportedItem(
            instance_id=f"{scenario}{at}",
            content_digest=f"{scenario}{at}",
            metric=metric,
            value=float(value),
        )
        for at, value in enumerate(values)
    ]
    return result
