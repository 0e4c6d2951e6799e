"""A request on its way to a response, which may take several calls."""

import time
from dataclasses import dataclass, field, replace

from nightbench.inference.backends.server.client import Body
from nightbench.inference.backends.server.state import ServerState
from nightbench.inference.budget import Usage, most_tokens
from nightbench.inference.engine.requests import Request, Response
from nightbench.suite.models import Prices

# An estimate may be far too high. Asking for this much of a window either fits, or is refused
# with the true count.
SMALLEST_SHARE_OF_WINDOW = 1 / 8


@dataclass(eq=False)
class Task:
    request: Request
    response: Response | None = None
    error: str | None = None  # Of its last call, in case there is no other.
    prompt_tokens: int | None = None  # The server's count, or a guess that its refusals raised.
    recounted: bool = False  # Whether a reply's count has been used to give it more room.
    needs_full_room: bool = False  # Its share of the budget was too little.
    uncapped: bool = False  # The server refused a cap as low as `answer_tokens`.
    delay: float = 0.0  # Seconds before its next call.
    retries: int = 0
    timeouts: int = 0
    refusals: int = 0
    read: int = 0  # Billed, over all its calls.
    written: int = 0

    def room(self, state: ServerState) -> int:
        """The `max_tokens` to send: what the request wants, within the server's limits."""
        request = self.request
        adaptations = state.adaptations
        room = request.max_tokens or 1  # To some servers, 0 means no limit.
        if request.answer_tokens and not (state.reasons or self.uncapped):
            room = min(room, request.answer_tokens)
        if limit := adaptations.most_output(most_tokens(request)[0]):
            room = min(room, limit)
        if window := adaptations.window:
            counted = self.prompt_tokens or len(request.tokens)
            # One less, since SGLang refuses a sum that equals its window.
            left = window - (counted or state.prompts.tokens(request)) - 1
            least = 1 if counted else int(window * SMALLEST_SHARE_OF_WINDOW)
            room = min(room, max(left, least))
        return room

    def result(self, reason_unanswered: str) -> Response:
        # It has an `error` only while it waits to be sent again.
        unanswered = Response(error=self.error or reason_unanswered, transient=bool(self.error))
        response = self.response or unanswered
        return replace(response, read=self.read, written=self.written)


@dataclass(frozen=True)
class Call:
    task: Task
    body: Body
    max_tokens: int
    rationed: bool  # Whether the budget made that less than the task's room.
    in_flight: int  # With itself, when it was made.
    made_at: float = field(default_factory=time.monotonic)

    def most_usage(self, prices: Prices | None) -> Usage:
        return Usage.priced(most_tokens(self.task.request)[0], self.max_tokens, prices)
