"""Keeping a bundle's calls in flight, within the model's concurrency and the suite's budget."""

import math
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import replace

from nightbench.inference.backends.server.bodies import (
    body_for,
    users_max_tokens,
    uses_chat_endpoint,
)
from nightbench.inference.backends.server.client import Body, Client
from nightbench.inference.backends.server.concurrency import MOST_CONCURRENCY
from nightbench.inference.backends.server.errors import ServerError
from nightbench.inference.backends.server.negotiation import NEGOTIABLE
from nightbench.inference.backends.server.session import MOST_FAILURES_IN_A_ROW, Session
from nightbench.inference.backends.server.state import ServerState
from nightbench.inference.backends.server.tasks import Call, Task
from nightbench.inference.budget import EXHAUSTED, Usage, timeout_seconds
from nightbench.inference.engine.requests import Answered, Request, Response, in_order
from nightbench.inference.engine.shared_clock import SharedClock
from nightbench.redaction import without_secrets
from nightbench.suite.models import ModelSpec
from nightbench.suite.suite import Budget

NO_LOGPROBS = (
    "This method needs the log-probabilities of a given text, which {} does not return. "
    "Serve the model with a completions server that can echo them, such as vLLM, and give it a "
    "`tokenizer` or `chat: false`."
)
CANCELLED = "The run was cancelled."
# Under a tight budget, a reply gets at least this much room, and this many times the longest yet.
SMALLEST_RATION, TIMES_THE_LONGEST = 256, 4

Outcome = Body | ServerError | None


