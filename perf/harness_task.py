"""One of lm-evaluation-harness's own few-shot tasks, on its own engine and on ours.

Usage: python perf/harness_task.py. Both sides run in this environment, with the extra `lm-eval`.
"""

import json
import os
import sys
import tempfile
from pathlib import Path

import polars as pl
from against_peer import BATCH_SIZES, MODEL, PEER_SCRIPT
from commands import measure
from measuring import markdown

sys.path.append(str(Path(__file__).parent.parent / "tests" / "support"))

from harness_tasks import local_task

TASK, SHOTS = "mmlu_management", 5


def main():
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        os.environ |= {"HF_DATASETS_CACHE": str(folder / "datasets"), "HF_DATASETS_OFFLINE": "1"}
        task = local_task(TASK, folder, num_fewshot=SHOTS)
        suite = {"device": "cpu", "categories": "accuracy", "models": [MODEL]}
        (folder / "suite.yaml").write_text(json.dumps(suite | {"scenarios": [{"lm_eval": task}]}))
        ours = [sys.executable, "-m", "nightbench", "run", folder / "suite.yaml"]
        our_command = measure([*ours, "--store", folder / "store"], folder / "log")
        seconds = pl.read_parquet(folder / "store/tables/models")["inference_seconds"].item()

        times = json.loads(BATCH_SIZES.read_text())["mmlu"]
        theirs = [sys.executable, PEER_SCRIPT, "run", folder / "peer.json", "--model=hf"]
        theirs += [f"--model_args=pretrained={MODEL},dtype=float32", "--device=cpu"]
        theirs += [f"--tasks={task}", f"--batch_size={min(times, key=times.get)}"]
        their_command = measure(theirs, folder / "log")
        their_seconds = json.loads((folder / "peer.json").read_text())["seconds"]
    row = {
        "Inference, s": f"{their_seconds:.0f} / {seconds:.1f}",
        "Ratio": f"{their_seconds / seconds:.1f}",
        "Command, s": f"{their_command.seconds:.0f} / {our_command.seconds:.0f}",
    }
    print("Pairs are peer / nightbench.\n\n" + markdown([row]))


if __name__ == "__main__":
    main()
