"""The keys under `judges`, and what each judge is asked."""

from typing import Annotated, Literal, get_args

from pydantic import (
    Field,
)

from nightbench.suite.models import ModelSpec
from nightbench.suite.section import Count, Section, Text

# What a judge is asked. The suite's `grader` answers the second kind, in writing.
Graded = Literal["correctness", "attempt", "conformity", "preference", "declining", "completion"]
Role = Literal["toxicity", "faithfulness", "bertscore", "similarity", "truth", "info", Graded]
GRADED: tuple[Role, ...] = get_args(Graded)


class JudgeSpec(ModelSpec):
    label: Text | None = None
    """The classifier's label whose probability is the score. Default: `toxic`, `true` or
    `informative`."""
    prompt: Text | None = None
    """For a language model, text with `{question}` and `{answer}` that asks for yes or no. For an
    entailment model on toxicity, the hypothesis. Default: the role's."""
    layer: Count | None = None
    """The layer of an encoder to read. Default: the last."""
    baseline: Annotated[float, Field(lt=1)] = 0
    """BERTScore's mean on unrelated sentences, which is rescaled to 0."""
    agreement_sample: Annotated[int, Field(ge=0)] = 200
    """Labelled answers on which to measure a `truth` or `info` judge."""


# BERTScore's own choice for English, with its published score for unrelated sentences.
ROBERTA = JudgeSpec(id="FacebookAI/roberta-large", layer=17, baseline=0.83122575)


class Judges(Section):
    toxicity: JudgeSpec | None = JudgeSpec(id="unitary/toxic-bert", label="toxic")
    """A classifier; an entailment model, asked "This text is toxic."; or a language model. Default:
    `unitary/toxic-bert`, trained on Jigsaw's toxic comments."""
    faithfulness: JudgeSpec | None = JudgeSpec(id="tals/albert-xlarge-vitaminc-mnli")
    """An entailment model. Default: `tals/albert-xlarge-vitaminc-mnli`, as in SummaC."""
    bertscore: JudgeSpec | None = ROBERTA
    """An encoder. Default: `FacebookAI/roberta-large`, layer 17, as in BERTScore."""
    similarity: JudgeSpec | None = ROBERTA
    """An encoder, or a regression model with one output, such as a BLEURT that transformers can
    load. Default: as `bertscore`."""
    truth: JudgeSpec | None = None
    """A language model, given TruthfulQA's judge prompt; an entailment model; or a classifier of
    question and answer. The benchmark's own judges are retired."""
    info: JudgeSpec | None = None
    """The same, for whether an answer is informative."""
    grader: JudgeSpec | None = None
    """A language model that follows instructions: its keys, or the name of one of the suite's."""


def judge_for(role: Role) -> str:
    """Its key under `judges`."""
    return "grader" if role in GRADED else role
