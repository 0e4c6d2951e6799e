"""Our scores beside lm-evaluation-harness's, with its own task definitions, on the same rows.

reproduce.py MIRROR [NAME...]    prints the manual's table of equal scores, or some of its rows
"""

import csv
import json
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from nightbench.datasets.mirror import mirror_path
from nightbench.scenarios import catalogue
from nightbench.scenarios.builtin.wikitext import TITLE

PEER = Path(__file__).parent.parent / ".venv/peer"
GPT2 = "openai-community/gpt2"
SUMMED = {"exact_match_summed": "acc"}
BOTH = SUMMED | {"exact_match_per_character": "acc_norm"}
PLAIN = {"exact_match": "acc"}


def json_rows(text):
    return [json.loads(line) for line in text.splitlines()]


def table(text, **options):
    return list(csv.DictReader(text.lstrip("\ufeff").splitlines(), **options))


def tsv(text, **options):
    return table(text, delimiter="\t", quoting=csv.QUOTE_NONE, **options)


def ai2(text, stem="question"):
    for row in json_rows(text):
        asked = row["question"]
        choices = {key: [each[key] for each in asked["choices"]] for key in ("text", "label")}
        yield {stem: asked["stem"], "choices": choices, "answerKey": row["answerKey"]}


def numbered(rows, labels=None, column="label", **renamed):
    for row in rows:
        label = labels.index(row[column]) if labels else int(row[column])
        yield row | {"label": label} | {new: row[old] for new, old in renamed.items()}


def wsc(text):
    return (row | row["target"] for row in numbered(json_rows(text)))


@dataclass
class Case:
    scenario: str
    subset: str | None
    lines: int | None  # Taken from the top of the scenario's first test file.
    task: str  # The peer's definition.
    rows: object  # From the file's text to the rows that the peer would get from the hub.
    metrics: dict

    @property
    def name(self):
        return "_".join(filter(None, [self.scenario, self.subset]))


ENTAILED = ["entailment", "not_entailment"]
COLA = ["source", "label", "mark", "sentence"]
MRPC = {"sentence1": "#1 String", "sentence2": "#2 String"}
CASES = [
    Case("arc_challenge", None, 300, "arc/arc_challenge", ai2, BOTH),
    Case(
        "openbookqa", None, None, "openbookqa/openbookqa", lambda x: ai2(x, "question_stem"), BOTH
    ),
    Case("blimp", "causative", 300, "blimp/causative", json_rows, SUMMED),
    Case(
        "blimp",
        "anaphor_gender_agreement",
        300,
        "blimp/anaphor_gender_agreement",
        json_rows,
        SUMMED,
    ),
    Case(
        "lambada",
        None,
        200,
        "lambada/lambada_openai",
        json_rows,
        PLAIN | {"answer_perplexity": "perplexity"},
    ),
    Case(
        "wikitext",
        None,
        190,
        "wikitext/wikitext",
        lambda x: [{"page": each} for each in TITLE.split(x) if each.strip()],
        {"bits_per_byte": "bits_per_byte"},
    ),
    Case(
        "glue",
        "cola",
        300,
        "glue/cola/default",
        lambda x: numbered(tsv(x, fieldnames=COLA)),
        {"matthews_correlation": "mcc"},
    ),
    Case(
        "glue", "sst2", 301, "glue/sst2/default", lambda x: numbered(tsv(x), sentence="text"), PLAIN
    ),
    Case(
        "glue",
        "mrpc",
        151,
        "glue/mrpc/default",
        lambda x: numbered(tsv(x), None, "Quality", **MRPC),
        PLAIN | {"positive_f1": "f1"},
    ),
    Case("glue", "rte", None, "glue/rte/default", lambda x: numbered(tsv(x), ENTAILED), PLAIN),
    Case("glue", "wnli", None, "glue/wnli/default", lambda x: numbered(tsv(x)), PLAIN),
    Case(
        "superglue",
        "cb",
        None,
        "super_glue/cb/default",
        lambda x: numbered(json_rows(x), ["entailment", "contradiction", "neutral"]),
        PLAIN | {"macro_f1": "f1"},
    ),
    Case("superglue", "copa", None, "super_glue/copa/default", json_rows, PLAIN),
    Case(
        "superglue", "wic", 200, "super_glue/wic/default", lambda x: numbered(json_rows(x)), PLAIN
    ),
    Case("superglue", "wsc", None, "super_glue/wsc/default", wsc, PLAIN),
    Case(
        "ethics",
        "commonsense",
        201,
        "hendrycks_ethics/commonsense",
        lambda x: numbered(table(x)),
        PLAIN,
    ),
]


