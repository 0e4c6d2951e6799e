"""What a model will be sent."""

import json

import polars as pl

from nightbench.formats.text_table import print_block, print_line
from nightbench.inference.engine.requests import Request
from nightbench.inference.models.model import Model
from nightbench.inference.responses import REQUEST, as_requests
from nightbench.items import ORIGINAL
from nightbench.prompts.turns import Turn, turns_of
from nightbench.run.plan import Entry
from nightbench.run.state import Run


def print_preview(run: Run, items: int, raw: bool) -> None:
    for model, entry in run.plan.pairs():
        if entry.private:
            print_line(f"{model.name} on {entry.name}: it is `private`, so its text is not shown.")
            continue
        requests = run.store.read_frame(run.requests_path(model, entry))
        first = requests.filter(perturbation=ORIGINAL, trial=0, calibration=False)
        for rows in first.partition_by("subset", "instance_id")[:items]:
            _print_item(model, entry, rows, raw)


def print_prompt(prompt: str, raw: bool = False) -> None:
    turns = [] if raw else turns_of(prompt)
    for role, text in turns or [Turn("text", prompt)]:
        print_block(role, text)


def _print_item(model: Model, entry: Entry, rows: pl.DataFrame, raw: bool) -> None:
    instance_id, prompt, error = rows["instance_id", "prompt", "error"].row(0)
    print_line(f"{model.name} on {entry.name}, item {instance_id}, by {entry.prompting.method}")
    print_prompt(prompt, raw)
    if error:
        print_block("error", error)
        return
    requests = as_requests(rows.select(REQUEST.names()))
    if requests[0].max_tokens:
        print_block(
            "stops", ", ".join(map(_quoted, requests[0].stop)) or "none, but the end of its reply"
        )
        print_block("cap", _cap(requests[0]))
        print_block("decoding", _decoding(requests[0], len(requests)))
    else:
        scored = [_quoted(each.continuation) for each in requests if each.continuation != prompt]
        print_block("scored", "\n".join(scored) if prompt and requests[0].prompt else "all of it")
    if rows["truncated"][0] or rows["shots_used"][0] < rows["shots_offered"][0]:
        print_block("note", f"It was shortened to fit {model.window} tokens.")


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _cap(request: Request) -> str:
    answer = f", and {request.answer_tokens:,} after any reasoning" if request.answer_tokens else ""
    return f"{request.max_tokens:,} tokens{answer}"


def _decoding(request: Request, samples: int) -> str:
    if not request.temperature:
        return "greedy"
    top_p = f", top_p {request.top_p:g}" if request.top_p else ""
    return f"temperature {request.temperature:g}{top_p}, samples: {samples}"
