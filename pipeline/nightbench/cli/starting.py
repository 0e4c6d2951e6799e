"""The commands for writing a suite."""

import json
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from nightbench.cli.options import STORE, ApiKeyEnv, BaseUrl, Models, Store, SuiteOrScenarios
from nightbench.cli.runs import chosen_suite
from nightbench.errors import InputError

SCHEMA_FILE = "nightbench.schema.json"

app = typer.Typer()


@app.command()
def init(file: Annotated[Path, Argument(help="The suite to write.")] = Path("suite.yaml")) -> None:
    """Write a commented suite, and beside it a JSON Schema for editors."""
    from nightbench.suite.reading import TEMPLATE
    from nightbench.suite.scenarios import is_yaml
    from nightbench.suite.schema import suite_schema

    if file.is_dir():
        file /= "suite.yaml"
    if not is_yaml(file.name):
        raise InputError(f"{file}: a suite is YAML. Give a name such as suite.yaml.")
    if file.exists():
        raise InputError(f"{file} exists, and is left as it is. Give another name.")
    file.parent.mkdir(parents=True, exist_ok=True)
    file.with_name(SCHEMA_FILE).write_text(json.dumps(suite_schema(), indent=1) + "\n")
    file.write_text(f"# yaml-language-server: $schema={SCHEMA_FILE}\n{TEMPLATE.read_text()}")
    print(f"Wrote {file} and {file.with_name(SCHEMA_FILE)}. Next: nightbench run {file}")


@app.command()
def preview(
    suite: SuiteOrScenarios,
    store: Store = STORE,
    model: Models = None,
    base_url: BaseUrl = None,
    api_key_env: ApiKeyEnv = None,
    scenario: Annotated[str | None, Option(help="Only this one.")] = None,
    items: Annotated[int, Option(min=1, help="How many to show of each scenario.")] = 1,
    raw: Annotated[bool, Option("--raw", help="The exact text, and not its turns.")] = False,
) -> None:
    """Show what each model will be sent, with its stops and its cap. Loads no weights."""
    from nightbench.report.preview import print_preview
    from nightbench.stages.pipeline import prepared_for_a_look
    from nightbench.store import open_store

    chosen = chosen_suite(suite, model, items, base_url=base_url, api_key_env=api_key_env)
    with prepared_for_a_look(open_store(store), chosen.only(scenario)) as run:
        print_preview(run, items, raw)
