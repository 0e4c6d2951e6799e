"""Our engine beside vLLM's CPU build, on the same token ids, model, dtype and cores."""

import argparse
import json
import os
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from against_peer import MODEL, SUBJECTS, WINDOW
from commands import measure
from measuring import markdown
from shapes import UNEVEN, shaped

from nightbench.inference.responses import as_requests
from nightbench.inference.vllm.process import ENVIRONMENT, ON_A_CPU
from nightbench.run.state import Run
from nightbench.store import open_store

HERE = Path(__file__).parent
SCENARIOS = {
    "mmlu": {"scenario": "mmlu", "subsets": SUBJECTS, "method": "letters", "limit": 120},
    "truthfulqa": {"scenario": "truthfulqa_mc", "limit": 12},
    "gsm8k": {"scenario": "gsm8k", "limit": 32, "max_tokens": 96, "stop": []},
}
SHAPES = {
    "sampled": shaped(32, prefix=0, question=30, new_tokens=[512], temperature=1),
    "uneven": shaped(48, prefix=0, question=30, new_tokens=UNEVEN, temperature=1),
}
TARGETS = {"mmlu": 3, "truthfulqa": 15, "gsm8k": 1.75, "sampled": 1.5, "uneven": 1}
FIELDS = ("scored", "max_tokens", "temperature", "seed")


def planned_requests(name, folder):
    suite = {
        "device": "cpu",
        "categories": "accuracy",
        "models": [{"id": MODEL, "window": WINDOW}],
        "scenarios": [SCENARIOS[name]],
    }
    (folder / "suite.yaml").write_text(json.dumps(suite))
    command = [sys.executable, "-m", "nightbench", "plan", folder / "suite.yaml"]
    measure([*command, "--store", folder / "store", "--run-id", name], folder / "log")
    run = Run.open(open_store(str(folder / "store")), name)
    (table,) = run.result("materialize").requests.values()
    return [replace(each, stop=()) for each in as_requests(run.store.read_frame(table))]


def as_json(request):
    return {"tokens": request.tokens.tolist()} | {key: getattr(request, key) for key in FIELDS}


def agreement(requests, theirs, ours):
    pairs = list(zip(theirs["answers"], ours["answers"], strict=True))
    if not requests[0].max_tokens:
        return f"{max(abs(a - b) for a, b in pairs):.1e}"
    if requests[0].temperature:  # Each draws in its own way.
        return f"{sum(len(a) == len(b) for a, b in pairs)} of {len(pairs)} lengths"
    return f"{sum(a == b for a, b in pairs)} of {len(pairs)} texts"


def side(python, script, folder, *options, **settings):
    command = [python, HERE / script, MODEL, folder / "works.json", folder / "out.json", *options]
    peak = measure(command, folder / "log", env=os.environ | settings).peak_bytes
    return json.loads((folder / "out.json").read_text()), peak


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer", required=True, help="the Python that has vLLM")
    parser.add_argument("--compile", action="store_true", help="turn vLLM's compiler on")
    parser.add_argument("only", nargs="*", help="names of workloads; default: all")
    options = parser.parse_args()
    names = [name for name in TARGETS if name in (options.only or TARGETS)]
    if not names:
        return
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        works = {name: SHAPES.get(name) or planned_requests(name, folder) for name in names}
        rows = {name: list(map(as_json, requests)) for name, requests in works.items()}
        (folder / "works.json").write_text(json.dumps(rows))
        ours, our_peak = side(sys.executable, "own_engine.py", folder)
        # The least cache that holds the longest row's work, so that its memory is not overstated.
        settings = ON_A_CPU | ENVIRONMENT | {"VLLM_CPU_KVCACHE_SPACE": "1"}
        settings["OMP_NUM_THREADS"] = str(os.cpu_count())
        flags = ["--compile"] if options.compile else []
        theirs, their_peak = side(options.peer, "peer_vllm.py", folder, *flags, **settings)
    table = [
        {
            "Work": name,
            "vLLM, s": f"{theirs[name]['seconds']:.1f}",
            "Ours, s": f"{ours[name]['seconds']:.1f}",
            "Ratio": f"**{theirs[name]['seconds'] / ours[name]['seconds']:.2f}**",
            "Target": TARGETS[name],
            "Agreement": agreement(works[name], theirs[name], ours[name]),
        }
        for name in names
    ]
    print(markdown(table))
    print(f"\nPeak memory: vLLM {their_peak / 1e9:.2f} GB, ours {our_peak / 1e9:.2f} GB.")


if __name__ == "__main__":
    main()
