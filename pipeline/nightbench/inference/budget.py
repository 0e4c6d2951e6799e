"""What inference has used, and whether a budget allows more."""

from dataclasses import dataclass

from nightbench.inference.engine.requests import Request
from nightbench.suite import Budget, Prices

BYTES_PER_TOKEN = 4  # The usual rule of thumb, for estimates where the tokenizer is unknown.
EXHAUSTED = "The suite's budget ran out. Repeat the run id to go on."


@dataclass(frozen=True)
class Usage:
    tokens: float = 0
    money: float = 0
    seconds: float = 0

    @classmethod
    def priced(cls, read: float, written: float, prices: Prices | None) -> "Usage":
        money = (read * prices.input + written * prices.output) / 1e6 if prices else 0
        return cls(read + written, money)

    def __add__(self, other: "Usage") -> "Usage":
        sums = (mine + vars(other)[name] for name, mine in vars(self).items())
        return Usage(*sums)

    def exhausts(self, budget: Budget | None) -> bool:
        limits = budget.model_dump(exclude_none=True) if budget else {}
        return any(vars(self)[name] >= limit for name, limit in limits.items())


def most_tokens(request: Request) -> tuple[int, int]:
    """What a server will read, and the most that it can write."""
    estimate = len((request.prompt + request.continuation).encode()) // BYTES_PER_TOKEN + 1
    return len(request.tokens) or estimate, request.max_tokens or 1
