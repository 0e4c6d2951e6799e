"""A `vllm serve` on loopback that cannot outlive its worker."""

import os
import secrets
import socket
import subprocess
import tempfile
import time
import weakref
from collections.abc import Callable
from contextlib import suppress

import httpx
import psutil
import torch

from nightbench.errors import LastingModelError, ModelError
from nightbench.inference.models.model import Model
from nightbench.inference.vllm import installation
from nightbench.redaction import quoted

# The shell's input closes when the worker ends, however it ends. The shell then kills its whole
# group, as it does when the server itself ends: vLLM's own children would keep the GPUs.
GUARD = 'exec 3<&0; (read -r _ <&3; kill -KILL 0) & "$@" </dev/null; kill -KILL 0'
SERVED_NAME = "model"
SECONDS_TO_START, SECONDS_TO_STOP = 3600, 10
ENVIRONMENT = {
    "VLLM_HOST_IP": "127.0.0.1",
    "GLOO_SOCKET_IFNAME": "lo",
    "VLLM_NO_USAGE_STATS": "1",
    "DO_NOT_TRACK": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    # Its length counts the last token, which is predicted and never read. Our window does not.
    "VLLM_ALLOW_LONG_MAX_MODEL_LEN": "1",
}
ON_A_CPU = {
    "VLLM_CPU_KVCACHE_SPACE": "4",
    "VLLM_CPU_NUM_OF_RESERVED_CPU": "0",
    "VLLM_CPU_OMP_THREADS_BIND": "nobind",
}
NOT_INHERITED = ("PYTHONPATH", "PYTHONHOME", "MALLOC_TRIM_THRESHOLD_", "MKL_NUM_THREADS")


class Process:
    def __init__(self, model: Model, length: int, check: Callable[[], None]) -> None:
        """Returns once it answers. `length` is its longest sequence. `check` may raise."""
        self.model = model
        self.length = length
        port, key = _free_port(), secrets.token_hex(16)
        self.log = tempfile.TemporaryFile()  # noqa: SIM115
        self.shell = subprocess.Popen(
            ["/bin/sh", "-c", GUARD, "nightbench-vllm", *_arguments(model, port, length)],
            stdin=subprocess.PIPE,
            stdout=self.log,
            stderr=subprocess.STDOUT,
            env=_environment(model, key),
            start_new_session=True,
        )
        self.http = httpx.Client(
            base_url=f"http://127.0.0.1:{port}",
            headers={"Authorization": f"Bearer {key}"},
            limits=httpx.Limits(max_connections=None, max_keepalive_connections=0),
            timeout=None,  # A request may wait hours for its turn. A dead server hangs up.
            trust_env=False,  # No proxy stands between a worker and its child.
        )
        self.stop = weakref.finalize(self, _stop, self.shell)
        try:
            self._wait_until_ready(check)
        except BaseException:
            self.stop()
            raise

    @property
    def is_healthy(self) -> bool:
        with suppress(httpx.TransportError):
            return self.http.get("/health", timeout=60).is_success
        return False

    def last_error(self) -> str:
        """The first line of its log that names one, since the rest follow from that."""
        self.log.seek(0)
        lines = [line.decode(errors="replace").strip() for line in self.log if line.strip()]
        errors = [line for line in lines if "Error: " in line or "error: " in line]
        return quoted(next(iter(errors or lines[-1:]), "it printed nothing"))

    def _wait_until_ready(self, check: Callable[[], None]) -> None:
        deadline = time.monotonic() + SECONDS_TO_START
        while not self.is_healthy:
            check()
            if self.shell.poll() is not None or time.monotonic() > deadline:
                raise ModelError(
                    f"vLLM did not start for {self.model.spec.id} ({self.last_error()}). "
                    f"Adjust {installation.OPTIONS} on the workers, or set `engine: trie`."
                )
            time.sleep(0.5)


def _arguments(model: Model, port: int, length: int) -> list[str]:
    assert model.checkpoint
    assert model.checkpoint.weights
    found = installation.installed()
    if found != model.vllm:
        raise LastingModelError(
            f"The run was planned for {model.vllm}, but a worker has {found or 'none'}. "
            f"Set {installation.COMMAND} alike on all workers, or start a new run."
        )
    arguments = [
        *(str(installation.command()), "serve", str(model.checkpoint.weights.folder())),
        *("--host=127.0.0.1", f"--port={port}", f"--served-model-name={SERVED_NAME}"),
        *(f"--dtype={model.spec.dtype}", f"--max-model-len={length}"),
        "--generation-config=vllm",  # Not the checkpoint's penalties and top-k.
        "--enable-prefix-caching",
        "--disable-uvicorn-access-log",
    ]
    if model.device == "cuda":
        arguments.append(f"--tensor-parallel-size={torch.cuda.device_count()}")
    else:
        arguments.append("--enforce-eager")  # Its compiler takes minutes on a CPU.
    if model.spec.trust_remote_code:
        arguments.append("--trust-remote-code")
    return arguments + installation.options()


def _environment(model: Model, key: str) -> dict[str, str]:
    inherited = {name: value for name, value in os.environ.items() if name not in NOT_INHERITED}
    own = {"VLLM_API_KEY": key, "OMP_NUM_THREADS": str(torch.get_num_threads())}
    return (ON_A_CPU if model.device == "cpu" else {}) | inherited | ENVIRONMENT | own


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return int(server.getsockname()[1])


def _stop(shell: "subprocess.Popen[bytes]") -> None:
    """Waits, since the next engine needs its memory."""
    family = []
    with suppress(psutil.NoSuchProcess):
        family = psutil.Process(shell.pid).children(recursive=True)
    shell.communicate()
    psutil.wait_procs(family, timeout=SECONDS_TO_STOP)
