"""Finding vLLM. It has an environment of its own, since its pins of torch clash with ours."""

import os
import shlex
import shutil
from importlib.metadata import distributions
from pathlib import Path

COMMAND, OPTIONS = "NIGHTBENCH_VLLM", "NIGHTBENCH_VLLM_OPTIONS"


def command() -> str | None:
    return shutil.which(os.environ.get(COMMAND) or "vllm")


def options() -> list[str]:
    return shlex.split(os.environ.get(OPTIONS, ""))


def installed() -> str | None:
    """Its version, with the operator's options, which may change its replies too."""
    if not (found := command()):
        return None
    # `vllm --version` would import torch, which takes longer than the rest of planning.
    packages = Path(found).resolve().parent.parent.glob("lib/python*/*-packages")
    known = distributions(name="vllm", path=[str(folder) for folder in packages])
    version = next((each.version for each in known), "of an unknown version")
    return " ".join(["vllm", version, *options()])
