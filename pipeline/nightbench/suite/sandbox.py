"""The keys under `sandbox`."""

from typing import Annotated

from pydantic import (
    Field,
)

from nightbench.suite.section import Section


class Sandbox(Section):
    """Limits on each run of a program that a model wrote."""

    seconds: Annotated[int, Field(ge=1, le=600)] = 3
    """Processor time, as in HumanEval. By the clock it may take five times that."""
    memory_mb: Annotated[int, Field(ge=64)] = 1024
    """Memory, of each process and of all together."""
    processes: Annotated[int, Field(ge=8, le=4096)] = 64
    """Processes and threads."""
    output_kb: Annotated[int, Field(ge=1, le=65536)] = 1024
    """What it prints."""
