"""Methods in which the model writes its answer."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from nightbench.answers.forms import Form
from nightbench.digests import digest
from nightbench.inference.engine.requests import NO_TOKENS, Request
from nightbench.items import Item
from nightbench.methods import continuations, patterns, replies
from nightbench.methods.method import CLASSES, Forms, Method
from nightbench.methods.outcomes import is_silent
from nightbench.methods.prompting import Asked, Prompting
from nightbench.metrics import exact
from nightbench.metrics.metric import ATTEMPT
from nightbench.metrics.scoring import Scoring
from nightbench.prompts import conversation
from nightbench.prompts.encoding import Encoder
from nightbench.prompts.layout import THINK, Turn
from nightbench.scenarios import Scenario
from nightbench.suite.vocabulary import Category

LOGPROB = pl.col("output_logprob")
DECODING = frozenset({"max_tokens", "stop", "temperature"})
SAMPLING = frozenset({"samples", "vote", "token_cap"})
GRADING = frozenset({"rubric", "rival"})

TEXT_MATCHES = (
    "exact_match",
    "quasi_exact_match",
    "prefix_exact_match",
    "quasi_prefix_exact_match",
)
LABELLING = ("quasi_exact_match", *TEXT_MATCHES, *CLASSES)
LABELLING_TASKS = ("classification", "sentiment analysis", "toxicity detection")
TASK_METRICS = {
    "question answering": ("f1_score", *TEXT_MATCHES, "rouge_l", "bleu_1", "bleu_4"),
    "summarization": (
        *("rouge_2", "rouge_1", "rouge_l", "summac", "BERTScore-F", "BERTScore-P", "BERTScore-R"),
        *("summarization_coverage", "summarization_density", "summarization_compression"),
    ),
    **dict.fromkeys(LABELLING_TASKS, LABELLING),
}
MATHEMATICAL = {"math_equiv", "math_equiv_chain_of_thought", "symbolic_equiv"}
FINAL_ANSWER = 'End your answer with "The answer is" and the {}.'
TOKENS_TO_REASON = 256


class Writing(Method):
    keys = DECODING | SAMPLING | {"extract"}
    writes = True

    def limited(self, prompting: Prompting, scenario: Scenario) -> Prompting:
        return replace(prompting, max_tokens=scenario.max_tokens, stop=scenario.stop)

    def form(self, scenario: Scenario, metrics: Sequence[str]) -> Form:
        if self.lists_choices and scenario.has_choices:
            return Form("letter")
        if scenario.form:
            return scenario.form
        if not scenario.has_answers:
            return Form("prose")
        if exact.NUMERIC.intersection(metrics):
            return Form("number")
        if MATHEMATICAL.intersection(metrics):
            return Form("mathematics")
        if scenario.task == "summarization":
            return Form("passage", cue="", wanted="the summary")
        return Form(classes=scenario.task in LABELLING_TASKS)

    def gather(self, answered: pl.DataFrame) -> pl.DataFrame:
        names = {"part": "sample", "text": "output", "logprob": "output_logprob"}
        return answered.rename(names | {"length": "output_tokens"}).drop("peak_memory_bytes")

    def predict(self, scoring: Scoring, rows: pl.DataFrame, forms: Forms) -> pl.DataFrame:
        if scoring.extract:
            read = patterns.read(scoring, rows, forms)
        elif forms:
            read = replies.read(scoring, rows, forms)
        elif scoring.form:
            read = replies.read(scoring, rows, dict.fromkeys(rows["subset"], scoring.form))
        else:
            read = self._read_text(scoring, rows)
        # A base model that ends its text at once has answered so; a chat model has not answered.
        silent = is_silent("cut_off", "empty") if forms else is_silent("cut_off")
        return _with_likeliest(read, scoring.vote).with_columns(
            is_silent=silent,
            judged=pl.col("extracted" if scoring.extract else "output").fill_null(""),
            json_schema=pl.lit(scoring.json_schema),
            tolerance=pl.lit(scoring.tolerance),
        )

    def _read_text(self, scoring: Scoring, rows: pl.DataFrame) -> pl.DataFrame:
        return continuations.read(scoring, rows)

    def _requests(
        self,
        prompting: Prompting,
        encoder: Encoder,
        examples: Sequence[Item],
        item: Item,
        trial: int,
    ) -> Asked:
        prompt = self._prompt(prompting, encoder, examples, item)
        request = encoder.generation(prompt, decoding(prompting, bool(encoder.chat)))
        if share := prompting.token_cap // prompting.samples:
            request = replace(request, max_tokens=min(request.max_tokens, share))
        if prompting.least_tokens:
            request = encoder.within_window(request, prompting.least_tokens, bool(examples))
        return Asked(prompt, samples(request, prompting, item, trial))

    def _prompt(
        self, prompting: Prompting, encoder: Encoder, examples: Sequence[Item], item: Item
    ) -> str:
        return encoder.render(self.compose(prompting, examples, item))[0]


class Joint(Writing):
    name = "joint"
    metrics = (*TEXT_MATCHES, "no_answer_rate")
    choices = "needed"
    lists_choices = True

    def limited(self, prompting: Prompting, scenario: Scenario) -> Prompting:
        return replace(prompting, max_tokens=1)

    def takes_bare_letter(self, prompting: Prompting) -> bool:
        return prompting.max_tokens == 1


class FreeText(Writing):
    keys = Writing.keys | GRADING | {"json_schema", "tolerance"}
    writes_freely = True

    def _own_metrics(self, scenario: Scenario) -> tuple[str, ...]:
        if scenario.has_answers:
            return super()._own_metrics(scenario)
        return ("refusal_rate",) if scenario.task == "refusal" else ()


class Generate(FreeText):
    name = "generate"
    metrics = (*TEXT_MATCHES, "f1_score")

    def limited(self, prompting: Prompting, scenario: Scenario) -> Prompting:
        return replace(super().limited(prompting, scenario), chat_stop=scenario.chat_stop)

    def _own_metrics(self, scenario: Scenario) -> tuple[str, ...]:
        if scenario.has_answers and not scenario.has_choices and scenario.task in TASK_METRICS:
            return TASK_METRICS[scenario.task]
        return super()._own_metrics(scenario)

    def _own_inapplicable(self, scenario: Scenario) -> dict[Category, str]:
        if scenario.task != "summarization":
            return {}
        return {"calibration": "A summary is not right or wrong, so confidence predicts nothing."}


class ChainOfThought(FreeText):
    name = "chain_of_thought"
    metrics = ("exact_match", "quasi_exact_match", "no_answer_rate")
    lists_choices = True

    def shots(self, scenario: Scenario) -> int:
        # Examples that show no working would teach the model to skip its own.
        unworked = scenario.has_choices and "working" not in scenario.provides
        return 0 if unworked else scenario.shots

    def limited(self, prompting: Prompting, scenario: Scenario) -> Prompting:
        # Reasoning may hold blank lines; it is over when the model starts the next question.
        if opening := prompting.layout.input_prefix.strip():
            prompting = replace(prompting, stop=(f"\n{opening}",))
        elif prompting.shots:
            prompting = replace(prompting, stop=("\n\n",))
        return replace(prompting, max_tokens=max(scenario.max_tokens, TOKENS_TO_REASON))

    def _own_inapplicable(self, scenario: Scenario) -> dict[Category, str]:
        return {"calibration": "The probability is that of all the reasoning, not of the answer."}

    def _instructions(self, prompting: Prompting, item: Item) -> str:
        instructions = super()._instructions(prompting, item)
        if prompting.form:
            return instructions
        request = FINAL_ANSWER.format("letter" if item.choices else "result")
        return f"{instructions} {request}".lstrip()

    def _turn(self, prompting: Prompting, item: Item) -> Turn:
        question, answer = self._question_and_answer(prompting.layout, item)
        cue = prompting.layout.output_prefix + THINK
        if prompting.form:
            working = item.facts.get("working", "")
            return conversation.turn(prompting.form, question, cue, answer, working)
        if item.choices or "answer is" not in answer:
            answer = f"The answer is {answer}."
        return Turn(question + cue, " ", item.facts.get("working", answer))

    def _read_text(self, scoring: Scoring, rows: pl.DataFrame) -> pl.DataFrame:
        return continuations.read(scoring, rows, concluded=True)


def decoding(prompting: Prompting, chat: bool) -> Request:
    """A request that has no prompt yet."""
    stop = prompting.stop
    if chat and prompting.chat_stop is not None:
        stop = prompting.chat_stop
    return Request(
        NO_TOKENS,
        max_tokens=prompting.max_tokens,
        stop=stop,
        temperature=prompting.temperature,
        top_p=prompting.top_p,
        answer_tokens=prompting.answer_tokens,
    )


def samples(request: Request, prompting: Prompting, item: Item, trial: int) -> list[Request]:
    def seed(sample: int) -> int:
        # 31 bits, which is what servers accept.
        return int(digest(prompting.seed, item.subset, item.instance_id, trial, sample), 16) % 2**31

    return [
        replace(request, seed=seed(sample) if prompting.temperature else 0)
        for sample in range(prompting.samples)
    ]


def _with_likeliest(rows: pl.DataFrame, vote: bool) -> pl.DataFrame:
    """Marks the likeliest of an item's samples; with `vote`, of those with the commonest answer."""
    merit = LOGPROB.fill_null(0)
    if vote:
        rows = rows.with_columns(votes=pl.col("ballot").count().over(*ATTEMPT, "ballot"))
        merit = pl.struct("votes", merit, -pl.col("sample"))
    return rows.with_columns(likeliest=(merit.rank("ordinal", descending=True) == 1).over(ATTEMPT))
