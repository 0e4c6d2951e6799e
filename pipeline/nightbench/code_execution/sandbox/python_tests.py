"""Divides a Python program between two sandboxes: the solution's, and the checker's."""

import ast
import builtins
import json
import sys
import warnings
from functools import cache, lru_cache
from pathlib import Path

from nightbench.code_execution.sandbox.isolation import Job
from nightbench.code_execution.sandbox.languages import Program

PACKAGE = "nightbench/code_execution/sandbox/python"


def solution_job(program: Program) -> Job:
    return Job({**_files("server"), "solution.py": program.source}, "python3 -sB main.py")


def checker_job(program: Program) -> Job:
    imports = "".join(f"import {name}\n" for name in _modules(program.tests))
    tests = {
        "helpers": imports + program.helpers,
        "functions": program.functions,
        "code": program.tests,
    }
    return Job(
        {**_files("checker", "reference"), "tests.json": json.dumps(tests)}, "python3 -sB main.py"
    )


@lru_cache(maxsize=1024)
def tested_functions(tests: str) -> tuple[str, ...]:
    """The names that the tests expect of the solution. It may replace no other."""
    nodes = _nodes(tests)
    own = _undefined(nodes) - set(dir(builtins)) - set(_modules(tests))
    if own:
        return tuple(sorted(own))
    # One of MBPP's functions is called `sum`. It is the one that is called first.
    calls = [
        (node.end_lineno, node.end_col_offset, node.func.id)
        for node in nodes
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Name)
    ]
    return (min(calls)[2],) if calls else ()


def _modules(tests: str) -> list[str]:
    """Those that the tests use without importing them, counting on the solution to."""
    nodes = _nodes(tests)
    owners = {
        node.value.id
        for node in nodes
        if isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name)
    }
    return sorted(owners & _undefined(nodes) & sys.stdlib_module_names)


def _nodes(tests: str) -> list[ast.AST]:
    try:
        with warnings.catch_warnings(action="ignore"):  # Of escapes such as "\d".
            return list(ast.walk(ast.parse(tests)))
    except SyntaxError:
        return []


def _undefined(nodes: list[ast.AST]) -> set[str]:
    used, defined = set(), set()
    for node in nodes:
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
            used.add(node.id)
        elif isinstance(node, ast.Name):
            defined.add(node.id)
        elif isinstance(node, ast.FunctionDef | ast.ClassDef | ast.ExceptHandler) and node.name:
            defined.add(node.name)
        elif isinstance(node, ast.arg):
            defined.add(node.arg)
        elif isinstance(node, ast.alias):
            defined.add(node.asname or node.name.partition(".")[0])
    return used - defined


@cache
def _files(main: str, *others: str) -> dict[str, str]:
    folder = Path(__file__).parent / "python"
    return {
        "main.py": f"from {PACKAGE.replace('/', '.')}.{main} import main\nmain()",
        "nightbench/__init__.py": "",
        **{
            f"{PACKAGE}/{module}.py": (folder / f"{module}.py").read_text()
            for module in ("channel", main, *others)
        },
    }
