"""What a Dask worker does with a shard. It keeps one model loaded."""

import gc
import resource
import sys
import threading
import time
from collections.abc import Mapping
from typing import Any

import polars as pl
from dask.system import CPU_COUNT
from distributed import get_worker

from nightbench.errors import ModelError, describe
from nightbench.inference.checkpoints import changed
from nightbench.inference.models import Model
from nightbench.inference.responses import RESPONSE, as_requests
from nightbench.inference.sharding import Shard
from nightbench.store import Store

_lock = threading.Lock()
_loaded: dict[str, Any] = {}


def run_shard(store: Store, model: Model, shard: Shard, neighbours: Mapping[str, int]) -> int:
    """Returns the tokens computed. `neighbours` counts the workers on each host."""
    if store.exists(shard.responses):
        return 0
    frame = store.read_frame(shard.requests)
    try:
        with _lock:
            _use_cores(max(1, CPU_COUNT // neighbours.get(get_worker().ip, 1)))
            rows, tokens = _complete(model, frame)
    except ModelError:
        raise
    except Exception as error:
        raise ModelError(
            f"Inference failed ({describe(error)[:400]}). Run it again; if that fails too, "
            "try `engine: plain`."
        ) from error
    responses = pl.DataFrame(rows, RESPONSE).with_columns(key=frame["key"])
    failed = pl.col("error").is_not_null()
    # Failures stay out of the cache, so that they are tried again.
    for path, part in ((shard.failures, failed), (shard.responses, ~failed)):
        if len(chosen := responses.filter(part)):
            store.write_frame(path, chosen)
    return tokens


def _complete(model: Model, frame: pl.DataFrame) -> tuple[list[dict[str, Any]], int]:
    stamp = model.checkpoint.stamp()
    engine = _engine(model, f"{model.fingerprint} {stamp}")
    before, started = engine.tokens_computed, time.perf_counter()
    responses = engine.complete(as_requests(frame))
    tokens = engine.tokens_computed - before
    # Weights are mapped from their file, so overwriting it changes a model that is running.
    if model.checkpoint.stamp() != stamp:
        raise changed(model.checkpoint.location)
    how = {
        "engine": engine.name,
        "engine_note": engine.note,
        "seconds": (time.perf_counter() - started) / len(frame),
        "tokens_computed": tokens / len(frame),
        "peak_memory_bytes": _peak_memory(),
    }
    return [vars(response) | how for response in responses], tokens


def _engine(model: Model, identity: str) -> Any:
    from nightbench.inference.loading import load_engine

    if identity not in _loaded:
        _loaded.clear()
        gc.collect()
        _loaded[identity] = load_engine(model)
    return _loaded[identity]


def _use_cores(count: int) -> None:
    import torch

    torch.set_num_threads(count)  # Dask starts every worker with one.


def _peak_memory() -> int:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak if sys.platform == "darwin" else peak * 1024
