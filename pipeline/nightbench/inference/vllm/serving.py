"""Keeping hundreds of requests in flight on a worker's vLLM, and starting it again if it dies."""

import threading
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from queue import Empty, SimpleQueue

from nightbench.errors import ModelError
from nightbench.inference.engine.decoding import Vocabulary
from nightbench.inference.engine.requests import Answered, Request, Response, pack
from nightbench.inference.engine.shared_clock import SharedClock
from nightbench.inference.models.model import Model
from nightbench.inference.vllm.calls import InterruptedCallError, answer
from nightbench.inference.vllm.process import Process
from nightbench.redaction import quoted

IN_FLIGHT = 512
MOST_FRUITLESS_TRIES = 3
# A model's whole window may not fit in memory, so the server is started for what is asked of it.
SHORTEST_LENGTH = 8192


class Serving:
    def __init__(self, model: Model, vocabulary: Vocabulary, check: Callable[[], None]) -> None:
        """`check` is called every second, and raises to end the work."""
        self.model = model
        self.vocabulary = vocabulary
        self.check = check
        self.process: Process | None = None
        self.tokens_computed = 0

    def stop(self) -> None:
        if self.process:
            self.process.stop()
        self.process = None

    def stream(self, requests: Sequence[Request]) -> Iterator[Answered]:
        # Sorted, so that prompts meet in its prefix cache.
        left = dict.fromkeys(sorted(requests, key=lambda each: pack(each.tokens)))
        fruitless = 0
        while left:
            before = len(left)
            process = self._running(max(len(each.tokens) + each.max_tokens for each in left))
            failure = yield from self._try(process, left)
            fruitless = fruitless + 1 if len(left) == before else 0
            if fruitless == MOST_FRUITLESS_TRIES:
                cause = quoted(failure) if process.is_healthy else process.last_error()
                raise ModelError(
                    f"vLLM failed {fruitless} times without an answer ({cause}). "
                    "Repeat the run id, or set `engine: trie`."
                )

    def _running(self, length: int) -> Process:
        if not (self.process and self.process.length >= length and self.process.is_healthy):
            self.stop()
            assert self.model.window
            roomy = max(SHORTEST_LENGTH, 1 << length.bit_length())
            self.process = Process(self.model, min(roomy, self.model.window + 1), self.check)
        return self.process

    def _try(self, process: Process, left: dict[Request, None]) -> Generator[Answered, None, str]:
        """Takes what is answered out of `left`, and returns why the rest was not."""
        abandoned = threading.Event()
        ended = SimpleQueue[Future[Answered]]()
        clock, lock = SharedClock(), threading.Lock()

        def ask(request: Request) -> Answered:
            with lock:
                clock.start(request)
            try:
                response = answer(process.http, request, self.vocabulary, abandoned)
            finally:
                with lock:
                    seconds = clock.stop(request)
            return request, replace(response, seconds=seconds)

        failure = ""
        pool = ThreadPoolExecutor(IN_FLIGHT)
        try:
            for request in left:
                pool.submit(ask, request).add_done_callback(ended.put)
            for _ in range(len(left)):
                try:
                    request, response = self._next(ended).result()
                except InterruptedCallError as error:
                    failure = str(error)
                    continue
                del left[request]
                self._count(request, response)
                yield request, response
        finally:
            abandoned.set()
            pool.shutdown(wait=False, cancel_futures=True)
        return failure

    def _next(self, ended: SimpleQueue[Future[Answered]]) -> Future[Answered]:
        while True:
            self.check()
            try:
                return ended.get(timeout=1)
            except Empty:
                continue

    def _count(self, request: Request, response: Response) -> None:
        """As if nothing were shared, since what vLLM's cache saved is not known."""
        written = (response.length or 0) if request.max_tokens else 0
        self.tokens_computed += len(request.tokens) + written - 1
