"""From raw outcomes to predictions and per-item scores, for each prompting method."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import polars as pl

from nightbench.items import LETTERS
from nightbench.metrics import choice, extraction, likelihood, text
from nightbench.metrics.metric import Metric
from nightbench.suite import Method

ATTEMPT = ["subset", "instance_id", "trial"]
OUTPUT, CHOICES = pl.col("output"), pl.col("choices")

FAMILIES: dict[tuple[Method, ...], list[Metric]] = {
    ("generate", "joint", "chain_of_thought"): text.METRICS,
    ("letters", "separate", "calibrated"): choice.METRICS,
    ("language_model",): likelihood.METRICS + likelihood.ANSWER_METRICS,
}


def metrics_of(method: Method, has_answers: bool = True) -> dict[str, Metric]:
    family = next(metrics for methods, metrics in FAMILIES.items() if method in methods)
    return {metric.name: metric for metric in (family if has_answers else likelihood.METRICS)}


@dataclass(frozen=True)
class Scoring:
    """Every setting that turns a scenario's responses into scores."""

    method: Method
    names: tuple[str, ...]  # The main metric first.
    listed: bool = False  # Whether the choices were shown with letters.
    bare_letter: bool = False  # Whether the output must be a letter and nothing else.
    per_token: bool = True  # Whether `separate` divides by a choice's length.
    samples: int = 1

    @property
    def metrics(self) -> list[Metric]:
        plain = [metrics_of(self.method)[name] for name in self.names]
        best_of = [
            replace(metric, name=f"{metric.name}@{self.samples}")
            for metric in plain
            if self.samples > 1 and metric.higher_is_better
        ]
        return plain + best_of

    def predictions(self, outcomes: pl.DataFrame) -> pl.DataFrame:
        """Adds `extracted`, and the columns that this method's metrics read."""
        if self.method == "language_model":
            answer = " " + pl.col("gold_answers").list.first()
            return outcomes.with_columns(
                scored_bytes=answer.fill_null(pl.col("prompt")).str.len_bytes()
            )
        if self.method in ("letters", "separate", "calibrated"):
            return self._chosen(outcomes)
        return self._lettered(outcomes) if self.listed else self._written(outcomes)

    def instance_scores(self, predictions: pl.DataFrame) -> pl.DataFrame:
        """A row for each item, trial and metric; the value is null where a request failed."""
        usable = predictions.filter(pl.col("error").is_null().all().over(ATTEMPT))
        values = _best_values(usable, self.metrics)
        attempts = predictions.select(*ATTEMPT, "content_digest", "cluster_id", "truncated")
        names = pl.DataFrame({"metric": [metric.name for metric in self.metrics]})
        return (
            attempts.unique(ATTEMPT, maintain_order=True)
            .join(names, how="cross", maintain_order="left_right")
            .join(values, on=[*ATTEMPT, "metric"], how="left", maintain_order="left")
        )

    def _chosen(self, outcomes: pl.DataFrame) -> pl.DataFrame:
        scores = pl.col("choice_logprobs")
        if self.method == "calibrated":
            scores -= pl.col("calibration_logprobs")
        elif self.method == "separate" and self.per_token:
            scores /= pl.col("choice_tokens")
        top = scores.list.arg_max()
        letter = top.replace_strict(range(26), [*LETTERS], default=None, return_dtype=pl.String)
        length = pl.element().str.len_chars().clip(1, 1 if self.listed else None)
        return outcomes.with_columns(
            choice_scores=scores,
            choice_characters=CHOICES.list.eval(length),
            extracted=letter,
            output=letter if self.listed else CHOICES.list.get(top),
        )

    def _lettered(self, outcomes: pl.DataFrame) -> pl.DataFrame:
        # After reasoning, the model had more than the one token that a bare letter takes.
        bare = pl.col("reasoning").is_null() & self.bare_letter
        letter = (
            pl.when(bare).then(text.trimmed(OUTPUT)).otherwise(extraction.stated_letter(OUTPUT))
        )
        index = extraction.choice_index(letter, CHOICES)
        return outcomes.with_columns(
            extracted=pl.when(index.is_not_null()).then(letter),
            answer=CHOICES.list.get(index).fill_null(""),
        )

    def _written(self, outcomes: pl.DataFrame) -> pl.DataFrame:
        answer = text.trimmed(OUTPUT)
        numeric = text.NUMERIC.intersection(self.names)
        if self.method == "chain_of_thought":
            stated = extraction.stated_answer(OUTPUT)
            answer = stated.fill_null(answer if numeric else "")
        found = extraction.final_number(answer) if numeric else answer.replace("", None)
        return outcomes.with_columns(answer=answer, extracted=found)


def _best_values(usable: pl.DataFrame, metrics: Sequence[Metric]) -> pl.DataFrame:
    """The best over the gold answers: of the likeliest sample, or for `name@k` of any."""
    likeliest = pl.col("output_logprob").fill_null(0).rank("ordinal", descending=True) == 1
    rows = usable.with_columns(likeliest=likeliest.over(ATTEMPT), gold="gold_answers").explode(
        "gold", empty_as_null=True
    )
    return pl.concat(
        (rows if "@" in metric.name else rows.filter("likeliest"))
        .with_columns(value=metric.score.cast(pl.Float64), weight=metric.weight.cast(pl.Float64))
        .group_by(ATTEMPT)
        .agg(pl.col("value", "weight").max())
        .with_columns(metric=pl.lit(metric.name))
        for metric in metrics
    )
