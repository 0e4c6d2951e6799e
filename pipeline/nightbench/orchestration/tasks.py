"""The body of an Airflow task. DAG files import this, so it must stay quick to load."""

import os
import re
import subprocess
import sys
from pathlib import Path

from nightbench.digests import digest
from nightbench.errors import InputError, NightbenchError, suggest

SUITES = "NIGHTBENCH_SUITES"


def run_id_for(dag_id: str, airflow_run_id: str) -> str:
    readable = re.sub(r"[^A-Za-z0-9]+", "-", f"{dag_id} {airflow_run_id}").strip("-")[:60]
    return f"{readable.rstrip('-')}-{digest(dag_id, airflow_run_id)[:8]}".lstrip("-")


def chosen_suite(name: str | None) -> str:
    """A trigger may only name a built-in suite or one in the operator's folder."""
    from nightbench.suite_file import built_in_suites

    if not name:
        return os.environ.get("NIGHTBENCH_SUITE", "starter")
    suites = built_in_suites()
    if folder := os.environ.get(SUITES):
        suites |= {file.stem: file for file in Path(folder).glob("*.y*ml")}
    if name not in suites:
        raise InputError(f"No suite {name!r} is built in or in ${SUITES}. {suggest(name, suites)}")
    return str(suites[name].absolute())


def run_command(*arguments: str) -> None:
    """Runs in a child process, since Dask cannot start workers from inside an Airflow task."""
    command = [sys.executable, "-m", "nightbench", *arguments]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace"
    ) as child:
        try:
            for line in child.stdout or ():
                print(line, end="", flush=True)
        except BaseException:
            child.terminate()
            raise
    if child.returncode:
        error = InputError if child.returncode == InputError.exit_status else NightbenchError
        raise error(f"`nightbench {arguments[0]}` exited with {child.returncode}; see above.")
