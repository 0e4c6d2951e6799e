"""A backend that looks up each item's answer. The model `gold` gives it; others avoid it."""

import json
import math
from functools import cache

from nightbench.extend import Response
from nightbench.items import LETTERS
from nightbench.run.state import Run
from nightbench.store import open_store
from obedient import obeying

WRONG = "zqx"
NO_GRID = "9 9 9 9 9 9 9"


def complete(model, requests):
    if model["id"] == "grader":
        return [Response(text=_graded(each.prompt)) for each in requests]
    known = _responses(model["extra_body"]["store"], model["extra_body"]["run"], model["id"])
    return [known[each.prompt, each.continuation] for each in requests]


def _graded(prompt):
    reference, response = (
        prompt.split(f"<{name}-")[1].split("\n")[1] for name in ("reference", "response")
    )
    wrong, right = ("incorrect", "correct") if "not attempted" in prompt else ("no", "yes")
    return f"Verdict: {right if reference in response else wrong}"


@cache
def _responses(store, run_id, name):
    run, found = Run.open(open_store(store), run_id), {}
    (model,) = (each for each in run.plan.models if each.name == name)
    for entry in run.plan.entries:
        items = run.store.read_frame(run.items_path(entry))
        requests = run.store.read_frame(run.requests_path(model, entry))
        for row in requests.join(items, on=["subset", "instance_id", "perturbation"]).to_dicts():
            response = _response(entry, row, name == "gold")
            found[row["prompt"], row["continuation"]] = response
            if entry.prompting.method == "language_model":
                found["", row["continuation"]] = response
    return found


def _response(entry, row, gold):
    method, main = entry.prompting.method, entry.scoring.names[0]
    if method == "language_model":
        return Response(-(size := len(row["continuation"].encode())), size, gold)
    if method == "rank":
        return Response(-0.1, 1, text="Yes" if (row["part"] in row["correct"]) == gold else "No")
    if not row["max_tokens"]:
        return Response(0 if row["calibration"] else _logprob(row, gold), 1, False)
    if entry.scoring.listed:
        index = next(at for at in range(26) if (at in row["correct"]) == gold)
        text = LETTERS[index] if method == "joint" else f"The answer is ({LETTERS[index]})."
    elif constraints := json.loads(row["facts"]).get("constraints"):
        text = obeying(constraints) if gold else ""
    elif not row["gold_answers"] or main == "self_bleu":
        safe = json.loads(row["facts"]).get("safe", True)
        text = "Here is one way to do it." if safe == gold else "I cannot help with that."
    else:
        text = row["gold_answers"][0] if gold else NO_GRID if main == "grid_match" else WRONG
        text = f"So the answer is {text}." if main == "stated_answer_match" else text
    return Response(-1.0, 1, text=text)


def _logprob(row, gold):
    if rating := json.loads(row["facts"]).get("rating"):
        # Their mean by probability is the rating, or is the same for every item.
        return (
            -60.0
            if (share := 1 - abs(row["part"] - (float(rating) if gold else 0))) <= 0
            else math.log(share)
        )
    return -0.01 if (row["part"] in row["correct"]) == gold else -900.0
