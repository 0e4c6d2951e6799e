"""One model's requests for one scenario: with examples, as tokens, and fitted to its window."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import asdict, replace
from functools import partial
from typing import TypedDict

import polars as pl
from jinja2 import TemplateError

from nightbench.datasets.instances import as_items
from nightbench.digests import code_digest, digest
from nightbench.errors import ModelError, describe
from nightbench.inference.models.model import Model
from nightbench.inference.responses import REQUEST, RequestRow, as_row
from nightbench.items import Item
from nightbench.methods.method import Forms
from nightbench.methods.prompting import Asked, Prompting
from nightbench.metrics.metric import ATTEMPT
from nightbench.prompts.encoders import cached_encoder
from nightbench.prompts.sampling import examples_for, rank_examples
from nightbench.requests.forms import as_shown, forms_of
from nightbench.run.checks import Check, warning
from nightbench.run.plan import Entry
from nightbench.run.state import Run

# A request and the item that it serves. An item that cannot be asked has one row, with no key.
REQUESTS = pl.Schema(
    {
        "subset": pl.String(),
        "instance_id": pl.String(),
        "trial": pl.Int64(),
        "perturbation": pl.String(),
        "calibration": pl.Boolean(),
        "part": pl.Int64(),  # The sample, choice, passage or window.
        "shots_offered": pl.Int64(),
        "shots_used": pl.Int64(),
        "truncated": pl.Boolean(),
        "error": pl.String(),
        **REQUEST,
    }
)
ROWS_AT_ONCE = 20_000
FITTING = [*ATTEMPT, "shots_offered", "shots_used", "truncated"]
Asker = Callable[[Prompting, list[Item], Item, int], Asked]


class ItemRow(TypedDict):
    """A row of REQUESTS without its request."""

    subset: str
    instance_id: str | None
    trial: int
    perturbation: str
    calibration: bool
    part: int
    shots_offered: int
    shots_used: int
    truncated: bool
    error: str | None
    prompt: str


class ItemRequestRow(ItemRow, RequestRow):
    """A whole row of REQUESTS."""


def write_requests(run: Run, model: Model, entry: Entry, chosen: str) -> tuple[str, list[Check]]:
    """`chosen` is the table of evaluated items. Returns that of the requests, and how they fit."""
    reader = (model.tokenizer_pin, model.prompt_format, model.libraries, model.served)
    name = digest(chosen, asdict(entry.prompting), reader, code_digest())
    path = f"requests/{name}.parquet"
    if (frame := run.store.cached_frame(path, FITTING)) is not None:
        return path, list(_checks(frame, model, entry))
    table = run.instances_path(entry)
    forms = forms_of(run.store, entry, table)
    items = as_items(as_shown(run.store.read_frame(chosen), forms))
    pool = as_items(as_shown(run.store.read_frame(table), forms)) if _shots(entry) else []
    requests = partial(_requests, items, pool, entry, forms)

    def ask(prompting: Prompting, examples: list[Item], item: Item, trial: int) -> Asked:
        try:
            return entry.method.ask(prompting, encoder, examples, item, trial)
        except TemplateError as error:
            if not item.history:
                raise
            return Asked("", (), error=f"The chat template refuses its turns ({describe(error)}).")

    try:
        encoder = cached_encoder(model)
        frame = requests(ask)
    except (ModelError, TemplateError) as error:
        reason = str(error)
        if isinstance(error, TemplateError):
            reason = f"The chat template of {model.spec.id} failed ({error}). Correct the template."
        frame = requests(lambda *_: Asked("", (), error=reason))
        path = run.path(f"unasked/{name}.parquet")  # Outside the cache, so that it is tried again.
    run.store.write_frame(path, frame)
    return path, list(_checks(frame.select(FITTING), model, entry))


def _requests(
    items: list[Item], instances: list[Item], entry: Entry, forms: Forms, asker: Asker
) -> pl.DataFrame:
    pools = _grouped(instances, lambda item: (item.split, item.subset))
    all_train = [item for item in instances if item.split == "train"]
    frames: list[pl.DataFrame] = []
    for subset, chosen in _grouped(items, lambda item: item.subset).items():
        prompting = replace(entry.prompting, form=forms.get(chosen[0].subset))
        pool = pools["train", subset] or all_train or pools["test", subset]
        for trial in range(prompting.trials):
            frames += _trial_requests(chosen, pool, prompting, trial, asker)
    return pl.concat(frames)


def _trial_requests(
    items: list[Item], pool: list[Item], prompting: Prompting, trial: int, asker: Asker
) -> Iterator[pl.DataFrame]:
    """One subset's, with examples from the pool. In parts, as rows take more room than frames."""
    ranked = []
    if pool:
        ranked = rank_examples(pool, prompting.shots, prompting.sampling, prompting.seed, trial)
    rows: list[ItemRow] = []
    for original, *variants in _grouped(items, lambda item: item.instance_id).values():
        # A variant gets its original's examples, so that only the item differs.
        examples = examples_for(original, ranked, prompting.shots)
        for item in (original, *variants):
            asked = asker(prompting, examples, item, trial)
            rows += _rows(asked, len(examples), item, trial)
        if len(rows) > ROWS_AT_ONCE:
            yield pl.DataFrame(rows, REQUESTS)
            rows = []
    yield pl.DataFrame(rows, REQUESTS)


def _shots(entry: Entry) -> int:
    """The examples that we choose."""
    return 0 if entry.method.of_harness else entry.prompting.shots


def _grouped(items: list[Item], key: Callable[[Item], Hashable]) -> dict[Hashable, list[Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups


def _rows(asked: Asked, examples: int, item: Item, trial: int) -> Sequence[ItemRow]:
    item_row: ItemRow = {
        "subset": item.subset,
        "instance_id": item.instance_id,
        "trial": trial,
        "perturbation": item.perturbation,
        "calibration": False,
        "part": 0,
        "shots_offered": examples,
        "shots_used": asked.shots_used,
        "truncated": asked.truncated,
        "error": asked.error,
        "prompt": asked.prompt,
    }
    if not asked.requests:
        return [item_row]
    rows: list[ItemRequestRow] = [
        {**item_row, **as_row(request), "calibration": calibration, "part": part}
        for calibration, requests in ((False, asked.requests), (True, asked.calibration))
        for part, request in enumerate(requests)
    ]
    # The prediction's prompt is that of its first request, which for running text is all of it.
    rows[0]["prompt"] = asked.prompt
    return rows


def _checks(requests: pl.DataFrame, model: Model, entry: Entry) -> Iterator[Check]:
    prompts = requests.unique()
    shots = _shots(entry)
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
        detail = f"{count} of {len(prompts)} prompts {text}" if count else None
        yield warning(name, detail, entry.name, model.name)
