"""lm-evaluation-harness's own command, with a stopwatch on its requests. Runs in its own venv.

peer.py run OUT ARGUMENTS...   runs the command; OUT gets its requests, answers and times
peer.py tune MODEL SAMPLE      prints the quickest batch size for the requests in SAMPLE
"""

import json
import sys
import time
from pathlib import Path

from lm_eval.__main__ import cli_evaluate
from lm_eval.api.instance import Instance
from lm_eval.models.huggingface import HFLM

KINDS = ("loglikelihood", "loglikelihood_rolling", "generate_until")


def run(out, *arguments):
    record = {"seconds": 0.0, "tokens": 0, "answers": []}

    def count(_, inputs):
        record["tokens"] += inputs[0].numel()

    def timed(method):
        def call(self, requests, **options):
            hook = self.model.get_input_embeddings().register_forward_pre_hook(count)
            started = time.perf_counter()
            answers = method(self, requests, **options)
            record["seconds"] += time.perf_counter() - started
            hook.remove()
            record["answers"] += zip([each.args for each in requests], answers, strict=True)
            return answers

        return call

    for kind in KINDS:
        setattr(HFLM, kind, timed(getattr(HFLM, kind)))
    sys.argv = ["lm_eval", *arguments]
    cli_evaluate()
    Path(out).write_text(json.dumps(record))


def tune(model, sample):
    peer, choices = HFLM(model, dtype="float32", device="cpu"), {}
    peer.loglikelihood([Instance("loglikelihood", {}, ("Warm", " up"), 0)])
    for name, work in json.loads(Path(sample).read_text()).items():
        requests = [Instance(work["kind"], {}, tuple(each), 0) for each in work["requests"]]
        peer._max_length, choices[name] = work["window"], {}
        for size in work["sizes"]:
            peer.batch_size_per_gpu, started = size, time.perf_counter()
            getattr(peer, work["kind"])(requests, disable_tqdm=True)
            choices[name][size] = time.perf_counter() - started
    print(json.dumps(choices))


if __name__ == "__main__":
    {"run": run, "tune": tune}[sys.argv[1]](*sys.argv[2:])
