"""The commands. Stages are imported where they are used, so that --help is quick."""

import os
import signal
import sys
import threading
import time
import traceback
from types import TracebackType
from typing import Annotated

import typer

from nightbench import __version__, messages, redaction
from nightbench.cli import dag, deciding, operating, reading, review, running, starting, training
from nightbench.errors import IncompleteError, NightbenchError, describe
from nightbench.interpreter import collect_seldom
from nightbench.messages import say
from nightbench.orchestration.tasks import IN_TASK, INCOMPLETE, LASTING

GRACE_SECONDS = 10

app = typer.Typer(
    help="Benchmarks language models and publishes the scores, with error bars, as Parquet.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.add_typer(starting.app)
app.add_typer(running.app)
app.add_typer(reading.app)
app.add_typer(deciding.app)
app.add_typer(training.app)
app.add_typer(operating.app)
app.add_typer(review.app, name="review")
app.add_typer(dag.app, name="dag")


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"nightbench {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Print it, and exit."
        ),
    ] = False,
) -> None:
    pass


def main() -> None:
    collect_seldom()
    messages.private.clear()
    messages.warnings_given.clear()
    redaction.forget_secrets()
    if not sys.stderr.isatty():
        os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    in_task = bool(os.environ.pop(IN_TASK, None))
    if in_task:
        threading.Thread(target=_end_with_parent, daemon=True).start()
    before = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        app(prog_name="nightbench", obj=IN_TASK if in_task else None)
    except (NightbenchError, OSError) as error:
        say(f"error: {error}")
        sys.exit(_exit_status(error, in_task))
    except Exception:
        sys.excepthook = _report_crash  # Only now, since Typer sets its own.
        raise
    finally:
        signal.signal(signal.SIGTERM, before)


def _report_crash(
    kind: type[BaseException], error: BaseException, trace: TracebackType | None
) -> None:
    """An exception's own words may quote a key or a private item."""
    traceback.print_tb(trace)
    say(f"error: {describe(error)}")


def _exit_status(error: NightbenchError | OSError, in_task: bool) -> int:
    if not isinstance(error, NightbenchError):
        return 1
    if in_task and isinstance(error, IncompleteError):
        return INCOMPLETE
    if in_task:
        return LASTING if error.lasting else 1
    return error.exit_status


def _end_with_parent() -> None:
    """Stdin is a pipe from the Airflow task, which closes however that ends."""
    os.read(sys.stdin.fileno(), 1)
    os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(GRACE_SECONDS)
    os._exit(1)
