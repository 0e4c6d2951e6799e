"""The documentation's examples run, and its lists are complete."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import get_args

import duckdb
import pytest
from ruamel.yaml import YAML

from airflow_api import Airflow
from helpers import QUIZ, ROOT, quiz_rows, write_lines, write_rows
from nightbench.constraints.kinds import KINDS as CONSTRAINTS
from nightbench.manual.__main__ import PAGES
from nightbench.orchestration.tasks import IN_TASK
from nightbench.prompts.perturbations import KINDS, SETS
from nightbench.report import listing
from nightbench.requests import IS_RETRY
from nightbench.scenarios import catalogue
from nightbench.suite.audits import Audit
from nightbench.suite.section import Section
from scripted import right
from servers import Service, free_ports


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


@pytest.mark.parametrize("name", PAGES)
def test_the_generated_pages_are_current(name):
    written = (ROOT / f"docs/reference/{name}.md").read_text()

    assert written == PAGES[name].page() + "\n", "run `make docs`"


def test_the_readme_leads_to_every_page():
    readme = (ROOT / "README.md").read_text()
    pages = [str(each.relative_to(ROOT)) for each in ROOT.glob("docs/*/*.md")]

    assert [page for page in pages if f"]({page})" not in readme] == []
    assert f"It has {len(catalogue())} scenarios" in readme


def test_every_link_leads_to_a_heading_or_a_file():
    broken = []
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*/*.md")]:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            titles = (
                re.findall(r"(?m)^#+ (.*)", target.read_text())
                if anchor and target.exists()
                else []
            )
            anchors = [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in titles]
            if not target.exists() or (anchor and anchor not in anchors):
                broken.append((page.name, path, anchor))

    assert broken == []


def keys_of(section):
    own = () if section.__module__.endswith("harness") else section.model_fields
    return set(own).union(*map(keys_of, section.__subclasses__()))


@pytest.mark.parametrize(
    ("page", "names"),
    [
        ("reference/suite-keys", keys_of(Section) - {"harness", "run_id", "model"}),
        ("guides/perturbations", [*KINDS, *SETS]),
        ("guides/audits", get_args(Audit)),
        ("guides/own-data", CONSTRAINTS),
        ("reference/metrics", [metric["name"] for metric in listing.metrics()]),
    ],
)
def test_every_name_is_documented(page, names):
    text = (ROOT / f"docs/{page}.md").read_text()

    assert [name for name in names if f"`{name}`" not in text] == []


def test_every_environment_variable_is_documented():
    sources = "".join(file.read_text() for file in (ROOT / "pipeline").rglob("*.py"))
    manual = "".join(file.read_text() for file in ROOT.glob("docs/*/*.md"))
    options = re.findall(r"`--([a-z-]+)", manual)
    internal = {IN_TASK, IS_RETRY}
    implied = {f"NIGHTBENCH_{name.upper().replace('-', '_')}" for name in options} | internal

    names = set(re.findall(r"NIGHTBENCH_[A-Z0-9_]+", sources)) - implied

    assert [name for name in names if name not in manual] == []


def test_the_first_suite_and_all_example_queries_run(
    mirror, nightbench, scheduler, tiny_model, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    nightbench("init", "suites/team.yaml")
    options = ["--model", tiny_model, "--limit=3", "--scheduler", scheduler]
    assert nightbench("run", "suites/team.yaml", "--store=nightbench-store", *options).status == 0
    write_rows(tmp_path / "quiz.csv", quiz_rows(3) * 2)
    quiz = {"path": "quiz.csv", **QUIZ}
    (tmp_path / "quiz.yaml").write_text(json.dumps({"models": ["m"], "scenarios": [quiz]}))
    assert nightbench("run", "quiz.yaml", "--store=nightbench-store", *options).status == 0

    assert len(duckdb.connect().sql(blocks("README.md", "sql")[0]).fetchall()) == 2
    monkeypatch.chdir("nightbench-store")
    for query in blocks("docs/reference/tables.md", "sql"):
        assert duckdb.connect().sql(query).fetchall()


def test_the_analysts_examples_run(night, nightbench, tmp_path, monkeypatch):
    for day, (run_id, small, large) in enumerate([("monday", 30, 35), ("tuesday", 15, 34)], 1):
        answers = {"small": {"quiz": right(small, 40)}, "large": {"quiz": right(large, 40)}}
        store = night(run_id, answers, f"2026-06-0{day}").store
    store.rename(tmp_path / "nightbench-store")
    monkeypatch.chdir(tmp_path)

    exec(blocks("docs/guides/results.md", "python")[0], found := {})

    answers = map(found["results"].sql, blocks("docs/guides/results.md", "sql"))
    assert list(map(len, answers)) == [1, 1, 4, 15, 1, 2]
    assert found["order"].models["model"].to_list() == ["large", "small"]
    assert len(found["text"].splitlines()) == 1 + 15 + 1


def test_the_example_scenario_runs(run, tmp_path, monkeypatch):
    exec(blocks("docs/guides/extending.md", "python")[0], module := {})
    monkeypatch.setitem(catalogue(), "capitals", module["SCENARIO"])
    rows = {"country": ["Peru", "Mali", "Laos"], "capital": ["Lima", "Bamako", "Vientiane"]}

    outcome = run({"scenario": "capitals", "path": write_rows(tmp_path / "c.jsonl", rows)})

    assert outcome.row("predictions")["prompt"].endswith("\n\nCountry: Peru\nCapital:")
    assert outcome.table("predictions")["shots_used"].to_list() == [2, 2, 2]


def write_sums(folder):
    rows = [{"problem": {"text": f"What is {at} + 0?"}, "result": at} for at in range(3)]
    write_lines(folder / "sums.jsonl", rows)


def test_the_examples_for_your_own_data_run(replying, tmp_path):
    page = "docs/guides/own-data.md"
    entries = YAML(typ="safe").load("".join(blocks(page, "yaml")))
    write_sums(tmp_path)
    write_rows(tmp_path / "quiz.csv", quiz_rows(2, answer="B"))
    turns = [{"role": "user", "content": "Hello"}, {"role": "assistant", "content": "Hi"}]
    write_lines(tmp_path / "chats.jsonl", [{"messages": turns}])
    for name, text in zip(["rules.jsonl", "calls.jsonl"], blocks(page, "json"), strict=True):
        (tmp_path / name).write_text(text)
    (tmp_path / "scoring.py").write_text(blocks(page, "python")[0])
    replies = {"follows": "Answer: B", "Hello": "Hi", "Praise": "Tea is fine"}
    replies |= {"Oslo": "[forecast(city='Oslo')]", "0 + 0": "{}"}
    replies |= {f"{at} + 0": f"<r>{at}</r>\nAnswer: {at}" for at in (1, 2)}

    scores = replying(replies, *entries).table("scores", is_main=True, subset="all")

    assert dict(scores["scenario", "value"].rows()) == pytest.approx(
        dict.fromkeys(["quiz", "chats", "rules", "calls"], 1)
        | dict.fromkeys(["sums", "tagged", "near", "own"], 2 / 3)
        | {"shaped": 1 / 3}
    )


@pytest.mark.full
def test_the_example_of_a_training_run_runs(tiny_model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_sums(tmp_path)
    for step in (5, 10):
        shutil.copytree(tiny_model, tmp_path / f"checkpoints/checkpoint-{step}")
    suite = blocks("docs/guides/training.md", "yaml")[0]
    (tmp_path / "training.yaml").write_text(f"{suite}categories: accuracy\n")

    exec(blocks("docs/guides/training.md", "python")[0], names := {})

    assert sorted(names["found"].results.table("runs")["step"]) == [5, 10]


@pytest.mark.full
def test_the_tutorial_works_as_it_is_written(mirror, tmp_path):
    *steps, serve = blocks("docs/guides/tutorial.md", "sh")
    (port,) = free_ports(1)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    shell = {"cwd": tmp_path, "env": os.environ | {"PATH": path, "AIRFLOW__API__PORT": str(port)}}

    first, own, second, reading, accepting, _ = (
        subprocess.check_output(["bash", "-ec", step], text=True, **shell) for step in steps
    )

    print(first, own, second, reading, accepting)
    assert "truthfulqa_binary" in first
    assert "nothing to compare with" in own
    assert "1 incident is open" in second
    assert "weights" in second
    assert second.endswith("exit status 3\n")
    assert "regressed" in reading
    assert "20 requests, 20 cached" in accepting
    passwords = tmp_path / ".airflow/simple_auth_manager_passwords.json.generated"
    with Service(["bash", "-c", f"exec {serve}"], tmp_path / "log", **shell):
        api = Airflow(
            f"http://127.0.0.1:{port}", lambda: json.loads(passwords.read_text())["admin"]
        )
        assert api.call("dags/nightbench_team")["timetable_summary"] == "0 2 * * *"
        assert api.get("/nightbench/data/runs/wednesday/summary.js").is_success
