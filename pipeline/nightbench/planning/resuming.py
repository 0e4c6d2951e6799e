"""A run that is planned again: what may have changed, and what may not."""

from collections.abc import Iterator
from datetime import date
from typing import Any

from nightbench.datasets.sources import is_download
from nightbench.digests import named
from nightbench.errors import InputError
from nightbench.run.plan import Entry, Plan
from nightbench.run.secrets import without_keys
from nightbench.suite.suite import Suite

FREE = ("budget", "schedule", "shard_tokens", "trackers", "description")
PACING = {"concurrency", "requests_per_minute", "timeout", "retries"}
DECIDED = (" chat", " dtype", " concurrency")  # Where the suite does not say, the plan's hold.


def resume(frozen: Plan, suite: Suite, entries: list[Entry], day: date | None) -> None:
    """Takes over the keys that change no result, and that may have to change for it to finish."""
    _refuse_changes(frozen, suite, entries, day)
    frozen.suite = frozen.suite.model_copy(update=named(suite, *FREE))
    specs = {spec.name: spec for spec in suite.models}
    for model in frozen.models:
        model.spec = model.spec.model_copy(update=named(specs[model.name], *PACING))


def _refuse_changes(frozen: Plan, suite: Suite, entries: list[Entry], day: date | None) -> None:
    def settings(suite: Suite, entries: list[Entry], run_date: date) -> dict[str, Any]:
        sources = (each for entry in entries for each in entry.sources if not each.optional)
        # A run keeps the downloads that it was planned with, whatever a later release lists.
        files = {source.url: source.sha256 for source in sources if not is_download(source)}
        files |= {each.label: each.words for entry in entries for each in entry.perturbations}
        files |= {each.file: each.checksum for entry in entries for each in entry.scoring.given}
        free: dict[str, Any] = dict.fromkeys(FREE, True) | {"models": {"__all__": PACING}}
        stated: dict[str, Any] = without_keys(suite.model_dump(exclude=free))
        return stated | {"run date": str(run_date), "checksum of": files}

    before = settings(frozen.suite, frozen.entries, frozen.run_date)
    now = settings(suite, entries, day or frozen.run_date)
    if difference := next(_differences("", before, now), None):
        raise InputError(
            f"Run {frozen.run_id} exists with other settings: {difference}. "
            "Undo the change to resume it, or use a new run id."
        )


def _differences(key: str, before: Any, now: Any) -> Iterator[str]:
    if key in ("models", "scenarios"):
        before = {each["name"]: each for each in before}
        now = {each["name"]: each for each in now}
        if set(before) != set(now):
            before, now = list(before), list(now)
    if isinstance(before, dict) and isinstance(now, dict):
        for name in before | now:
            yield from _differences(f"{key} {name}".strip(), before.get(name), now.get(name))
    elif before != now and not (key.endswith(DECIDED) and now is None):
        yield f"{key} was {before!r} and is now {now!r}"