class Server:
    """Answers one bundle, in one batch or several. Its threads only make the calls."""

    def __init__(
        self,
        spec: ModelSpec,
        budget: Budget | None,
        before: Usage,
        state: ServerState | None = None,
    ) -> None:
        """`before` is what the stage had used, and `state` what its earlier bundles learned."""
        self.spec = spec
        self.budget = budget
        self.before = before
        self.state = state or ServerState()
        if uses_chat_endpoint(spec):
            self.state.gives_logprobs = False
        if spec.reasoning_tokens:
            self.state.reasons = True
        self.client = Client(spec)
        self.session = Session(self.client, self.state)
        self.started = time.monotonic()
        self.clock = SharedClock()
        self.waiting: deque[Task] = deque()
        self.running: dict[Future[Outcome], Call] = {}
        self.unsettled: list[tuple[Call, Body | ServerError]] = []

    @property
    def used(self) -> Usage:
        return self.session.used

    @property
    def fatal(self) -> str | None:
        """Why asking for more would be pointless."""
        return self.session.fatal or self.session.suspected

    @property
    def adaptations(self) -> list[str]:
        """Those that have held, in words."""
        trial = self.session.negotiator.trial
        return list((trial.before if trial else self.state.adaptations).sentences().values())

    @property
    def concurrency(self) -> int:
        return self.spec.concurrency or self.state.concurrency.limit

    def close(self) -> None:
        self.client.close()

    def complete(self, requests: Sequence[Request]) -> list[Response]:
        return in_order(requests, self.stream(requests))

    def stream(
        self, requests: Sequence[Request], cancelled: Callable[[], bool] = lambda: False
    ) -> Iterator[Answered]:
        """Each answer as it comes. Failures come last, since a later call may explain them."""
        unanswered = dict.fromkeys(Task(request) for request in requests)
        self.waiting = deque(unanswered)
        with ThreadPoolExecutor(self.spec.concurrency or MOST_CONCURRENCY) as pool:
            while True:
                if cancelled():
                    self.session.fatal = CANCELLED
                if self.session.fatal:
                    self.client.stopping.set()
                self._launch(pool)
                if not self.running:
                    break
                for task in self._collect():
                    seconds = self.clock.stop(task)
                    if task.response and not task.response.error:
                        del unanswered[task]
                        yield task.request, replace(self._result(task), seconds=seconds)
        # Only the budget or a fatal error leaves a change untried.
        if trial := self.session.negotiator.trial:
            self.session.negotiator.end_trial(trial.task, accepted=False)
        self.unsettled.clear()
        for task in unanswered:
            yield task.request, self._result(task)

    def _launch(self, pool: ThreadPoolExecutor) -> None:
        while self.waiting and self._is_unsupported(self.waiting[0]):
            self.waiting.popleft()
        while len(self.running) < self.concurrency and not self.fatal:
            # A call in flight counts at its most, until its real usage is known.
            reserved = (call.most_usage(self.spec.prices) for call in self.running.values())
            if self.budget and sum(reserved, self._spent()).exhausts(self.budget):
                return
            task = next(filter(self._is_ready, self.waiting), None)
            if task is None:
                return
            self.waiting.remove(task)
            self.clock.start(task)
            call = self._call(task)
            delay = task.delay
            task.delay = 0.0
            timeout = timeout_seconds(self.spec, call.max_tokens)
            self.session.negotiator.note_sent(task, delay + self.client.pacer.backlog_seconds)
            self.running[pool.submit(self.client.post_in_turn, call.body, timeout, delay)] = call

    def _is_ready(self, task: Task) -> bool:
        return not self._is_unsupported(task) and not self.session.negotiator.must_wait(task)

    def _is_unsupported(self, task: Task) -> bool:
        return not task.request.max_tokens and self.state.gives_logprobs is False

    def _call(self, task: Task) -> Call:
        room = task.room(self.state)
        if fixed := users_max_tokens(self.spec):
            max_tokens = room = fixed
        elif task.needs_full_room:
            max_tokens = room
        else:
            max_tokens = int(min(room, self._ration()))
        body = body_for(self.spec, task.request, self.state.adaptations, max_tokens)
        return Call(
            task, body, max_tokens, rationed=max_tokens < room, in_flight=len(self.running) + 1
        )

    def _ration(self) -> float:
        """A call's share of the budget, so that one large cap does not reserve all of it.

        A reply that is cut off there is asked for again with its full room.
        """
        longest = self.state.longest_reply
        if longest is None or self.concurrency == 1:
            return math.inf
        left = self._spent().output_tokens_left(self.budget, self.spec.prices)
        return max(left / self.concurrency, TIMES_THE_LONGEST * longest, SMALLEST_RATION)

    def _spent(self) -> Usage:
        return self.before + self.used + Usage(seconds=time.monotonic() - self.started)

    def _collect(self) -> Iterator[Task]:
        """Yields each task that now has its response."""
        for future in wait(self.running, timeout=1, return_when=FIRST_COMPLETED).done:
            call = self.running.pop(future)
            if (outcome := future.result()) is not None:
                self.unsettled.append((call, outcome))
        while ended := next(filter(self._can_settle, self.unsettled), None):
            self.unsettled.remove(ended)
            call, outcome = ended
            self.session.settle(call, outcome)
            if call.task.response is None:
                self.waiting.appendleft(call.task)
                continue
            if self.state.failures_in_a_row >= MOST_FAILURES_IN_A_ROW // 2:
                self._try_other_prompts()
            yield call.task

    def _can_settle(self, ended: tuple[Call, Body | ServerError]) -> bool:
        """A refusal waits for the change on trial, which may well be the one that it needs."""
        call, outcome = ended
        refused = isinstance(outcome, ServerError) and outcome.kind in NEGOTIABLE
        return not (refused and self.session.negotiator.must_wait(call.task))

    def _try_other_prompts(self) -> None:
        """Like prompts sort together, so a run of failures may be theirs and not the server's."""
        self.waiting.rotate(len(self.waiting) // 3)

    def _result(self, task: Task) -> Response:
        if self._is_unsupported(task):
            address = without_secrets(str(self.spec.base_url))
            where = "a chat endpoint" if uses_chat_endpoint(self.spec) else address
            task.response = Response(error=NO_LOGPROBS.format(where), unsupported=True)
        return task.result(self.fatal or EXHAUSTED)
