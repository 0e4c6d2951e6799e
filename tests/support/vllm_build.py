"""vLLM's CPU build, which `make test-full` installs."""

import os
import sys
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

MODEL = "HuggingFaceTB/SmolLM2-135M"
COMMAND = Path(sys.prefix, "vllm", "bin", "vllm")
SETTINGS = {"NIGHTBENCH_VLLM": str(COMMAND), "VLLM_CPU_KVCACHE_SPACE": "1"}

needs_vllm = pytest.mark.skipif(not COMMAND.exists(), reason="needs `make .venv/vllm/installed`")


def servers_under(pid=None):
    """Each `vllm serve` among that process's descendants, without the shell around it."""
    found = []
    for each in psutil.Process(pid or os.getpid()).children(recursive=True):
        with suppress(psutil.Error):
            if each.cmdline()[2:3] == ["serve"]:
                found.append(each)
    return found


def are_gone(processes):
    for each in processes:
        with suppress(psutil.NoSuchProcess):
            if each.status() != psutil.STATUS_ZOMBIE:
                return False
    return True
