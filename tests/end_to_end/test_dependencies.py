"""What pyproject.toml declares: it is complete, it leaves room for others, and its floors work."""

import ast
import os
import re
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions, version

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from helpers import QUIZ, ROOT, quiz_rows, write_rows
from mock_server import reply, serving

PYPROJECT = ROOT / "pyproject.toml"
PROJECT = tomllib.loads(PYPROJECT.read_text())["project"]
DECLARED = {
    canonicalize_name(each.name): each for each in map(Requirement, PROJECT["dependencies"])
}
IN_EXTRAS = {
    canonicalize_name(Requirement(each).name)
    for extra, requirements in PROJECT["optional-dependencies"].items()
    if extra != "dev"
    for each in requirements
}
NOT_ON_PYPI = {"nightbench", "_typeshed", "machiavelli"}
PROVIDERS = ["amazon", "celery", "cncf-kubernetes", "docker", "fab", "http", "postgres", "slack"]
PARSE_DAGS = """
import sys
from airflow.dag_processing.dagbag import DagBag
bag = DagBag(sys.argv[1])
assert not bag.import_errors, bag.import_errors
assert {"nightbench", "nightbench_suite"} <= set(bag.dag_ids), bag.dag_ids
"""
IMPORT_ALL = """
import importlib, pkgutil, nightbench
for module in pkgutil.walk_packages(nightbench.__path__, "nightbench."):
    if not module.name.endswith("__main__"):
        importlib.import_module(module.name)
import peft, sentencepiece, spacy
"""


def imported_modules():
    for folder in ("pipeline", "dags", "plugins", "docker"):
        for file in (ROOT / folder).rglob("*.py"):
            for node in ast.walk(ast.parse(file.read_text())):
                if isinstance(node, ast.Import):
                    yield from (alias.name for alias in node.names)
                elif isinstance(node, ast.ImportFrom) and not node.level:
                    yield node.module


def output_of(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def uv(*arguments, **options):
    return output_of(sys.executable, "-m", "uv", *arguments, **options)


def pins(text):
    found = re.findall(r"(?m)^(\S+)==(\S+)", text)
    return {canonicalize_name(name): Version(number) for name, number in found}


def resolved(others, *options):
    return pins(uv("pip", "compile", PYPROJECT, "-", *options, input="\n".join(others)))


def floor_of(requirement):
    return next(Version(each.version) for each in requirement.specifier if each.operator == ">=")


def test_every_imported_package_is_declared():
    distributions = packages_distributions() | {"airflow": ["apache-airflow"]}
    modules = {name.partition(".")[0] for name in imported_modules()}

    undeclared = [
        module
        for module in modules - sys.stdlib_module_names - NOT_ON_PYPI
        if not (DECLARED.keys() | IN_EXTRAS).intersection(
            map(canonicalize_name, distributions.get(module, ()))
        )
    ]

    assert undeclared == []


def test_the_constraints_pin_every_dependency_within_its_range():
    pinned = pins((ROOT / "constraints.txt").read_text())

    unpinned = DECLARED.keys() - pinned.keys()
    assert unpinned == set()
    assert [name for name, each in DECLARED.items() if pinned[name] not in each.specifier] == []


@pytest.mark.full
def test_it_resolves_beside_dask_cuda_and_airflows_providers():
    providers = [f"apache-airflow-providers-{name}" for name in [*PROVIDERS, "google"]]

    found = resolved(["dask-cuda==26.10.*", *providers])

    assert found["distributed"] == Version("2026.7.1")
    assert found["apache-airflow-providers-fab"].major >= 3  # Earlier ones are for Airflow 2.


@pytest.mark.full
def test_the_constraints_leave_room_for_airflows_providers():
    providers = [f"apache-airflow-providers-{name}" for name in PROVIDERS]

    found = resolved(providers, "--constraints", ROOT / "constraints.txt")

    assert found["apache-airflow-providers-fab"].major >= 3


@pytest.fixture(scope="module")
def lowest(tmp_path_factory):
    """The programs of a new environment with the lowest version of each direct dependency."""
    home = tmp_path_factory.mktemp("lowest")
    uv("venv", home / "venv", "--python", sys.executable)
    # This environment's build of torch, since the default one brings gigabytes of CUDA.
    (home / "torch.txt").write_text(f"torch=={version('torch')}")
    options = ["--resolution=lowest-direct", "--constraints", home / "torch.txt"]
    if links := os.environ.get("PIP_FIND_LINKS"):
        options += [f"--find-links={each}" for each in links.split()]
    elif version("torch").endswith("+cpu"):
        options.append("--torch-backend=cpu")
    uv("pip", "install", "--python", home / "venv", *options, "--requirements", PYPROJECT, ROOT)
    return home / "venv" / "bin"


@pytest.mark.full
def test_the_floors_install_together_and_run_a_suite_a_query_and_the_dags(
    lowest, suite_file, tiny_model, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    installed = pins(uv("pip", "freeze", "--python", lowest / "python"))
    above = [name for name, each in DECLARED.items() if installed[name] > floor_of(each)]
    assert set(above) <= {"torch"}

    monkeypatch.delenv("PYTHONPATH", raising=False)
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    monkeypatch.setenv("AIRFLOW_HOME", str(tmp_path / "airflow"))
    monkeypatch.setenv("NIGHTBENCH_SUITES", str(tmp_path))
    output_of(lowest / "python", "-c", IMPORT_ALL)

    quiz = {"path": write_rows(tmp_path / "quiz.csv", quiz_rows(6)), **QUIZ}
    with serving(lambda _: reply("A")) as (url, calls):
        served = {"id": "served", "backend": "openai", "base_url": url, "chat": True}
        models = [{"id": tiny_model, "name": "tiny"}, served]
        suite = suite_file(quiz, "dyck", models=models, limit=3, schedule="0 2 * * *")
        assert "is complete" in output_of(lowest / "nightbench", "run", suite)
    assert calls

    query = "SELECT 'cells: ' || count(DISTINCT (model, scenario)) FROM scores WHERE value >= 0"
    assert "cells: 4" in output_of(lowest / "nightbench", "sql", query)

    dags = output_of(lowest / "nightbench", "dag", "folder").strip()
    output_of(lowest / "python", "-c", PARSE_DAGS, dags)
