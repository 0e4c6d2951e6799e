"""How many calls to keep in flight, where the suite does not say."""

from dataclasses import dataclass

from nightbench.suite.models import USUAL_CONCURRENCY

MOST_CONCURRENCY = 256
GROWTH = 3  # For each reply, so that a round of replies makes it four times as many.
# Of its timeout. Four times as many may then wait four times as long, and still be in time.
PROMPT_SHARE, SLOW_SHARE = 1 / 8, 1 / 2


@dataclass
class Concurrency:
    """Only for a server that batches. An API would answer with its rate limit, and others queue."""

    limit: int = USUAL_CONCURRENCY
    ceiling: int = MOST_CONCURRENCY

    def note_reply(self, share_of_timeout: float) -> None:
        if share_of_timeout < PROMPT_SHARE:
            self.limit = min(self.limit + GROWTH, self.ceiling)
        elif share_of_timeout > SLOW_SHARE:
            self.limit = max(self.limit - 1, USUAL_CONCURRENCY)

    def note_overload(self, in_flight: int) -> None:
        """`in_flight` is how many there were when the call that failed was made."""
        self.ceiling = max(min(self.ceiling, in_flight // 2), USUAL_CONCURRENCY)
        self.limit = min(self.limit, self.ceiling)
