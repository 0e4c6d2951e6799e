"""What a Dask worker does with a bundle of shards. It keeps one model loaded."""

import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import astuple, dataclass, field
from functools import partial
from typing import Any

from dask.system import CPU_COUNT
from distributed import get_worker

from nightbench.digests import code_digest
from nightbench.errors import ModelError, describe
from nightbench.inference.backends import plugins
from nightbench.inference.backends.outputs import clean
from nightbench.inference.backends.server import Server, ServerState
from nightbench.inference.budget import Usage
from nightbench.inference.cluster.recorder import Done, Provenance, Recorder
from nightbench.inference.cluster.sharding import Bundle
from nightbench.inference.cluster.timing import measure, probe_path
from nightbench.inference.engine.requests import Answered, Request, in_order
from nightbench.inference.models.files import changed
from nightbench.inference.models.model import Model
from nightbench.inference.responses import read_files
from nightbench.interpreter import collect_seldom
from nightbench.store import Store, UnavailableError
from nightbench.suite.suite import Budget

Stream = Callable[[Sequence[Request]], Iterator[Answered]]


@dataclass(frozen=True)
class Job:
    store: Store
    model: Model
    budget: Budget | None
    neighbours: Mapping[str, int]  # The number of workers on each host.
    topic: str  # Of the Dask events by which the dispatcher hears of progress.
    server_state: ServerState | None = None  # From the model's last bundle.
    cache_files: frozenset[str] = frozenset()  # Of a served model, when the bundle was submitted.
    code: str = field(default_factory=code_digest)


@dataclass(frozen=True)
class Report:
    """What the dispatcher hears when a bundle ends."""

    done: Done
    fatal: str | None = None  # Why the model cannot go on.
    server_state: ServerState | None = None
    lasting: bool = False  # Whether a later try would stop the same way.


_lock = threading.Lock()
_loaded: dict[str, Any] = {}


def run_bundle(job: Job, bundle: Bundle, before: Usage) -> Report | None:
    """None if a worker died on it. `before` is what the stage had used when it was submitted."""
    collect_seldom()
    if job.code != code_digest():
        raise ModelError("A worker has another nightbench. Install the same one everywhere.")
    if job.store.exists(bundle.started):
        return None
    worker = get_worker()
    recorder = Recorder(
        job.store,
        bundle,
        tell=lambda done: worker.log_event(job.topic, [bundle.name, *astuple(done)]),
        answered=_answered_meanwhile(job, bundle),
    )
    if not recorder.requests:
        return Report(recorder.done)
    try:
        if job.model.spec.backend == "openai":
            return _ask_server(job, bundle, recorder, before)
        if job.model.served:
            _ask_plugin(job, bundle, recorder)
        else:
            _compute(job, bundle, recorder)
    except UnavailableError:
        raise
    # These are returned, since Dask would write what is raised into the worker's log.
    except ModelError as error:
        return Report(recorder.done, str(error), lasting=error.lasting)
    except Exception as error:
        cause = clean(describe(error))
        return Report(recorder.done, f"Inference failed ({cause}). Repeat the run id.")
    return Report(recorder.done)


def _answered_meanwhile(job: Job, bundle: Bundle) -> set[str]:
    """Another run may have paid for the same calls while this bundle stood in the queue."""
    if not job.model.served:
        return set()
    new_files = bundle.cache_files(job.store) - job.cache_files
    return set(read_files(job.store, new_files, ["key"])["key"])


def _answers(
    job: Job, bundle: Bundle, stream: Stream, requests: Sequence[Request]
) -> Iterator[Answered]:
    job.store.write(bundle.started, b"")  # Only now, as a death while loading is not its fault.
    if player := bundle.shards[0].player:
        episodes = player(job.model, lambda turns: in_order(turns, stream(turns)), requests)
        yield from zip(requests, episodes, strict=True)
    else:
        yield from stream(requests)


