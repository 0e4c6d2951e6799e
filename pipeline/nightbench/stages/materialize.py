"""Instances to requests, for each model: sample, add examples, fit the window."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import asdict
from functools import cache, partial
from typing import Any

import polars as pl
from jinja2 import TemplateError

from nightbench.digests import code_digest, digest
from nightbench.errors import ModelError
from nightbench.inference.models import Model
from nightbench.inference.responses import REQUEST, as_row
from nightbench.items import Item
from nightbench.prompts.encoding import CausalEncoder, Chat, Encoder, Seq2SeqEncoder
from nightbench.prompts.methods import Asked, ask
from nightbench.prompts.sampling import examples_for, rank_examples, subsample
from nightbench.report.progress import say
from nightbench.stages.instances import as_items
from nightbench.stages.run import Check, Entry, Run, pair

# A request and the item that it serves. An item that cannot be asked has one row, with no key.
REQUESTS = pl.Schema(
    {
        "subset": pl.String(),
        "instance_id": pl.String(),
        "trial": pl.Int64(),
        "calibration": pl.Boolean(),
        "part": pl.Int64(),  # The sample, choice or window.
        "shots_offered": pl.Int64(),
        "shots_used": pl.Int64(),
        "truncated": pl.Boolean(),
        "error": pl.String(),
        **REQUEST,
    }
)
FITTING = ["subset", "instance_id", "trial", "shots_offered", "shots_used", "truncated"]

Asker = Callable[[list[Item], Item, int], Asked]


def materialize(run: Run) -> None:
    with run.stage("materialize") as report:
        tables = run.result("ingest").files
        for model in run.plan.models:
            encoder = cache(partial(_encoder, model))  # Not loaded if nothing has changed.
            for entry in run.plan.entries:
                path = _materialize(run, model, encoder, entry, tables[entry.name])
                report.files[pair(model, entry)] = path
                report.checks += _checks(run.store.read_frame(path, FITTING), model, entry)
    for check in report.checks:
        if not check.success:
            say(f"warning: {check.scenario} on {check.model}: {check.detail}")


def _materialize(
    run: Run, model: Model, encoder: Callable[[], Encoder], entry: Entry, table: str
) -> str:
    reader = (model.tokenizer_digest, model.prompt_format, model.libraries)
    name = digest(table, entry.limit, asdict(entry.adapter), reader, code_digest())
    path = f"requests/{name}.parquet"
    if run.store.exists(path):
        return path
    items = as_items(run.store.read_frame(table))
    try:
        frame = _requests(items, entry, partial(ask, entry.adapter, encoder()))
    except (ModelError, TemplateError) as error:
        reason = str(error)
        if isinstance(error, TemplateError):
            reason = f"The chat template of {model.spec.id} failed ({error}). Correct the template."
        frame = _requests(items, entry, lambda *_: Asked("", (), error=reason))
        path = run.path(f"unasked/{name}.parquet")  # Outside the cache, so that it is tried again.
    run.store.write_frame(path, frame)
    return path


def _encoder(model: Model) -> Encoder:
    spec = model.spec
    chat = Chat(spec.system, spec.chat_options, spec.reasoning_tags, spec.reasoning_tokens)
    if not (model.checkpoint and model.window):
        return Encoder(chat=chat if spec.chat else None)
    from nightbench.inference.loading import load_tokenizer

    kind = Seq2SeqEncoder if model.checkpoint.encoder_decoder else CausalEncoder
    return kind(load_tokenizer(model), model.window, chat=chat if spec.chat else None)


def _requests(items: list[Item], entry: Entry, asker: Asker) -> pl.DataFrame:
    adapter = entry.adapter
    groups: dict[str, dict[str, list[Item]]] = {
        "train": defaultdict(list),
        "test": defaultdict(list),
    }
    for item in items:
        groups[item.split][item.subset].append(item)
    all_train = [item for item in items if item.split == "train"]
    frames = []
    for subset, tests in groups["test"].items():
        pool = (groups["train"].get(subset) or all_train or tests) if adapter.shots else []
        chosen = subsample(tests, entry.limit, adapter.sampling)
        for trial in range(adapter.trials):
            ranked = pool and rank_examples(
                pool, adapter.shots, adapter.sampling, adapter.seed, trial
            )
            rows = [
                row
                for item in chosen
                for row in _rows(asker, examples_for(item, ranked, adapter.shots), item, trial)
            ]
            frames.append(pl.DataFrame(rows, REQUESTS))
    return pl.concat(frames)


def _rows(asker: Asker, examples: list[Item], item: Item, trial: int) -> Iterator[dict[str, Any]]:
    asked = asker(examples, item, trial)
    common = {
        "subset": item.subset,
        "instance_id": item.instance_id,
        "trial": trial,
        "shots_offered": len(examples),
        "shots_used": asked.shots_used,
        "truncated": asked.truncated,
        "error": asked.error,
    }
    # The prediction's prompt is that of its first request, which for running text is all of it.
    first = {"calibration": False, "part": 0, "prompt": asked.prompt}
    rows = [
        common | as_row(request) | {"calibration": calibration, "part": part}
        for calibration, requests in ((False, asked.requests), (True, asked.calibration))
        for part, request in enumerate(requests)
    ] or [common]
    yield rows[0] | first
    yield from rows[1:]


def _checks(requests: pl.DataFrame, model: Model, entry: Entry) -> Iterator[Check]:
    prompts, shots = requests.unique(), entry.adapter.shots
    faults = {
        "enough_examples": (
            pl.col("shots_offered") < shots,
            f"have fewer than {shots} examples, as no more exist. Add rows or lower `shots`.",
        ),
        "examples_fit_window": (
            pl.col("shots_used") < pl.col("shots_offered"),
            f"lost examples to fit {model.window} tokens; see `shots_used` in predictions.",
        ),
        "inputs_fit_window": (
            pl.col("truncated"),
            f"lost the middle of their input to fit {model.window} tokens.",
        ),
    }
    for name, (fault, text) in faults.items():
        count = len(prompts.filter(fault))
        yield Check(
            check_name=name,
            success=not count,
            severity="warning",
            detail=f"{count} of {len(prompts)} prompts {text}" if count else None,
            scenario=entry.name,
            model=model.name,
        )
