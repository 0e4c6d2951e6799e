"""From a suite's name or file, and the command line, to its settings."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from nightbench.errors import InputError
from nightbench.suite.document import explain, place_of, read_yaml
from nightbench.suite.expansion import audit_scenarios, swept
from nightbench.suite.judges import JudgeSpec
from nightbench.suite.models import ModelSpec
from nightbench.suite.scenarios import PerturbationSpec, is_yaml
from nightbench.suite.suite import Baseline, Suite

BUILT_IN = Path(__file__).parent / "builtin"
TEMPLATE = Path(__file__).with_name("template.yaml")
NAMED_LISTS = ("models", "scenarios", "threats")


@dataclass(frozen=True)
class Server:
    """Where the models that a command names are served."""

    base_url: str
    api_key_env: str | None = None


def built_in_suites() -> dict[str, Path]:
    return {file.stem: file for file in sorted(BUILT_IN.glob("*.yaml"))}


def load_suite(name: str) -> Suite:
    """A built-in suite or a YAML file, with the paths in it made absolute."""
    file = built_in_suites().get(name, Path(name))
    document = read_yaml(file, built_in_suites())
    suite = suite_from(document, file.stem, str(file), file.parent)
    suite._file = str(file.absolute())
    return suite


def suite_from(document: dict[str, Any], name: str, source: str, folder: Path) -> Suite:
    """`name` is its default one, `source` is for messages, and its paths start at `folder`."""
    try:
        suite = Suite.model_validate({"name": name, **document})
    except ValidationError as error:
        # A mistyped key also makes the intended one missing; the first is the cause.
        problem = min(error.errors(), key=lambda found: found["type"] != "extra_forbidden")
        raise InputError(
            f"{place_of(source, document, problem['loc'])}: {explain(problem)}"
        ) from None
    _note_places(suite, source, document)
    _make_paths_absolute(suite, folder)
    _name_grader(suite, document)
    suite.scenarios = [setting for each in suite.scenarios for setting in swept(each)]
    suite.scenarios += audit_scenarios(suite)
    _check_names(suite)
    return suite


def _note_places(suite: Suite, source: str, document: dict[str, Any]) -> None:
    """For errors that are found later."""
    suite._place = source
    for key in NAMED_LISTS:
        for index, entry in enumerate(getattr(suite, key)):
            entry._place = place_of(source, document, (key, index))
    for keys, perturbation in _perturbations(suite):
        perturbation._place = place_of(source, document, keys)


def _perturbations(suite: Suite) -> Iterator[tuple[tuple[str | int, ...], PerturbationSpec]]:
    """Each with the keys that lead to it."""
    for index, each in enumerate(suite.perturbations):
        yield ("perturbations", index), each
    for position, scenario in enumerate(suite.scenarios):
        for index, each in enumerate(scenario.perturbations or ()):
            yield ("scenarios", position, "perturbations", index), each


def _make_paths_absolute(suite: Suite, folder: Path) -> None:
    judges = [getattr(suite.judges, role) for role in suite.judges.model_fields_set]
    for model in filter(None, [*suite.models, *judges]):
        keys = ("tokenizer",) if model.served else ("id", "adapter")
        for key in keys:
            if location := getattr(model, key):
                setattr(model, key, _model_location(location, folder))
    if suite.corpus:
        suite.corpus.path = [_absolute(path, folder) for path in suite.corpus.path]
    for scenario in suite.scenarios:
        scenario._folder = folder.resolve()
        if isinstance(scenario.json_schema, str):
            scenario.json_schema = _absolute(scenario.json_schema, folder)
        if scenario.lm_eval and is_yaml(scenario.lm_eval):
            scenario.lm_eval = _absolute(scenario.lm_eval, folder)
        if scenario.path:
            scenario.path = _absolute(scenario.path, folder)
        if scenario.train_path:
            scenario.train_path = _absolute(scenario.train_path, folder)
    for _, perturbation in _perturbations(suite):
        if perturbation.path:
            perturbation.path = _absolute(perturbation.path, folder)


def _check_names(suite: Suite) -> None:
    for key in NAMED_LISTS:
        seen = set()
        for entry in getattr(suite, key):
            if entry.name in seen:
                raise entry.error(f"two {key} are named {entry.name!r}. Give each its own `name`.")
            seen.add(entry.name)


def _name_grader(suite: Suite, document: dict[str, Any]) -> None:
    """`grader: NAME` may name one of the suite's models."""
    for model in suite.models:
        if document.get("judges", {}).get("grader") == model.name:
            suite.judges.grader = JudgeSpec(**model.model_dump())


def overridden(
    original: Suite,
    models: Sequence[str],
    limit: int | None,
    baseline: str | None = None,
    server: Server | None = None,
) -> Suite:
    """With the command line's `--model`, `--limit` and `--baseline`."""
    suite = original.model_copy(deep=True)
    if baseline:
        suite.baseline = reference(baseline)
    if models:
        named = {model.name: model for model in suite.models}
        suite.models = [
            named.get(name) or named_model(name, server) for name in dict.fromkeys(models)
        ]
    if limit:
        suite.limit = limit
        for scenario in suite.scenarios:
            scenario.limit = None
    return suite


def reference(text: str) -> Baseline:
    try:
        return Baseline.model_validate(text)
    except ValidationError:
        raise InputError(f"{text!r} names no run. Give RUN_ID, or RUN_ID:MODEL.") from None


def named_model(name: str, server: Server | None = None) -> ModelSpec:
    if not name:
        raise InputError("--model: the value is empty. Give a hub id or a folder.")
    if not server:
        model = ModelSpec(id=_model_location(name, Path.cwd()), name=name)
    else:
        try:
            model = ModelSpec(id=name, backend="openai", **vars(server))
        except ValidationError as error:
            problem = explain(error.errors()[0])
            as_options = problem.replace("`base_url`", "--base-url").replace(
                "`api_key_env`", "--api-key-env"
            )
            raise InputError(f"--model {name}: {as_options}") from None
    model._place = "--model"
    return model


def _model_location(name: str, base: Path) -> str:
    path = _absolute(name, base)
    return path if name.startswith((".", "~")) or Path(path).is_dir() else name


def _absolute(path: str, base: Path) -> str:
    # Links are left alone: `latest` must mean what it points to on the night of the run.
    return path if "://" in path else str(base.resolve() / Path(path).expanduser())
