"""What a package needs to add metrics and backends. docs/guides/extending.md describes it."""

from nightbench.inference.engine.requests import Request, Response
from nightbench.metrics.families import Family
from nightbench.metrics.metric import Metric, per_row

__all__ = ["Family", "Metric", "Request", "Response", "per_row"]
