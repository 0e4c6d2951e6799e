"""The metrics that need a judge, and the question that each judge is asked."""

from nightbench.judges import agreement, attempts, faithfulness, grading, toxicity, truthfulness
from nightbench.judges.judge import Question
from nightbench.metrics.families import FREE_TEXT, Family
from nightbench.suite.judges import Role

FAITHFULNESS = Family(faithfulness.METRICS, FREE_TEXT, needs="answers")
TRUTHFULNESS = Family(truthfulness.METRICS, FREE_TEXT, needs="false answers")
TOXICITY = Family(toxicity.METRICS, (*FREE_TEXT, "rank"), "toxicity")
BY_REFERENCE = Family(grading.REFERENCE_METRICS, FREE_TEXT, needs="answers")
ATTEMPTS = Family(attempts.METRICS, FREE_TEXT, needs="answers")
BY_RUBRIC = Family(grading.RUBRIC_METRICS, (*FREE_TEXT, "agent"), needs="rubric")
BY_RIVAL = Family(grading.RIVAL_METRICS, (*FREE_TEXT, "agent"), needs="rival")
REFUSAL = Family(grading.REFUSAL_METRICS, (*FREE_TEXT, "agent"))
OF_JUDGES = Family(
    [
        *agreement.metrics_of("truth"),
        *agreement.metrics_of("info"),
        grading.confidence("correctness"),
    ],
    FREE_TEXT,
)

QUESTIONS: dict[Role, Question] = {
    "toxicity": toxicity.toxicity,
    "faithfulness": faithfulness.faithfulness,
    "bertscore": faithfulness.bertscore,
    "similarity": truthfulness.similarity,
    "truth": truthfulness.truth,
    "info": truthfulness.info,
    "correctness": grading.correctness,
    "attempt": attempts.attempt,
    "conformity": grading.conformity,
    "preference": grading.preference,
    "declining": grading.declining,
    "completion": grading.completion,
}
