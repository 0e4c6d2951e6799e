import json
from dataclasses import dataclass
from pathlib import Path

import polars as pl
import pytest

from nightbench.methods import method_named
from nightbench.store import open_store

ROOT = Path(__file__).parents[2]
SUPPORT, DATA = ROOT / "tests" / "support", ROOT / "tests" / "data"
GPT2 = "openai-community/gpt2"
QUIZ = {"prompt": "Q: {question}\nA:", "choices": ["A", "B", "C"], "answer": "answer"}


def cases(name, keep=lambda case: True):
    """HELM's reference cases, as test parameters."""
    lines = (DATA / "reference" / f"{name}.jsonl").read_text().splitlines()
    return [pytest.param(case, id=case["case"]) for case in map(json.loads, lines) if keep(case)]


def ask(prompting, *arguments):
    return method_named(prompting.method).ask(prompting, *arguments)


def predict(scoring, rows, form=None):
    """Fills in the columns that a test's rows leave out."""
    blank = {"finish_reason": pl.String, "output_tokens": pl.Int64, "text": pl.String}
    rows = rows.with_columns(
        pl.lit(None, kind).alias(name) for name, kind in blank.items() if name not in rows
    )
    forms = dict.fromkeys(rows["subset"], form) if form else {}
    return method_named(scoring.method).predict(scoring, rows, forms)


def quiz_rows(count, answer=None):
    return [
        {
            "question": f"What follows {number}?",
            "A": f"red {number}",
            "B": "green",
            "C": "deep blue",
            "answer": answer or "ABC"[number % 3],
        }
        for number in range(count)
    ]


def write_rows(path, rows):
    frame = pl.DataFrame(rows)
    {".csv": frame.write_csv, ".jsonl": frame.write_ndjson}[path.suffix](path)
    return str(path)


@dataclass
class Outcome:
    status: int
    out: str
    err: str
    store: Path
    run_id: str | None = None

    def table(self, name, **where):
        table = pl.read_parquet(self.store / "tables" / name / f"{self.run_id}.parquet")
        return table.filter(**where) if where else table

    def row(self, name, **where):
        return self.table(name, **where).row(0, named=True)

    @property
    def main(self):
        return self.row("scores", is_main=True, subset="all")

    def values(self, metric):
        """Its score for each item, in the file's order."""
        return self.table("instance_scores", metric=metric, perturbation="none")["value"].to_list()

    @property
    def computed(self):
        return self.row("runs")["requests"] - self.row("runs")["requests_cached"]


def write_lines(path, records):
    path.write_text("".join(f"{json.dumps(each)}\n" for each in records))
    return str(path)


def upload(folder, url):
    store = open_store(url)
    for file in Path(folder).iterdir():
        store.write(file.name, file.read_bytes())
