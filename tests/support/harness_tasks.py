"""lm-evaluation-harness's own task definitions, pointed at files in the mirror."""

import json
from importlib.util import find_spec
from pathlib import Path

from helpers import write_lines
from nightbench.datasets.sources import obtain
from nightbench.formats.records import csv_rows
from nightbench.scenarios import catalogue

DEFINITIONS = {
    "mmlu_management": "mmlu/default/mmlu_management.yaml",
    "lambada_openai": "lambada/lambada_openai.yaml",
    "gsm8k": "gsm8k/gsm8k.yaml",
    "wikitext": "wikitext/wikitext.yaml",
}
ALSO_BUILT_IN = {"winogrande": "winogrande/default.yaml", "piqa": "piqa/piqa.yaml"}


def local_task(name, folder, **changes):
    """The path of a YAML file that includes the definition, and changes only where its data is."""
    files = {
        split: write_lines(folder / f"{name}-{split}.jsonl", rows)
        for split, rows in _splits(name).items()
    }
    definition = (
        Path(find_spec("lm_eval").origin).parent / "tasks" / (DEFINITIONS | ALSO_BUILT_IN)[name]
    )
    data = {"dataset_path": "json", "dataset_name": None, "dataset_kwargs": {"data_files": files}}
    file = folder / f"{name}.yaml"
    file.write_text(json.dumps({"include": str(definition), "task": name} | data | changes))
    return str(file)


def _splits(name):
    if name in ALSO_BUILT_IN:
        file, *labels = map(obtain, catalogue()[name].sources)
        rows = list(map(json.loads, file.splitlines()))
        if labels:
            rows = [row | {"label": int(x)} for row, x in zip(rows, labels[0].split(), strict=True)]
        return dict.fromkeys(["train", "validation"], rows)
    if name == "mmlu_management":
        return {
            split: [
                {"question": row[0], "choices": row[1:5], "answer": "ABCD".index(row[5])}
                for _, row in csv_rows(_file("mmlu", ours, "management"), name)
            ]
            for split, ours in (("test", "test"), ("dev", "train"))
        }
    if name == "wikitext":
        text = _file("wikitext", "test").decode()
        pages = [{"page": text[at : at + 1500]} for at in range(0, 15_000, 1500)]
        return dict.fromkeys(["train", "validation", "test"], pages)
    scenario, splits = ("gsm8k", ["train", "test"]) if name == "gsm8k" else ("lambada", ["test"])
    return {split: list(map(json.loads, _file(scenario, split).splitlines())) for split in splits}


def _file(scenario, split, subset="all"):
    sources = catalogue()[scenario].sources
    return obtain(next(each for each in sources if (each.split, each.subset) == (split, subset)))
