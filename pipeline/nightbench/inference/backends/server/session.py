"""What follows from each call's outcome: a response, another call, or the end of the model."""

import random
import time
from dataclasses import replace

from nightbench.inference.backends.server import prompt_checks
from nightbench.inference.backends.server.bodies import users_max_tokens
from nightbench.inference.backends.server.client import Body, Client
from nightbench.inference.backends.server.conversion import scored_response, written_response
from nightbench.inference.backends.server.errors import LONGEST_RETRY_SECONDS, Kind, ServerError
from nightbench.inference.backends.server.negotiation import NEGOTIABLE, Negotiator
from nightbench.inference.backends.server.replies import Counts, Reply, read_counts, read_reply
from nightbench.inference.backends.server.state import ServerState
from nightbench.inference.backends.server.tasks import Call, Task
from nightbench.inference.budget import Usage, estimate_tokens, most_tokens, timeout_seconds
from nightbench.inference.engine.requests import Response

MOST_FAILURES_IN_A_ROW = 20
MOST_TIMEOUTS = 2  # Of one request. Each may be billed in full, and may take an hour.
FIRST_DELAY_SECONDS, LONGEST_DELAY_SECONDS = 0.5, 8
WORTH_ASKING_AGAIN = 1.1  # Times the room that a reply was cut off at.


