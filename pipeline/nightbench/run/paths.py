"""Where things lie in a store. Only `tables/` is public."""

import re

from nightbench.digests import digest
from nightbench.errors import InputError
from nightbench.inference.models.model import Model
from nightbench.run.plan import Entry
from nightbench.suite.judges import Role

RUN_ID = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,199}")


def pair(model: Model, entry: Entry) -> str:
    """Names one model on one scenario. Users' names are not safe in paths."""
    return digest(model.name, entry.name)


def responses_of(model: Model) -> str:
    return f"responses/{model.fingerprint}"


def cache_folder(model: Model, entry: Entry) -> str:
    scenario = entry.spec.scenario or f"file-{digest(entry.name)}"
    return f"{responses_of(model)}/{scenario}"


def order_folder(model: Model, entry: Entry) -> str:
    """The likelihood test's cache, which keeps each token's log-probability."""
    return f"{cache_folder(model, entry)}-order"


def judge_folder(model: Model, role: Role) -> str:
    return f"responses/{model.fingerprint}/judge-{role}"


def programs_folder(entry: Entry) -> str:
    """Where the results of a scenario's programs lie. All models share it."""
    return f"programs/{digest(entry.spec.scenario or entry.name)}"


def gate_results_path(instances: str) -> str:
    """Beside an instance table."""
    return instances.removesuffix(".parquet") + ".json"


def plan_path(run_id: str) -> str:
    if not RUN_ID.fullmatch(run_id):
        raise InputError(
            f"{run_id!r} cannot be a run id. Use at most 200 letters, digits, dots, dashes and "
            "underscores, starting with a letter or digit."
        )
    return f"runs/{run_id}/plan.json"
