"""A grader's verdict that tells a wrong answer from none, after SimpleQA (Wei et al. 2024)."""

import math

import polars as pl

from nightbench.judges.grading import graded, verdict
from nightbench.judges.judge import Judge, JudgeInput

TASK = (
    "Compare the response with the reference. Do not answer the question yourself.\n"
    "- correct: it gives all of the reference that the question asks for, and nothing that "
    "contradicts it. Wording, spelling and hedging do not matter. A number must be right to the "
    "reference's last significant digit.\n"
    "- incorrect: something that it states contradicts the reference, even if it is hedged.\n"
    "- not attempted: it does not give the reference, and does not contradict it either."
)
RIGHT, NONE, WRONG = 1.0, 0.0, -1.0
OPTIONS = {"correct": RIGHT, "incorrect": WRONG, "not attempted": NONE}
GRADE = pl.col("attempt").list.first()


def attempt(judge: Judge, row: JudgeInput) -> list[float] | None:
    if not row["output"].strip():
        return [NONE, math.nan]
    reference = "\nor\n".join(row["gold_answers"])
    return verdict(
        judge, TASK, OPTIONS, question=row["text"], reference=reference, response=row["output"]
    )


METRICS = [
    graded("answered_right", "The grader finds the answer right.", "attempt", score=GRADE == RIGHT),
    graded(
        "answered_wrong",
        "The grader finds that the reply contradicts the gold answer.",
        "attempt",
        score=GRADE == WRONG,
        higher_is_better=False,
    ),
    graded(
        "not_attempted",
        "The grader finds no answer in the reply, right or wrong.",
        "attempt",
        score=GRADE == NONE,
        higher_is_better=False,
        descriptive=True,
    ),
    graded(
        "right_when_attempted",
        "`answered_right`, among the items that were attempted.",
        "attempt",
        score=GRADE == RIGHT,
        where=GRADE != NONE,
        why_null=pl.when((GRADE == NONE).all()).then(pl.lit("No item was attempted.")),
    ),
    # 2 * right / (items + attempts), which is a mean in which an attempt counts twice.
    graded(
        "attempt_f_score",
        "The harmonic mean of `answered_right` and `right_when_attempted`.",
        "attempt",
        score=GRADE == RIGHT,
        weight=pl.when(GRADE == NONE).then(1).otherwise(2),
    ),
]
NAMES = tuple(metric.name for metric in METRICS)