class Session:
    """Used from one thread only. A task that it leaves without a response is to be sent again."""

    def __init__(self, client: Client, state: ServerState) -> None:
        self.client = client
        self.spec = client.spec
        self.state = state
        self.negotiator = Negotiator(self.spec, state)
        self.used = Usage()
        self.fatal: str | None = None  # Why asking for more would be pointless.
        self.suspected: str | None = None  # The same, unless a call in flight is answered.

    def settle(self, call: Call, outcome: Body | ServerError) -> None:
        reply = outcome if isinstance(outcome, ServerError) else self._read_and_bill(call, outcome)
        if isinstance(reply, Reply):
            self._take_reply(call, reply)
        elif reply.kind is Kind.BLOCKED:
            self._take_reply(call, Reply(finish_reason="content_filter"))
        elif reply.kind is Kind.CUT_OFF:
            self._bill(call.task, most_tokens(call.task.request)[0], call.max_tokens)
            self._take_reply(call, Reply(finish_reason="length"))
        else:
            self._take_error(call, reply)

    def _read_and_bill(self, call: Call, body: Body) -> Reply | ServerError:
        reply = read_reply(body, call.body)
        if isinstance(reply, ServerError):
            counts = read_counts(body)
            self._bill(call.task, counts.read or 0, counts.written or 0)
            return reply
        read = reply.counts.read or most_tokens(call.task.request)[0]
        if reply.counts.written:
            written = reply.counts.written
        elif reply.finish_reason == "length" or not call.task.request.max_tokens:
            written = call.max_tokens
        else:
            written = estimate_tokens((reply.reasoning or "") + reply.text)
        self._bill(call.task, read, written)
        if call.task.request.max_tokens:
            self.state.longest_reply = max(written, self.state.longest_reply or 0)
        return reply

    def _bill(self, task: Task, read: int, written: int) -> None:
        task.read += read
        task.written += written
        self.used += Usage.priced(read, written, self.spec.prices)

    def _take_reply(self, call: Call, reply: Reply) -> None:
        task = call.task
        state = self.state
        self.negotiator.end_trial(task, accepted=True)
        if not task.request.max_tokens:
            response = scored_response(task.request, reply)
        elif reply.from_ollama and "prompt" in call.body and (error := self._check_wrapping()):
            response = error
        else:
            state.has_written = True
            response = written_response(call, reply, state)
        if isinstance(response, ServerError):
            self._fail(task, response)
            return
        if not task.request.max_tokens:
            state.gives_logprobs = True
        cut_off = reply.finish_reason == response.finish_reason == "length"
        if cut_off and call.max_tokens == state.adaptations.affordable:
            self._fail(task, ServerError(Kind.CREDIT, "the credit left did not cover the reply"))
            return
        state.count_answer()
        if reply.batched:
            timeout = timeout_seconds(self.spec, call.max_tokens)
            state.concurrency.note_reply((time.monotonic() - call.made_at) / timeout)
        self.suspected = None
        task.error = None
        self._recount(task, reply.counts, cut_off)
        if cut_off and self._can_have_more_room(call):
            task.needs_full_room = True
        else:
            truncated = prompt_checks.was_truncated(call.body, reply)
            task.response = replace(response, truncated=truncated)

    def _check_wrapping(self) -> ServerError | None:
        if self.state.wraps_completions is None:
            self.state.wraps_completions = prompt_checks.wraps_completions(self.client)
        if self.state.wraps_completions is None:
            return ServerError(Kind.TRANSIENT, "Ollama failed the check for a chat template")
        if self.state.wraps_completions:
            return ServerError(Kind.WRAPPED, prompt_checks.WRAPPED)
        return None

    def _recount(self, task: Task, counts: Counts, cut_off: bool) -> None:
        """Replaces the estimate of the prompt by the reply's count, where that matters."""
        window = self.state.adaptations.window
        prompts = self.state.prompts
        if not (window and counts.read and counts.read < window) or task.recounted:
            return
        if cut_off or counts.read > prompts.tokens(task.request):
            prompts.correct(task.request, counts.read)
            task.prompt_tokens = counts.read
            task.recounted = True

    def _can_have_more_room(self, call: Call) -> bool:
        if not call.task.request.max_tokens or users_max_tokens(self.spec):
            return False
        return call.rationed or call.task.room(self.state) > call.max_tokens * WORTH_ASKING_AGAIN

    def _take_error(self, call: Call, error: ServerError) -> None:
        task = call.task
        if error.is_transient:
            self.state.concurrency.note_overload(call.in_flight)
        if error.kind is Kind.TIMEOUT:
            self.used += call.most_usage(self.spec.prices)  # The model may well have written it.
            task.timeouts += 1
        if error.kind in NEGOTIABLE and self.negotiator.adapt(call, error):
            return
        if self._may_retry(task, error):
            backoff = min(FIRST_DELAY_SECONDS * 2 ** min(task.retries, 10), LONGEST_DELAY_SECONDS)
            task.delay = error.retry_seconds or backoff * random.uniform(0.75, 1)
            task.retries += 1
            task.error = error.explain(self.spec.base_url)
        else:
            self._fail(task, error)

    def _may_retry(self, task: Task, error: ServerError) -> bool:
        return (
            error.is_transient
            and task.retries < self.spec.retries
            and task.timeouts < MOST_TIMEOUTS
            and (error.retry_seconds or 0) <= LONGEST_RETRY_SECONDS
        )

    def _fail(self, task: Task, error: ServerError) -> None:
        state = self.state
        kind = error.kind
        self.negotiator.end_trial(task, accepted=False)
        message = error.explain(self.spec.base_url)
        task.response = Response(error=message, transient=error.is_transient)
        if kind is Kind.NO_LOGPROBS and not state.gives_logprobs:
            state.gives_logprobs = False
            return
        if kind is Kind.SIZE:
            return  # Overlong prompts sort together, and say nothing about the others.
        state.count_failure(error.signature)
        if not self.fatal:
            state.stop_is_transient = error.is_transient
        if kind in (Kind.QUOTA, Kind.KEY, Kind.UNREACHABLE, Kind.WRAPPED):
            if not self.fatal:
                self.fatal = message
        elif kind is Kind.DENIED and not state.answered:
            self.suspected = message
        elif state.failures_in_a_row >= MOST_FAILURES_IN_A_ROW:
            self.suspected = f"{MOST_FAILURES_IN_A_ROW} requests in a row failed alike. {message}"
