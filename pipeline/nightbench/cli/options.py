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
Store = Annotated[
    str,
    Option(
        envvar="NIGHTBENCH_STORE", help="The folder or s3:// prefix for the tables and the cache."
    ),
]
NewRunId = Annotated[
    str | None,
    Option(
        envvar="NIGHTBENCH_RUN_ID",
        help="Letters, digits, ., _ and -; repeat it to resume. Default: the suite and the time.",
    ),
]
RunDate = Annotated[
    datetime | None,
    Option(
        envvar="NIGHTBENCH_RUN_DATE",
        formats=["%Y-%m-%d"],
        help="The night that the run stands for. Default: today in UTC.",
    ),
]
Models = Annotated[
    list[str] | None,
    Option(
        envvar="NIGHTBENCH_MODEL",
        help="A name from the suite, a hub id or a folder; may repeat. Default: the suite's.",
    ),
]
Limit = Annotated[int | None, Option(envvar="NIGHTBENCH_LIMIT", min=1, help="Items per subset.")]
Workers = Annotated[
    int | None,
    Option(
        envvar="NIGHTBENCH_WORKERS",
        min=1,
        help="Local Dask workers to start. Default: as many as the GPUs allow, else 1.",
    ),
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
