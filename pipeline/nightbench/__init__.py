"""Nightly language-model benchmarks. The public surface is listed in docs/reference/commands.md."""

import os

__version__ = "0.1.0"

# These libraries read their switches on import, in this process and in those it starts.
os.environ.setdefault("GX_ANALYTICS_ENABLED", "false")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
