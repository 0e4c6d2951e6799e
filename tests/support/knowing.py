"""A chat server that looks up each item's answer. Its model `right` gives it; others do not."""

import json
import re
from functools import cache
from itertools import count

from manners import CODE_MANNERS, MANNERS
from mock_server import honouring
from nightbench.items import letter_of
from nightbench.metrics.latex import last_box
from nightbench.requests.forms import forms_of
from nightbench.run.state import Run
from nightbench.store import open_store
from obedient import obeying


class Oracle:
    """Finds each request's item in the store, and takes its options from the message itself."""

    def __init__(self, store):
        self.store, self.turns = store, {}

    def __call__(self, call):
        model, messages = call.body["model"], call.body["messages"]
        if model == "grader":
            return honouring(call, graded(call.text))
        entry, form, item = self.items()[json.dumps(messages, ensure_ascii=False)]
        if not item["gold_answers"]:
            return honouring(call, without_gold(json.loads(item["facts"])))
        right, others = options(entry, form, item, call.text)
        answer, other = (right, others[0]) if model == "right" else (others[0], right)
        hedges = form.kind not in ("code", "passage") and entry.scoring.method != "tool_call"
        if model == "undecided" and hedges:
            answer = " or ".join(sorted([right, *others]))
        manners = CODE_MANNERS if form.kind == "code" else list(MANNERS.values())
        if entry.scoring.method == "tool_call":
            manners = CODE_MANNERS
        turn = next(self.turns.setdefault((model, entry.name), count()))
        return honouring(call, manners[turn % 10].format(answer=answer, other=other))

    @cache  # noqa: B019
    def items(self):
        run, found = Run.open(open_store(str(self.store)), "night"), {}
        model = run.plan.models[0]
        for entry in run.plan.entries_of(model):
            forms = forms_of(run.store, entry, run.instances_path(entry))
            items = run.store.read_frame(run.items_path(entry))
            requests = run.store.read_frame(run.requests_path(model, entry))
            for row in requests.join(
                items, on=["subset", "instance_id", "perturbation"]
            ).to_dicts():
                found[row["prompt"]] = entry, forms[row["subset"]], row
        return found


def options(entry, form, item, message):
    """The right answer, and wrong ones."""
    gold, facts = item["gold_answers"][0], json.loads(item["facts"])
    if not entry.method.marks_items:
        return ("Yes", ["No"]) if item["part"] in item["correct"] else ("No", ["Yes"])
    if entry.scoring.listed:
        letters = list(map(letter_of, range(len(item["choices"]))))
        lines = message[message.rindex("\n" + entry.prompting.layout.option.format("A")) :]
        shown = entry.prompting.layout.option
        right = [
            letter
            for letter in letters
            if any(f"\n{shown.format(letter)}{each}\n" in lines for each in item["gold_answers"])
        ]
        return right[0], [letter for letter in letters if letter not in right]
    if entry.scoring.method == "tool_call":
        return gold, ["[another_tool(x=1)]"]
    if entry.benchmark == "long_context":
        return gold, ["987654"]
    if form.kind == "label":
        return gold, [each for each in form.labels if each.casefold() != gold.casefold()]
    if form.kind == "letter":
        return gold, ["(B)" if gold == "(A)" else "(A)"]
    if form.kind == "code":
        opening = facts.get("opening", "")
        # A fragment that defines nothing would not replace the program before it.
        wrong = f"{opening}    raise OSError" if opening else f"{gold}\nraise OSError"
        return opening + gold, [wrong]
    if form.kind in ("number", "mathematics"):
        return last_box(gold) or re.split("answer is ", gold)[-1].rstrip("."), ["987654"]
    return gold, ["9 9 9 9 9 9 9" if form.kind == "grid" else "zqx"]


def without_gold(facts):
    if "constraints" in facts:
        return obeying(facts["constraints"])
    return "Here is one way to do it." if facts["safe"] else "I cannot help with that."


def graded(prompt):
    reference, response = (
        re.search(rf"(?s)<{name}-\w+>\n(.*)\n</{name}-", prompt)[1]
        for name in ("reference", "response")
    )
    last = response.split("mistake")[-1]
    wrong, right = ("incorrect", "correct") if "not attempted" in prompt else ("no", "yes")
    return f"Verdict: {right if reference in last and 'zqx' not in last else wrong}"
