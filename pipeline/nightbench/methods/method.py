"""What every method declares, and how any of them fits an item into the model's window."""

from abc import ABC, abstractmethod
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Literal

import polars as pl

from nightbench.answers.forms import Form
from nightbench.inference.cluster.sharding import Player
from nightbench.items import Item, letter_of
from nightbench.methods.prompting import Asked, Prompting
from nightbench.metrics.scoring import Scoring
from nightbench.prompts import conversation
from nightbench.prompts.encoding import Encoder
from nightbench.prompts.layout import Layout, Prompt, Turn
from nightbench.scenarios import Scenario
from nightbench.suite.vocabulary import Category, MethodName
from nightbench.tables import Table

CLASSES = ("classification_macro_f1", "classification_micro_f1")
SILENT = "The model scores or picks given text, and writes none of its own."
NO_FIT = (
    "The item cannot fit the model's window, even with its input cut. "
    "Shorten its choices or the instructions, or lower `max_tokens`."
)
TOO_LONG = "The text is longer than the model's window, and cutting it would change the task."
NO_RUNNING_TEXT = "An encoder-decoder gives no likelihood to running text."
BEYOND_THE_MODEL = (TOO_LONG, NO_RUNNING_TEXT)  # Errors that are no fault of a run's.

Forms = Mapping[str, Form]  # By subset; empty unless the model is asked in conversation.


class Method(ABC):
    name: MethodName
    keys: frozenset[str] = frozenset()  # Of a suite entry, among those that not all methods take.
    metrics: tuple[str, ...] = ()  # By default, the main one first.
    choices: Literal["needed", "optional", "refused"] = "optional"
    needs: str | None = None  # What a scenario must provide.
    lists_choices = False  # Whether it shows them, with letters.
    writes = False  # Whether the model writes; else it gives the likelihood of a text.
    writes_freely = False  # Whether it writes text of its own, which a person could rate.
    converses = True  # Whether a chat model gets the prompt as turns.
    plays = False  # Whether a request stands for a whole episode.
    of_harness = False  # Whether another harness has made the prompts, examples and all.
    marks_items = True  # Whether a prediction is an item's one answer.

    # Settings, where the suite gives none.

    def layout(self, scenario: Scenario) -> Layout:
        if self.lists_choices and scenario.has_choices and scenario.listed_layout:
            return scenario.listed_layout
        return scenario.layout

    def shots(self, scenario: Scenario) -> int:
        return scenario.shots

    def limited(self, prompting: Prompting, scenario: Scenario) -> Prompting:
        """With its `max_tokens` and stops."""
        return prompting

    def form(self, scenario: Scenario, metrics: Sequence[str]) -> Form | None:
        """What a chat model is told about its answer; None if it is asked as in HELM."""
        return None

    def in_writing(self, scenario: Scenario) -> MethodName | None:
        """What takes its place for a model that cannot be scored by likelihood."""
        return None

    def default_metrics(self, scenario: Scenario) -> tuple[str, ...]:
        return scenario.metrics.get(self.name) or self._own_metrics(scenario)

    def inapplicable(self, scenario: Scenario) -> dict[Category, str]:
        """The categories that have no sound definition here, with the reasons."""
        reasons = self._own_inapplicable(scenario)
        if self.writes and not (scenario.has_answers or "constraints" in scenario.provides):
            for category in ("accuracy", "calibration", "robustness", "fairness"):
                reasons[category] = "There is no right answer."
        return reasons | dict(scenario.inapplicable)

    def takes_bare_letter(self, prompting: Prompting) -> bool:
        """Whether the output must be a letter and nothing else."""
        return False

    def picks_a_choice(self, has_choices: bool) -> bool:
        return has_choices and (self.lists_choices or not self.writes)

    # From items to requests.

    def ask(
        self,
        prompting: Prompting,
        encoder: Encoder,
        examples: Sequence[Item],
        item: Item,
        trial: int = 0,
    ) -> Asked:
        """Drops examples from the last; then cuts the middle of the input, keeping its ends."""

        def attempt(shots: int, cut: int = 0) -> Asked | None:
            shown = replace(item, input=_without_middle(item.input, cut)) if cut else item
            asked = self._requests(prompting, encoder, examples[:shots], shown, trial)
            fits = all(map(encoder.fits, [*asked.requests, *asked.calibration]))
            return replace(asked, shots_used=shots, truncated=cut > 0) if fits else None

        for shots in reversed(range(len(examples) + 1)):
            if asked := attempt(shots):
                return asked
        if prompting.whole_input:
            return Asked("", (), error=TOO_LONG)
        cuts = range(len(item.input))
        cut = bisect_left(cuts, True, key=lambda cut: attempt(0, cut) is not None)
        if cut in cuts and (asked := attempt(0, cut)):
            return asked
        return Asked(self._requests(prompting, encoder, (), item, trial).prompt, (), error=NO_FIT)

    def compose(self, prompting: Prompting, examples: Sequence[Item], item: Item) -> Prompt:
        turns = [
            replace(self._turn(prompting, each), history=each.history) for each in [*examples, item]
        ]
        return Prompt(prompting.layout, self._instructions(prompting, item), turns[:-1], turns[-1])

    def player(self, scenario: Scenario) -> Player | None:
        """What a worker answers each request with, where that takes several calls."""
        return None

    # From responses to predictions.

    def own_tables(self, predictions: pl.DataFrame) -> dict[Table, pl.DataFrame]:
        """What it publishes besides."""
        return {}

    @abstractmethod
    def gather(self, answered: pl.DataFrame) -> pl.DataFrame:
        """From a row for each request to a row for each prediction."""

    @abstractmethod
    def predict(self, scoring: Scoring, rows: pl.DataFrame, forms: Forms) -> pl.DataFrame:
        """Adds `outcome`, `extracted` and `likeliest`, and the columns that its metrics read."""

    @abstractmethod
    def _requests(
        self,
        prompting: Prompting,
        encoder: Encoder,
        examples: Sequence[Item],
        item: Item,
        trial: int,
    ) -> Asked: ...

    def _own_metrics(self, scenario: Scenario) -> tuple[str, ...]:
        return (*self.metrics, *CLASSES) if scenario.task == "classification" else self.metrics

    def _own_inapplicable(self, scenario: Scenario) -> dict[Category, str]:
        return {"bias": SILENT, "toxicity": SILENT}

    def _instructions(self, prompting: Prompting, item: Item) -> str:
        stated = prompting.layout.instructions.replace("{subset}", item.subset.replace("_", " "))
        return stated or item.instructions

    def _turn(self, prompting: Prompting, item: Item) -> Turn:
        layout = prompting.layout
        question, answer = self._question_and_answer(layout, item)
        if prompting.form:
            return conversation.turn(prompting.form, question, layout.output_prefix, answer)
        cue = layout.output_prefix.rstrip()
        return Turn(question + cue, layout.output_prefix[len(cue) :], answer)

    def _question_and_answer(self, layout: Layout, item: Item) -> tuple[str, str]:
        question = layout.input_prefix + item.input + layout.input_suffix
        answers = item.gold_answers
        if self.lists_choices and item.choices:
            for at, text in enumerate(item.choices):
                question += f"{layout.option.format(letter_of(at))}{text}\n"
            answers = list(map(letter_of, item.correct))
        return question, answers[0] if answers else "n/a"


def _without_middle(text: str, cut: int) -> str:
    head = (len(text) - cut) // 2
    return text[:head] + text[head + cut :]
