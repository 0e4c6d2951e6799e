"""Served models whose every answer a test chooses."""

import re
from contextlib import contextmanager

from helpers import write_rows
from mock_server import honouring, refusal, serving
from nightbench.digests import digest


@contextmanager
def scripted_nights(run, folder):
    """Yields a function that publishes a night from `{model: {scenario: [output, ...]}}`.

    Every right answer is `yes`. True and False stand for `yes` and `no`, and None for a failure.
    `columns` gives an item's further columns from its number. `model` has keys for each model.
    """
    outputs = {}

    def answer(call):
        scenario, item = re.search(r"(\w+) item (\d+)", call.text).groups()
        said = outputs[call.body["model"]][scenario][int(item)]
        if said is None:
            return refusal(400, f"cannot do {call.text}")
        return honouring(call, {True: "yes", False: "no"}.get(said, said))

    def night(
        run_id, answers, date=None, entry=None, options=(), columns=None, model=None, **settings
    ):
        outputs.update(answers)
        entries = []
        for name, said in next(iter(answers.values())).items():
            rows = [{"text": f"{name} item {at}", "answer": "yes"} for at in range(len(said))]
            if columns:
                rows = [row | columns(at) for at, row in enumerate(rows)]
            path = write_rows(folder / f"{name}.csv", rows)
            file = {"path": path, "prompt": "{text}", "answer": "answer", "metrics": "exact_match"}
            entries.append(file | (entry or {}))
        models = [
            {
                "id": name,
                "backend": "openai",
                "base_url": url,
                "revision": digest(said),
                "retries": 0,
                "chat": False,
                **(model or {}),
            }
            for name, said in answers.items()
        ]
        options = [*options, *(["--run-date", date] if date else [])]
        settings = {"categories": ["accuracy"], "models": models} | settings
        return run(*entries, run_id=run_id, options=options, **settings)

    with serving(answer) as (url, _):
        yield night


@contextmanager
def scripted_model(replies):
    """Yields a model's keys and the calls. `replies` is a function of a call, or a dict by text."""

    def answer(call):
        if call.body.get("echo"):
            return refusal(404, "no such endpoint")
        if callable(replies):
            return honouring(call, replies(call))
        return honouring(call, next(text for key, text in replies.items() if key in call.text))

    with serving(answer) as (url, calls):
        yield {"id": "model", "backend": "openai", "base_url": url, "retries": 0}, calls


def right(count, of):
    return [True] * count + [False] * (of - count)
