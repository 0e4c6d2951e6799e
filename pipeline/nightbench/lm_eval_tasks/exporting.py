"""A task's documents as items, each with the requests that the harness builds for it."""

import json
from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby
from typing import Any, TypedDict

from nightbench.lm_eval_tasks.identity import FEWSHOT_SEED, ItemNames
from nightbench.lm_eval_tasks.library import as_written

DEFAULT_MAX_TOKENS = 256  # The harness's.
CAP_KEYS = ("max_gen_toks", "max_new_tokens", "max_tokens", "max_completion_tokens")

Contexts = list[tuple[str, list[str]]]  # Each with the continuations to score after it.


class Decoding(TypedDict):
    stop: list[str]
    max_tokens: int
    temperature: float
    top_p: float | None


class Facts(TypedDict):
    task: str
    position: int  # Among the task's documents.
    kind: str  # The harness's type of request.
    text: Contexts
    turns: Contexts  # The same for a chat model, with each context as JSON messages.
    decoding: Decoding | None


def exported_items(task: Any, subset: str, limit: int | None) -> Iterator[dict[str, Any]]:
    """The fields of each `Item`."""
    as_text = _requests(task, limit)
    as_turns = _requests(
        task, limit, apply_chat_template=True, fewshot_as_multiturn=True, chat_template=_as_json
    )
    names = ItemNames()
    for position, requests in as_text.items():
        first = requests[0]
        writes = first.request_type == "generate_until"
        if len(requests) > 1 and any(each.request_type != "loglikelihood" for each in requests):
            raise ValueError("it asks an item in several ways, which nightbench does not do")
        instance_id, content = names(as_written(first.doc))
        continuations = [str(each.args[1]).strip() for each in requests] if requests[1:] else []
        yield {
            "input": first.args[0][-1000:] or " ",
            "instance_id": instance_id,
            "content": content,
            "subset": subset,
            "choices": continuations if len(set(continuations)) > 1 else [],
            "answers": _answers(task, first.doc, continuations),
            "facts": Facts(
                task=task.task_name,
                position=position,
                kind=first.request_type,
                text=_contexts(requests),
                turns=_contexts(as_turns[position]),
                decoding=decoding_of(first.args[1]) if writes else None,
            ),
        }


def decoding_of(settings: dict[str, Any]) -> Decoding:
    stop = settings.get("until") or []
    caps = (int(settings[key]) for key in CAP_KEYS if settings.get(key))
    samples = settings.get("do_sample")
    temperature = float(settings.get("temperature", 1 if samples else 0))
    return Decoding(
        stop=[each for each in ([stop] if isinstance(stop, str) else stop) if each],
        max_tokens=next(caps, DEFAULT_MAX_TOKENS),
        temperature=0.0 if samples is False else temperature,
        top_p=settings.get("top_p"),
    )


def _requests(task: Any, limit: int | None, **options: object) -> dict[int, list[Any]]:
    """By the document's position."""
    task.set_fewshot_seed(FEWSHOT_SEED)
    task.build_all_requests(limit=limit, **options)
    found = defaultdict(list)
    for each in task.instances:
        found[each.doc_id].append(each)
    return found


def _as_json(messages: list[dict[str, str]], add_generation_prompt: bool = True) -> str:
    return json.dumps(messages)


def _contexts(requests: list[Any]) -> Contexts:
    if requests[0].request_type != "loglikelihood":
        return [(requests[0].args[0], [])]
    shared = groupby(requests, lambda each: each.args[0])
    return [(context, [str(each.args[1]) for each in own]) for context, own in shared]


def _answers(task: Any, document: Any, choices: list[str]) -> list[str]:
    """Only to be shown."""
    target = task.doc_to_target(document)
    by_index = dict(enumerate(choices))
    targets = target if isinstance(target, list) else [target]
    return [
        str(by_index.get(each, each) if isinstance(each, int) else each)[-1000:].strip()
        for each in targets
    ]