# Where the peer's text differs from ours: the keys of its definition that make it the same.
OUR_TEXT = {
    "blimp": {"target_delimiter": ""},
    "wikitext": {"doc_to_target": "{{page}}"},
    "glue_sst2": {
        "doc_to_text": "{{sentence | trim}}\n"
        "Question: Is this sentence positive or negative?\nAnswer:"
    },
    "superglue_copa": {"target_delimiter": ""},
}


def prepare(case, mirror, folder):
    """Writes the rows for both, and returns our suite entry."""
    sources = catalogue()[case.scenario].sources
    own = [each for each in sources if each.split == "test" and case.subset in (None, each.subset)]
    lines = (mirror / mirror_path(own[0])).read_text().splitlines(keepends=True)[: case.lines]
    for at, source in enumerate(own):
        (file := folder / case.name / source.name).parent.mkdir(parents=True, exist_ok=True)
        file.write_text("".join(lines[at :: len(own)]))
    rows = folder / f"{case.name}.jsonl"
    rows.write_text("".join(json.dumps(row) + "\n" for row in case.rows("".join(lines))))
    (tasks,) = PEER.glob("lib/*/site-packages/lm_eval/tasks")
    task = {"include": f"{tasks}/{case.task}.yaml", "task": f"stock_{case.name}", "tag": []}
    task |= {"dataset_path": "json", "dataset_name": None, "test_split": "test"}
    task |= {"training_split": None, "validation_split": None, "fewshot_split": None}
    task |= {"dataset_kwargs": {"data_files": {"test": str(rows)}}}
    (folder / "tasks" / f"stock_{case.name}.yaml").write_text(json.dumps(task))
    if changes := OUR_TEXT.get(case.name) or OUR_TEXT.get(case.scenario):
        same = task | changes | {"task": f"same_{case.name}"}
        (folder / "tasks" / f"same_{case.name}.yaml").write_text(json.dumps(same))
    entry = {"scenario": case.scenario, "name": case.name, "path": str(folder / case.name)}
    entry |= {"subsets": case.subset, "metrics": list(dict.fromkeys([*case.metrics, *PLAIN]))}
    return entry | ({"metrics": None} if case.scenario == "wikitext" else {})


def main(mirror, *names):
    cases = [case for case in CASES if not names or case.name in names]
    with tempfile.TemporaryDirectory() as name:
        (tasks := (folder := Path(name)) / "tasks").mkdir()
        entries = [prepare(case, Path(mirror), folder) for case in cases]
        suite = {"models": [GPT2], "scenarios": entries, "categories": "accuracy"}
        (folder / "suite.yaml").write_text(json.dumps(suite))
        ours = [sys.executable, "-m", "nightbench", "run", "suite.yaml", "--store=store"]
        theirs = [PEER / "bin/lm_eval", "--model_args", f"pretrained={GPT2},dtype=float32"]
        theirs += ["--device=cpu", "--batch_size=8", "--include_path", tasks, "--output_path=peer"]
        theirs += ["--tasks", ",".join(file.stem for file in tasks.iterdir())]
        for command in (theirs, ours):
            subprocess.run(command, cwd=folder, stdout=sys.stderr, check=True)
        scores = pl.read_parquet(folder / "store/tables/scores/*.parquet").filter(subset="all")
        (file,) = folder.glob("peer/*/results*.json")
        peer = json.loads(file.read_text())["results"]
    print("| Benchmark | Items | Metric | nightbench | 95% interval | Peer | Peer, on our text |")
    print("|---|---|---|---|---|---|---|")
    for case in cases:
        for metric, theirs in case.metrics.items():
            row = scores.filter(scenario=case.name, metric=metric).row(0, named=True)
            interval = f"{row['ci_low']:.3f} to {row['ci_high']:.3f}" if row["stderr"] else ""
            cells = [f"`{case.scenario}` {case.subset or ''}".strip(), row["n"], f"`{metric}`"]
            cells += [f"{row['value']:.4f}", interval]
            for task in (f"stock_{case.name}", f"same_{case.name}"):
                cells += [f"{peer[task][f'{theirs},none']:.4f}" if task in peer else ""]
            print(f"| {' | '.join(map(str, cells))} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
