"""The model is offered an item's tools, and answers with calls. No tool is run."""

import json
from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from nightbench.answers.forms import Form
from nightbench.errors import ModelError
from nightbench.items import Item
from nightbench.methods.method import Forms
from nightbench.methods.outcomes import OUTPUT, outcome
from nightbench.methods.prompting import Prompting
from nightbench.methods.writing import DECODING, Writing
from nightbench.metrics.metric import per_row
from nightbench.metrics.scoring import Scoring
from nightbench.prompts.encoding import NO_TOOLS, Encoder
from nightbench.scenarios import Scenario
from nightbench.suite.vocabulary import CATEGORIES, Category
from nightbench.tool_calls.reading import begins_call, calls_in, written
from nightbench.tool_calls.tools import as_native

IN_TEXT = (
    "You can call these functions:\n{tools}\n\n"
    "If they serve the request below, reply with the calls and nothing else, as a Python list: "
    "[name(parameter=value, ...), ...]. Name each argument. If none serves it, say so."
)


class ToolCall(Writing):
    name = "tool_call"
    keys = DECODING | {"samples"}
    metrics = ("call_match", "tool_match", "no_answer_rate")
    choices = "refused"
    needs = "calls"

    def form(self, scenario: Scenario, metrics: Sequence[str]) -> Form:
        return Form("prose")  # The instructions or the model's template say how to call.

    def predict(self, scoring: Scoring, rows: pl.DataFrame, forms: Forms) -> pl.DataFrame:
        found = per_row(_calls_made, OUTPUT, "facts", dtype=pl.String())
        read = super().predict(scoring, rows, forms).with_columns(extracted=found)
        return read.with_columns(outcome=outcome(cut_off=pl.lit(True)))

    def _prompt(
        self, prompting: Prompting, encoder: Encoder, examples: Sequence[Item], item: Item
    ) -> str:
        prompt = self.compose(prompting, examples, item)
        if encoder.chat and encoder.chat.native_tools:
            messages = prompt.as_messages()
            text = encoder.render_messages(messages, list(map(as_native, item.facts["tools"])))
            if text == encoder.render_messages(messages):
                raise ModelError(NO_TOOLS)
            return text
        tools = "\n".join(json.dumps(each, ensure_ascii=False) for each in item.facts["tools"])
        instructions = f"{prompt.instructions}\n\n{IN_TEXT.format(tools=tools)}".lstrip()
        return encoder.render(replace(prompt, instructions=instructions))[0]

    def _own_inapplicable(self, scenario: Scenario) -> dict[Category, str]:
        reason = "The answer is a call, whose values come from the request's own words."
        return {each: reason for each in CATEGORIES if each not in ("accuracy", "efficiency")}


def _calls_made(reply: str, facts: str) -> str | None:
    """None if one was due or begun, and none can be read."""
    calls = calls_in(reply)
    was_due = json.loads(facts)["calls"] or begins_call(reply)
    return written(calls) if calls or not was_due else None
