"""`nightbench run` as a child process.

Dask's workers import the main module again, so in the caller's own process a script would need a
`__main__` guard. A notebook's event loop, and a trainer's use of CUDA, are left alone too.
"""

import subprocess
import sys
from collections.abc import Sequence

from nightbench.errors import InputError, NightbenchError
from nightbench.messages import echoed, last_error


def run_in_child(arguments: Sequence[str], stdin: str | None) -> None:
    """What it prints goes to stderr. Raises its error."""
    with subprocess.Popen(
        [sys.executable, "-m", "nightbench", "run", *arguments],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    ) as child:
        assert child.stdin
        assert child.stdout
        try:
            with child.stdin:
                child.stdin.write(stdin or "")
            cause = last_error(echoed(child.stdout, sys.stderr))
        except BaseException:
            child.terminate()  # So that an interrupted cell stops spending.
            raise
    if child.returncode:
        kind = InputError if child.returncode == InputError.exit_status else NightbenchError
        raise kind(cause or f"The run ended with status {child.returncode}, and gave no reason.")
