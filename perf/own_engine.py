"""Our engine on the same file of requests as peer_vllm.py, set up as a worker sets it up.

own_engine.py MODEL WORKS OUT
"""

import json
import sys
import time
from pathlib import Path

import numpy as np
import transformers

from nightbench.inference.cluster import memory
from nightbench.inference.engine.decoding import Vocabulary
from nightbench.inference.engine.linear import pack_for_cpu
from nightbench.inference.engine.requests import Request
from nightbench.inference.engine.runner import Engine


def load(name):
    """It has no end token, and writes its tokens' numbers."""
    model = transformers.AutoModelForCausalLM.from_pretrained(name, dtype="float32")
    engine = Engine(model, Vocabulary(lambda tokens: "".join(f"{each} " for each in tokens), ()))
    pack_for_cpu(model)
    memory.release()
    memory.reuse_freed_memory()
    return engine


def main(model, works, out):
    engine = load(model)
    engine.complete([Request(np.full(40, 5), max_tokens=4, temperature=1) for _ in range(4)])
    results = {}
    for name, rows in json.loads(Path(works).read_text()).items():
        requests = [Request(**row | {"tokens": np.array(row["tokens"])}) for row in rows]
        started = time.perf_counter()
        responses = engine.complete(requests)
        seconds = time.perf_counter() - started
        answers = [
            list(map(int, each.text.split())) if each.text else each.logprob for each in responses
        ]
        results[name] = {"seconds": seconds, "answers": answers}
    Path(out).write_text(json.dumps(results))


if __name__ == "__main__":
    main(*sys.argv[1:])
