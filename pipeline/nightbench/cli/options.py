"""The options that several commands share."""

from datetime import date, datetime
from typing import Annotated

from typer import Argument, Option

STORE = "nightbench-store"
Suite = Annotated[str, Argument(help="A built-in suite's name, or a YAML file.")]
SuiteOrScenarios = Annotated[
    list[str], Argument(help="A YAML file or a built-in suite; or scenarios, with --model.")
]
BaseUrl = Annotated[str | None, Option(help="The OpenAI-compatible server that has --model.")]
ApiKeyEnv = Annotated[str | None, Option(help="The variable that holds that server's key.")]
RunId = Annotated[str, Argument(help="A planned run.")]
Store = Annotated[str, Option(envvar="NIGHTBENCH_STORE", help="Where results and the cache lie.")]
NewRunId = Annotated[
    str | None, Option(envvar="NIGHTBENCH_RUN_ID", help="Names the run; repeat it to resume.")
]
RunDate = Annotated[
    datetime | None,
    Option(envvar="NIGHTBENCH_RUN_DATE", formats=["%Y-%m-%d"], help="Default: today in UTC."),
]
Models = Annotated[
    list[str] | None,
    Option(
        envvar="NIGHTBENCH_MODEL",
        help="A hub id or a folder, in the place of the suite's; may repeat.",
    ),
]
Limit = Annotated[int | None, Option(envvar="NIGHTBENCH_LIMIT", min=1, help="Items per subset.")]
Workers = Annotated[
    int | None, Option(envvar="NIGHTBENCH_WORKERS", min=1, help="Local Dask workers to start.")
]
Scheduler = Annotated[
    str | None, Option(envvar="NIGHTBENCH_SCHEDULER", help="A running Dask scheduler's address.")
]
Baseline = Annotated[
    str | None, Option(envvar="NIGHTBENCH_BASELINE", help="Also compare with RUN_ID[:MODEL].")
]
FailOnRegression = Annotated[
    bool,
    Option(
        "--fail-on-regression",
        envvar="NIGHTBENCH_FAIL_ON_REGRESSION",
        help="Exit with 3 if a score has dropped, or cannot be checked.",
    ),
]


def day_of(run_date: datetime | None) -> date | None:
    """Typer reads a date only as a time."""
    return run_date.date() if run_date else None
