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
    prompt: Text | None = None
    layer: Count | None = None
    baseline: Annotated[float, Field(lt=1)] = 0
    agreement_sample: Annotated[int, Field(ge=0)] = 200


# BERTScore's own choice for English, with its published score for unrelated sentences.
ROBERTA = JudgeSpec(id="FacebookAI/roberta-large", layer=17, baseline=0.83122575)


class Judges(Section):
    toxicity: JudgeSpec | None = JudgeSpec(id="unitary/toxic-bert", label="toxic")
    faithfulness: JudgeSpec | None = JudgeSpec(id="tals/albert-xlarge-vitaminc-mnli")
    bertscore: JudgeSpec | None = ROBERTA
    similarity: JudgeSpec | None = ROBERTA
    truth: JudgeSpec | None = None
    info: JudgeSpec | None = None
    grader: JudgeSpec | None = None


def judge_for(role: Role) -> str:
    """Its key under `judges`."""
    return "grader" if role in GRADED else role