def warm_up() -> None:
    """Does the slow imports while the earlier stages are still running."""
    collect_seldom()
    import transformers.generation.utils  # noqa: F401

    import nightbench.inference.engine.runner  # noqa: F401


def _is_cancelled() -> bool:
    """Dask lets a running task go on when its client has gone."""
    worker = get_worker()
    task = worker.state.tasks.get(worker.get_current_task())
    return task is None or task.state == "cancelled"


def _stop_if_cancelled(*_: object) -> None:
    if _is_cancelled():
        raise ModelError("The run was cancelled.")


def _ask_server(job: Job, bundle: Bundle, recorder: Recorder, before: Usage) -> Report:
    with closing(Server(job.model.spec, job.budget, before, job.server_state)) as server:
        stream = partial(server.stream, cancelled=_is_cancelled)
        recorder.record(
            _answers(job, bundle, stream, recorder.requests),
            used=lambda: server.used,
            provenance=lambda: Provenance("server", "; ".join(server.adaptations) or None),
        )
    lasting = bool(server.fatal) and not server.state.stop_is_transient
    return Report(recorder.done, server.fatal, server.state, lasting)


def _ask_plugin(job: Job, bundle: Bundle, recorder: Recorder) -> None:
    spec = job.model.spec
    used = Usage()

    def stream(requests: Sequence[Request]) -> Iterator[Answered]:
        nonlocal used
        responses = plugins.complete(spec, requests)
        for response in responses:
            used += Usage.priced(response.read, response.written, spec.prices)
        return zip(requests, responses, strict=True)

    answers = _answers(job, bundle, stream, recorder.requests)
    recorder.record(answers, lambda: used, lambda: Provenance("server"))


def run_probe(job: Job) -> None:
    assert job.model.window
    with _engine(job) as (engine, check):
        probe = measure(engine.own() if job.model.vllm else engine, job.model.window)
        check()
    job.store.write(probe_path(job.model), probe.model_dump_json().encode())


def _compute(job: Job, bundle: Bundle, recorder: Recorder) -> None:
    from nightbench.inference.cluster import memory

    with _engine(job) as (engine, check):
        if job.model.vllm and not bundle.shards[0].writes:
            engine.prepare_to_score()
        before = engine.tokens_computed
        with memory.watch(job.model.device) as peak:
            recorder.record(
                _answers(job, bundle, engine.stream, recorder.requests),
                used=lambda: Usage(engine.tokens_computed - before),
                # vLLM takes all the memory that there is, which says nothing of the model.
                provenance=lambda: Provenance(
                    engine.name, engine.note, None if engine.name == "vllm" else peak()
                ),
                check=check,
            )


@contextmanager
def _engine(job: Job) -> Iterator[tuple[Any, Callable[[], None]]]:
    """The job's model, loaded and for this thread alone, and a check that it is still the same."""
    import torch

    from nightbench.inference.cluster import memory
    from nightbench.inference.models.loading import load_engine
    from nightbench.inference.vllm.turns import TakingTurns

    model = job.model
    checkpoint = model.checkpoint
    assert checkpoint

    def check() -> None:
        # Weights are mapped from their file, so overwriting it changes a model that is running.
        if checkpoint.stamp() != stamp:
            raise changed(model.spec.id)

    with _lock:
        # Dask starts every worker with one thread.
        torch.set_num_threads(max(1, CPU_COUNT // job.neighbours.get(get_worker().ip, 1)))
        stamp = checkpoint.stamp()
        identity = f"{model.fingerprint} {stamp}"
        if identity not in _loaded:
            _unload()
            _loaded[identity] = (TakingTurns if model.vllm else load_engine)(
                model, _stop_if_cancelled
            )
            memory.release()
            memory.reuse_freed_memory()
        try:
            yield _loaded[identity], check
        finally:
            if _is_cancelled():
                _unload()


def _unload() -> None:
    from nightbench.inference.cluster import memory

    _loaded.clear()
    memory.release()
