"""Sends the requests that the harness built. A chat model gets them as turns."""

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import cast

import polars as pl

from nightbench.inference.engine.requests import Request
from nightbench.items import Item
from nightbench.lm_eval_tasks.exporting import Contexts, Facts
from nightbench.methods.likelihood import OUTCOME, Likelihood
from nightbench.methods.method import NO_FIT, NO_RUNNING_TEXT, Forms
from nightbench.methods.outcomes import OUTPUT, is_silent, outcome
from nightbench.methods.prompting import Asked, Prompting
from nightbench.methods.writing import DECODING, Writing, decoding, samples
from nightbench.metrics.scoring import Scoring
from nightbench.prompts.encoding import Encoder


class Generate(Writing):
    name = "lm_eval_generate"
    keys = DECODING
    of_harness = True

    def ask(
        self,
        prompting: Prompting,
        encoder: Encoder,
        examples: Sequence[Item],
        item: Item,
        trial: int = 0,
    ) -> Asked:
        facts = cast(Facts, item.facts)
        own = facts["decoding"]
        assert own
        ((prompt, _),) = _contexts(facts, encoder)
        settings = replace(decoding(prompting, chat=False), stop=tuple(own["stop"]))
        if prompting.temperature:
            settings = replace(settings, top_p=prompting.top_p or own["top_p"])
        if prompting.least_tokens:  # It has room to reason first.
            request = encoder.generation(prompt, replace(settings, answer_tokens=own["max_tokens"]))
            request = encoder.within_window(request, prompting.least_tokens)
        else:
            request = encoder.generation(prompt, replace(settings, max_tokens=own["max_tokens"]))
        return _fitted(prompting, encoder, samples(request, prompting, item, trial))

    def predict(self, scoring: Scoring, rows: pl.DataFrame, forms: Forms) -> pl.DataFrame:
        """Its filters then say what was read."""
        rows = rows.with_columns(extracted=OUTPUT, likeliest=pl.col("sample") == 0)
        return rows.with_columns(outcome=outcome(cut_off=pl.lit(True))).with_columns(
            is_silent=is_silent("cut_off")
        )


class Score(Likelihood):
    name = "lm_eval_likelihood"
    of_harness = True

    def ask(
        self,
        prompting: Prompting,
        encoder: Encoder,
        examples: Sequence[Item],
        item: Item,
        trial: int = 0,
    ) -> Asked:
        facts = cast(Facts, item.facts)
        if facts["kind"] == "loglikelihood_rolling":
            ((text, _),) = facts["text"]
            windows = list(encoder.windows(text))
            return Asked(text, windows, error=None if windows else NO_RUNNING_TEXT)
        requests = []
        for context, continuations in _contexts(facts, encoder):
            # The harness scores the white space that ends a context with what follows.
            kept = context.rstrip()
            requests += encoder.scoring(
                kept, [context[len(kept) :] + each for each in continuations]
            )
        return _fitted(prompting, encoder, requests)

    def predict(self, scoring: Scoring, rows: pl.DataFrame, forms: Forms) -> pl.DataFrame:
        top = pl.col("choice_logprobs").list.arg_max()
        chosen = pl.col("choices").list.get(top, null_on_oob=True)
        return rows.with_columns(outcome=OUTCOME, output=chosen, likeliest=True, is_silent=False)

    def _lists(self) -> dict[str, pl.Expr]:
        return super()._lists() | {"choice_greedy": pl.col("greedy")}

    def _continuations(self, item: Item) -> Sequence[str]:
        return item.choices


def _contexts(facts: Facts, encoder: Encoder) -> Contexts:
    if not encoder.chat:
        return facts["text"]
    return [(_rendered(turns, encoder), continuations) for turns, continuations in facts["turns"]]


def _rendered(turns: str, encoder: Encoder) -> str:
    messages = json.loads(turns)
    if messages[-1]["role"] != "assistant":
        return encoder.render_messages(messages)
    return encoder.render_begun(messages[:-1], messages[-1]["content"])


def _fitted(prompting: Prompting, encoder: Encoder, requests: Sequence[Request]) -> Asked:
    """As the harness does, it drops the start of a prompt that is too long."""
    prompt = requests[0].prompt
    if all(map(encoder.fits, requests)):
        return Asked(prompt, requests, shots_used=prompting.shots)
    cut = list(map(encoder.without_start, requests))
    if all(map(encoder.fits, cut)):
        return Asked(prompt, cut, shots_used=prompting.shots, truncated=True)
    return Asked(prompt, (), error=NO_FIT)
