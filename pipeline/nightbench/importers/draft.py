"""Other harnesses' files as a draft of a run."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from pathlib import Path
from types import ModuleType

import polars as pl

from nightbench.digests import digest
from nightbench.errors import InputError, describe
from nightbench.importers import helm, lm_eval
from nightbench.importers.result import ImportedResult
from nightbench.results.published import Draft
from nightbench.run.paths import plan_path
from nightbench.scoring.writing import resamples_of
from nightbench.store import Store
from nightbench.tables import (
    INSTANCE_SCORES,
    MODELS,
    PREDICTIONS,
    RESAMPLES,
    SCENARIOS,
    SCORES,
    Table,
)
from nightbench.tables.runs import ModelRow, RunFacts


@dataclass(frozen=True)
class ImportedDraft(Draft):
    frames: Mapping[Table, list[pl.DataFrame]]

    def parts(self, table: Table, model: str | None = None) -> Iterator[pl.DataFrame]:
        for frame in self.frames.get(table) or [table.frame([])]:
            yield frame.with_columns(run_id=pl.lit(self.run_id))


def read_run(
    store: Store, path: Path, suite: str | None, run_id: str | None, day: date | None, private: bool
) -> tuple[ImportedDraft, RunFacts]:
    """The same files give the same id, so importing twice adds nothing."""
    harness, results = _read(path)
    made_at = max((each.made_at for each in results if each.made_at), default=None)
    if not day:
        if not made_at:
            raise InputError(f"{path} does not say when it was run. Give --run-date.")
        day = made_at.date()
    content = digest(
        [(each.model, each.scenario, repr(each.stated), str(each.made_at)) for each in results]
    )
    run_id = run_id or f"{harness}-{day}-{digest(suite, content)[:8]}"
    if store.exists(plan_path(run_id)):
        raise InputError(f"Run {run_id} exists, and was not imported. Give another --run-id.")
    facts = RunFacts(
        run_id=run_id,
        suite=suite or harness,
        run_date=day,
        started_at=made_at or datetime.combine(day, time(), UTC),
        status="complete",
        official=True,
        requests=sum(len(each.predictions) for each in results),
        requests_cached=0,
        requests_failed=0,
        error=None,
        step=None,
    )
    return ImportedDraft(store, run_id, _frames(results, harness, run_id, private)), facts


def _read(path: Path) -> tuple[str, list[ImportedResult]]:
    harness, files = _harness_files(path)
    results: dict[tuple[str, str], ImportedResult] = {}
    for file in files:
        for result in _read_file(harness, file):
            model = result.model["model"]
            if first := results.get((model, result.scenario)):
                raise InputError(
                    f"{first.file} and {file} both hold {model} on {result.scenario}. "
                    "Import each night's file or folder on its own."
                )
            results[model, result.scenario] = result
    if not results:
        raise InputError(f"{path} holds no scores. Give the output of a finished run.")
    return harness.NAME, list(results.values())


def _harness_files(path: Path) -> tuple[ModuleType, list[Path]]:
    """The importer whose output this is, and the files that mark its results."""
    found = []
    for harness in (helm, lm_eval):
        if path.is_file() and path.match(harness.MARKER):
            found.append((harness, [path]))
        elif files := sorted(path.rglob(harness.MARKER)):
            found.append((harness, files))
    if not found:
        files = [path] if path.is_file() else sorted(path.rglob("*.json"))
        if files := list(filter(lm_eval.is_results, files)):
            found.append((lm_eval, files))
    if len(found) != 1:
        raise InputError(
            f"{path} must hold either HELM's {helm.MARKER} or {lm_eval.NAME}'s {lm_eval.MARKER}. "
            "Give the output folder of one of them."
        )
    return found[0]


def _read_file(harness: ModuleType, file: Path) -> list[ImportedResult]:
    try:
        return list(harness.read(file))
    except (LookupError, TypeError, AttributeError, ValueError, RuntimeError) as error:
        raise InputError(
            f"{file}: not a known form of {harness.NAME} output ({describe(error)}). "
            "Give a finished run of HELM 0.5 or lm-evaluation-harness 0.4, unedited."
        ) from None


def _frames(
    results: list[ImportedResult], harness: str, run_id: str, private: bool
) -> dict[Table, list[pl.DataFrame]]:
    frames = defaultdict(list)
    for result in results:
        labels = {"model": pl.lit(result.model["model"]), "scenario": pl.lit(result.scenario)}
        for table, frame in _tables(result).items():
            frames[table].append(table.conform(frame.with_columns(**labels)))
    frames[MODELS] = [_models(results, harness, run_id)]
    frames[SCENARIOS] = [_scenarios(results, private)]
    return frames


def _tables(result: ImportedResult) -> dict[Table, pl.DataFrame]:
    scores, items = zip(*result.scores(), strict=True)
    return {
        SCORES: SCORES.frame(scores).with_columns(
            benchmark=pl.lit(result.benchmark), protocol=pl.lit(result.protocol)
        ),
        RESAMPLES: resamples_of(scores),
        INSTANCE_SCORES: pl.concat(items).unique(maintain_order=True),
        PREDICTIONS: PREDICTIONS.frame(result.predictions),
    }


def _models(results: list[ImportedResult], harness: str, run_id: str) -> pl.DataFrame:
    """Nothing proves that two imports ran the same model, so no two share a fingerprint."""
    models = {each.model["model"]: each.model for each in results}
    return MODELS.frame(
        ModelRow(
            **stated,
            run_id=run_id,
            fingerprint=digest(run_id, name),
            backend=harness,
            status="complete",
        )
        for name, stated in models.items()
    )


def _scenarios(results: list[ImportedResult], private: bool) -> pl.DataFrame:
    settings = {each.scenario: each.shots for each in results}
    return SCENARIOS.frame(
        {"scenario": name, "shots": shots, "is_private": private, "is_harmful": False}
        for name, shots in settings.items()
    )
