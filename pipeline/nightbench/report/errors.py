"""A run's errors as its working files have them, before anything is withheld."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from nightbench.run.reports import STAGES
from nightbench.run.state import Run

REQUEST_ERRORS_SHOWN = 20


@dataclass(frozen=True)
class Error:
    where: str
    error: str


def errors_of(run: Run) -> Iterator[Error]:
    for stage in STAGES:
        if report := run.report(stage):
            said = {each: f"{stage}, {model}" for model, each in report.model_errors.items()}
            for check in report.checks:
                if check.detail and not check.success:
                    said.setdefault(check.detail, f"{stage}, {check.scenario}")
            # A stage's own error is often those of its parts, joined.
            if report.error and not any(each in report.error for each in said):
                said[report.error] = stage
            yield from (Error(where, error) for error, where in said.items())
    counts: Counter[str] = Counter()
    for path in run.store.listing(run.path("failures"), deep=True):
        counts.update(run.store.read_frame(path, ["error"])["error"].drop_nulls())
    for error, count in counts.most_common(REQUEST_ERRORS_SHOWN):
        yield Error("1 request" if count == 1 else f"{count:,} requests", error)
