"""What a task, its items and its metrics are called, whether it is run here or imported."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from nightbench.digests import digest

FEWSHOT_SEED = 1234  # The harness's default.
# Its `perplexity` is that of a whole answer.
RENAMED = {"perplexity": "answer_perplexity"}
ADDRESS = re.compile(r" at 0x[0-9a-f]+")  # In a function's name, and different in every process.
# What shapes a prompt or a score. Where the data lies is left out: items pair by their content.
KEYS = (
    *("dataset_name", "test_split", "validation_split", "process_docs", "output_type"),
    *("description", "doc_to_text", "doc_to_target", "doc_to_choice", "use_prompt", "gen_prefix"),
    *("target_delimiter", "num_fewshot", "generation_kwargs", "repeats"),
    *("filter_list", "metric_list", "process_results"),
)
FEWSHOT_KEYS = ("training_split", "fewshot_split", "fewshot_delimiter")
# A release may or may not write a key that has its default.
DEFAULTS = {
    "target_delimiter": " ",
    "fewshot_delimiter": "\n\n",
    "num_fewshot": 0,
    "repeats": 1,
    "sampler": "default",
}


def task_protocol(configs: Iterable[Mapping[str, Any]], seed: int | None) -> str:
    """From each task's configuration, as a file of results has it."""
    return digest(
        sorted(_shaping(each, FEWSHOT_SEED if seed is None else seed) for each in configs)
    )


def _shaping(config: Mapping[str, Any], seed: int) -> str:
    found = _stated(config, KEYS)
    if config.get("num_fewshot"):
        found |= _stated(config, FEWSHOT_KEYS) | {"seed": seed}
        examples = config.get("fewshot_config") or {}
        # Later releases copy the task's own keys there.
        inherited = {**config, "split": config.get("fewshot_split")}
        own = [key for key, value in examples.items() if not _is_copy(value, inherited.get(key))]
        found["examples"] = _stated(examples, own)
    return ADDRESS.sub("", json.dumps(found, sort_keys=True))


def _is_copy(value: object, original: object) -> bool:
    """A task's function is written as its source, and its copy by its name."""
    named = re.match(r"<function (\w+)", str(value))
    return value == original or bool(named and f"def {named[1]}(" in str(original))


def _stated(config: Mapping[str, Any], keys: Sequence[str]) -> dict[str, Any]:
    return {
        key: config[key]
        for key in keys
        if config.get(key) not in (None, [], {}, DEFAULTS.get(key, ""))
    }


def metric_name(metric: str, filter_: str) -> str:
    name = RENAMED.get(metric, metric)
    return name if filter_ == "none" else f"{name} ({filter_})"


def main_of(names: Sequence[str]) -> str:
    return "acc" if "acc" in names else names[0]


class ItemNames:
    """For one task's documents in turn. The harness's own `doc_id` is only a position."""

    def __init__(self) -> None:
        self.copies = Counter[str]()

    def __call__(self, document: object) -> tuple[str, str]:
        """Its instance id, and the digest of its content."""
        content = digest(document)
        self.copies[content] += 1
        suffix = f"-{self.copies[content]}" if self.copies[content] > 1 else ""
        return content[:16] + suffix, content
