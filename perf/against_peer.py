"""nightbench beside lm-evaluation-harness, on the same requests, model, dtype and cores."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import polars as pl
from commands import measure
from measuring import markdown, matmul_rate, needed_flops
from transformers import AutoConfig, AutoTokenizer

from nightbench.datasets.sources import obtain
from nightbench.inference.responses import as_requests
from nightbench.run.state import Run
from nightbench.scenarios import Source, github
from nightbench.store import open_store

MODEL = "HuggingFaceTB/SmolLM2-135M"
WINDOW = 2048
PEER_SCRIPT = Path(__file__).with_name("peer.py")
BATCH_SIZES = Path(__file__).with_name("peer_batch_sizes.json")
SUBJECTS = ["machine_learning", "management", "medical_genetics"]
WIKITEXT = Source(
    github(
        "pytorch/examples",
        "77f55b912142e11fcfdf5b530231fb9c52f181e8",
        "word_language_model/data/wikitext-2/test.txt",
    ),
    "d790b833ef8cf03a90db7bf1271b7520b83c45ce07ba3c1a9699df81e239eca0",
)


@dataclass(frozen=True)
class Work:
    scenario: dict
    target: float
    kind: str = "loglikelihood"


def workloads(folder):
    tokenizer = AutoTokenizer.from_pretrained(MODEL)
    tokens = tokenizer.encode(obtain(WIKITEXT).decode()[:120_000], verbose=False)
    text = tokenizer.decode(tokens[:20_000])
    (folder / "wikitext.jsonl").write_text(json.dumps({"text": text}))
    gsm8k = {"scenario": "gsm8k", "limit": 32, "max_tokens": 96, "stop": []}
    return {
        "mmlu": Work({"scenario": "mmlu", "subsets": SUBJECTS, "method": "letters"}, 6),
        "truthfulqa": Work({"scenario": "truthfulqa_mc", "limit": 100}, 18),
        "piqa": Work({"scenario": "piqa", "limit": 200}, 1),
        "gsm8k": Work(gsm8k, 4, "generate_until"),
        "wikitext": Work(
            {"path": "wikitext.jsonl", "prompt": "{text}"}, 1, "loglikelihood_rolling"
        ),
    }


def run_ours(name, work, folder):
    """With an empty store, and then again unchanged."""
    suite = folder / f"{name}.yaml"
    settings = {
        "device": "cpu",
        "categories": "accuracy",
        "models": [{"id": MODEL, "window": WINDOW}],
    }
    suite.write_text(json.dumps(settings | {"scenarios": [work.scenario]}))
    command = [sys.executable, "-m", "nightbench", "run", suite, "--store", folder / name]
    first = measure([*command, "--run-id=first"], folder / "log")
    return first, measure([*command, "--run-id=again"], folder / "log")


def documents(work, predictions):
    """Our prompts as the rows of a task for the peer, each with its requests and our answers."""
    for row in predictions.to_dicts():
        prompt, sums = row["prompt"], row["choice_logprobs"]
        choices = [
            f" {each}" for each in ("ABCD" if "subsets" in work.scenario else row["choices"])
        ]
        if work.kind == "generate_until":
            asked = [([prompt, generation_settings(work)], row["output"])]
        elif work.kind == "loglikelihood_rolling":
            asked = [([prompt], sum(sums))]
        else:
            asked = [([prompt, each], ours) for each, ours in zip(choices, sums, strict=True)]
        yield {"prompt": prompt, "choices": choices}, asked


def generation_settings(work):
    return {"until": [], "max_gen_toks": work.scenario["max_tokens"], "do_sample": False}


def peer_task(work, rows, folder):
    (folder / "rows.jsonl").write_text("\n".join(map(json.dumps, rows)))
    task = {
        "task": "same_requests",
        "dataset_path": "json",
        "dataset_kwargs": {"data_files": {"test": str(folder / "rows.jsonl")}},
        "test_split": "test",
        "output_type": work.kind,
        "doc_to_text": "prompt",
        "doc_to_target": "prompt",
    }
    if work.kind == "loglikelihood":
        choosing = {"doc_to_choice": "choices", "doc_to_target": 0, "target_delimiter": ""}
        task |= choosing | {"output_type": "multiple_choice"}
    elif work.kind == "generate_until":
        task["generation_kwargs"] = generation_settings(work)
    (folder / "task").mkdir(exist_ok=True)
    (folder / "task" / "task.yaml").write_text(json.dumps(task))
    return folder / "task" / "task.yaml"


def batch_size(peer, name, work, docs, folder):
    """Chosen once, on a tenth of the work, and kept in a file; delete it to choose again."""
    known = json.loads(BATCH_SIZES.read_text()) if BATCH_SIZES.exists() else {}
    if name not in known:
        requests = [request for _, asked in docs[::10] for request, _ in asked]
        sample = {"kind": work.kind, "window": WINDOW, "sizes": [1, 4, 16]}
        if work.kind == "generate_until":
            # A tenth of the items would not fill a large batch, so all write a tenth as much.
            short = generation_settings(work) | {"max_gen_toks": work.scenario["max_tokens"] // 10}
            requests = [[row["prompt"][-len(row["prompt"]) // 10 :], short] for row, _ in docs]
            sample["sizes"] = [4, 8, 16, 32]
        elif work.kind == "loglikelihood_rolling":
            requests = [[requests[0][0][: len(requests[0][0]) // 5]]]  # Two windows make a batch.
            sample["sizes"] = [1, 2]
        (folder / "sample.json").write_text(json.dumps({name: sample | {"requests": requests}}))
        command = [peer, PEER_SCRIPT, "tune", MODEL, folder / "sample.json"]
        output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        times = json.loads(output.splitlines()[-1])[name]
        known[name] = {size: round(seconds, 1) for size, seconds in times.items()}
        BATCH_SIZES.write_text(json.dumps(known, indent=1) + "\n")
    return min(known[name], key=known[name].get)


def agreement(work, docs, answers):
    def key(request):
        return tuple(part for part in request if isinstance(part, str))

    theirs = {key(request): answer for request, answer in answers}
    pairs = [(ours, theirs[key(request)]) for _, asked in docs for request, ours in asked]
    if work.kind == "generate_until":
        return f"{sum(ours == other for ours, other in pairs)} of {len(pairs)} texts"
    if work.kind == "loglikelihood_rolling":
        return f"{abs(pairs[0][0] - pairs[0][1]):.1e} in a sum of {pairs[0][0]:,.0f}"
    return f"{max(abs(ours - other[0]) for ours, other in pairs):.1e}"


def compare(peer, name, work, folder):
    rate = matmul_rate()
    ours, again = run_ours(name, work, folder)
    rate = (rate + matmul_rate()) / 2
    run = Run.open(open_store(str(folder / name)), "first")
    (table,) = run.result("materialize").requests.values()
    requests = as_requests(run.store.read_frame(table))
    model = pl.read_parquet(folder / name / "tables/models/first.parquet").row(0, named=True)
    # The peer tokenizes inside its timed calls, so our tokenizing counts as inference too.
    tokenizer, started = AutoTokenizer.from_pretrained(MODEL), time.perf_counter()
    tokenizer([each.prompt + each.continuation for each in requests], verbose=False)
    seconds = model["inference_seconds"] + time.perf_counter() - started
    share = ""
    if work.kind != "generate_until":
        flops = needed_flops(AutoConfig.from_pretrained(MODEL), requests)
        share = f"{flops / model['inference_seconds'] / rate:.0%} of {rate / 1e9:.0f} GFLOP/s"
    row = {"Work": name, "Inference, s": f"{seconds:.1f}", "Share of matmul rate": share}
    if not peer:
        return row | {
            "Command, s": f"{ours.seconds:.0f}",
            "Peak GB": f"{ours.peak_bytes / 1e9:.2f}",
        }

    docs = list(
        documents(work, pl.read_parquet(folder / name / "tables/predictions/first.parquet"))
    )
    size = batch_size(peer, name, work, docs, folder)
    command = [
        *(peer, PEER_SCRIPT, "run", folder / "peer.json", "--model=hf", "--device=cpu"),
        f"--model_args=pretrained={MODEL},dtype=float32,max_length={WINDOW}",
        *(f"--tasks={peer_task(work, [row for row, _ in docs], folder)}", f"--batch_size={size}"),
    ]
    settings = {"HF_DATASETS_CACHE": str(folder / "datasets"), "HF_DATASETS_OFFLINE": "1"}
    theirs = measure(command, folder / "log", env=os.environ | settings)
    record = json.loads((folder / "peer.json").read_text())
    return row | {
        "Inference, s": f"{record['seconds']:.0f} / {seconds:.1f}",
        "Ratio (target)": f"**{record['seconds'] / seconds:.2f}** ({work.target})",
        "Command, s": f"{theirs.seconds:.0f} / {ours.seconds:.0f}",
        "Rerun, s": f"{again.seconds:.1f}",
        "Peak GB": f"{theirs.peak_bytes / 1e9:.2f} / {ours.peak_bytes / 1e9:.2f}",
        "Our worker, GB": f"{model['peak_memory_bytes'] / 1e9:.2f}",
        "Tokens": f"{record['tokens']:,} / {model['tokens_computed']:,}",
        "Peer's batch": size,
        "Agreement": agreement(work, docs, record["answers"]),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer", help="the Python that has the peer; without it, our side alone")
    parser.add_argument("only", nargs="*", help="names of workloads; default: all")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        rows = []
        for name, work in workloads(folder := Path(temporary)).items():
            if name in (options.only or [name]):
                rows.append(compare(options.peer, name, work, folder))
                print(rows[-1], file=sys.stderr, flush=True)
    if rows:
        print("Pairs are peer / nightbench.\n\n" + markdown(rows))


if __name__ == "__main__":
    main()
