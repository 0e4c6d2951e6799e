"""Methods whose answer is the option that the model finds likeliest."""

import re
from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from nightbench.answers.forms import Form
from nightbench.items import LETTERS, Item
from nightbench.methods.likelihood import CALIBRATION, OUTCOME, Likelihood
from nightbench.methods.method import Forms
from nightbench.methods.prompting import Asked, Prompting
from nightbench.metrics import choice
from nightbench.metrics.scoring import Scoring
from nightbench.prompts.encoding import Encoder
from nightbench.prompts.layout import Layout, Turn
from nightbench.scenarios import Scenario
from nightbench.suite.vocabulary import MethodName

CHOICES, LOGPROBS = pl.col("choices"), pl.col("choice_logprobs")
BLANK = re.compile("_+")
NO_BLANK = "The item has no blank. Put _ where a choice belongs, or use `method: separate`."
NO_QUESTION = Prompting("calibrated", Layout(output_prefix="Answer: "))


class Choosing(Likelihood):
    metrics = ("exact_match",)
    choices = "needed"

    def in_writing(self, scenario: Scenario) -> MethodName:
        return "joint"

    def predict(self, scoring: Scoring, rows: pl.DataFrame, forms: Forms) -> pl.DataFrame:
        scores = self._scores(scoring)
        top = scores.list.arg_max()
        letter = top.replace_strict(range(26), [*LETTERS], default=None, return_dtype=pl.String)
        longest = 1 if self.lists_choices else None  # A listed choice is scored by its letter.
        length = pl.element().str.len_chars().clip(1, longest)
        return rows.with_columns(
            outcome=OUTCOME,
            likeliest=True,
            is_silent=False,
            choice_scores=scores,
            choice_characters=CHOICES.list.eval(length),
            extracted=letter,
            answer=CHOICES.list.get(top),
            output=letter if self.lists_choices else CHOICES.list.get(top),
            confidence=1 / choice.shares(scores).list.sum(),
            right=choice.top_is_correct(scores) == 1,
        )

    def _continuations(self, item: Item) -> Sequence[str]:
        return item.choices

    def _scores(self, scoring: Scoring) -> pl.Expr:
        return LOGPROBS


class Letters(Choosing):
    name = "letters"
    lists_choices = True

    def form(self, scenario: Scenario, metrics: Sequence[str]) -> Form:
        return Form("letter", cue="")

    def _continuations(self, item: Item) -> Sequence[str]:
        return LETTERS[: len(item.choices)]


class Separate(Choosing):
    name = "separate"

    def _scores(self, scoring: Scoring) -> pl.Expr:
        return LOGPROBS / pl.col("choice_tokens") if scoring.per_token else LOGPROBS


class Calibrated(Choosing):
    name = "calibrated"

    def _requests(
        self,
        prompting: Prompting,
        encoder: Encoder,
        examples: Sequence[Item],
        item: Item,
        trial: int,
    ) -> Asked:
        asked = super()._requests(prompting, encoder, examples, item, trial)
        bare, gap = encoder.render(self.compose(NO_QUESTION, (), Item("")))
        return replace(asked, calibration=encoder.scoring(bare, [gap + x for x in item.choices]))

    def _lists(self) -> dict[str, pl.Expr]:
        return super()._lists() | {"calibration_logprobs": pl.col("logprob").filter(CALIBRATION)}

    def _scores(self, scoring: Scoring) -> pl.Expr:
        return LOGPROBS - pl.col("calibration_logprobs")


class Blank(Choosing):
    """Each choice fills the blank in turn, and the words after the blank are what is scored."""

    name = "blank"
    converses = False

    def _requests(
        self,
        prompting: Prompting,
        encoder: Encoder,
        examples: Sequence[Item],
        item: Item,
        trial: int,
    ) -> Asked:
        if not BLANK.search(item.input):
            return Asked(item.input, (), error=NO_BLANK)
        requests = []
        for at in range(len(item.choices)):
            filled = self.compose(prompting, examples, replace(item, correct=[at]))
            requests += encoder.scoring(filled.as_text(), [filled.last.gap + filled.last.answer])
        return Asked(item.input, requests)

    def _turn(self, prompting: Prompting, item: Item) -> Turn:
        before, *after = BLANK.split(item.input, maxsplit=1)
        return Turn(before + item.gold_answers[0], " ", "".join(after).strip())
