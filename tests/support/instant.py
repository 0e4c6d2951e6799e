"""A Dask worker's preload: an engine that answers at once, in the place of any local model."""

import os

from nightbench.inference.cluster import worker
from nightbench.inference.cluster.timing import Probe
from nightbench.inference.engine.requests import Response
from nightbench.inference.models import loading

POISON = "poison"


class Instant:
    name, note, tokens_computed = "instant", None, 0

    def stream(self, requests):
        for each in requests:
            if POISON in each.prompt:
                os._exit(1)
            yield each, Response(-1 - int(each.tokens[-1]) % 7, 1, False, "yes", "stop")


def dask_setup(_worker):
    loading.load_engine = lambda *_: Instant()
    probe = Probe(parameters=1, overhead_seconds=0, prompt_seconds={64: 1e-9}, token_seconds=0)
    worker.measure = lambda *_: probe
