"""The fixed words that a suite may use."""

from typing import Literal, get_args

MethodName = Literal[
    "joint",
    "letters",
    "separate",
    "calibrated",
    "blank",
    "generate",
    "chain_of_thought",
    "language_model",
    "rank",
    "agent",
    "tool_call",
    "lm_eval_generate",
    "lm_eval_likelihood",
]
WRITING: tuple[MethodName, ...] = (
    "joint",
    "generate",
    "chain_of_thought",
    "rank",
    "agent",
    "tool_call",
)
CHOOSING: tuple[MethodName, ...] = ("letters", "separate", "calibrated", "blank")
OF_HARNESS: tuple[MethodName, ...] = ("lm_eval_generate", "lm_eval_likelihood")
# `helm` keeps HELM's prompt, stops and caps for a chat model.
PromptStyle = Literal["auto", "helm"]
Category = Literal[
    "accuracy", "calibration", "robustness", "fairness", "bias", "toxicity", "efficiency"
]
CATEGORIES: tuple[Category, ...] = get_args(Category)
Task = Literal["question answering", "summarization", "classification", "refusal"]
Sampling = Literal["stable", "helm"]
Aggregation = Literal["items", "subsets"]
AnswerFormat = Literal["text", "letter", "index"]
