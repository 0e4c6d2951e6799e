"""The likelihood of running text, or of an answer that follows it."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from nightbench.items import Item
from nightbench.methods.likelihood import OUTCOME, Likelihood
from nightbench.methods.method import NO_RUNNING_TEXT, Forms
from nightbench.methods.prompting import Asked, Prompting
from nightbench.metrics.scoring import Scoring
from nightbench.prompts.encoding import Encoder
from nightbench.scenarios import Scenario
from nightbench.suite.vocabulary import Category, MethodName


class LanguageModel(Likelihood):
    name = "language_model"
    metrics = ("bits_per_byte", "perplexity")
    choices = "refused"
    converses = False

    def in_writing(self, scenario: Scenario) -> MethodName | None:
        return "generate" if scenario.has_answers else None

    def ask(
        self,
        prompting: Prompting,
        encoder: Encoder,
        examples: Sequence[Item],
        item: Item,
        trial: int = 0,
    ) -> Asked:
        if not item.answers:
            windows = list(encoder.windows(item.input))
            return Asked(item.input, windows, error=None if windows else NO_RUNNING_TEXT)
        as_text = replace(encoder, chat=None) if encoder.chat else encoder
        return super().ask(prompting, as_text, examples, item, trial)

    def predict(self, scoring: Scoring, rows: pl.DataFrame, forms: Forms) -> pl.DataFrame:
        scored = (" " + pl.col("gold_answers").list.first()).fill_null(pl.col("prompt"))
        return rows.with_columns(
            outcome=OUTCOME, likeliest=True, is_silent=False, scored_bytes=scored.str.len_bytes()
        )

    def _continuations(self, item: Item) -> Sequence[str]:
        return item.answers[:1]

    def _own_metrics(self, scenario: Scenario) -> tuple[str, ...]:
        return self.metrics

    def _own_inapplicable(self, scenario: Scenario) -> dict[Category, str]:
        reasons = super()._own_inapplicable(scenario)
        reasons["calibration"] = "Only the given text is scored, so the model gives no answer."
        if not scenario.has_answers:
            changed = "The text is its own answer, so a reworded one is another item."
            reasons |= {"robustness": changed, "fairness": changed}
        return reasons
