"""From predictions to a score for each item."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import polars as pl

from nightbench.answers.forms import Form
from nightbench.metrics.families import category_metrics, metrics_of
from nightbench.metrics.given import GivenMetric, as_metric
from nightbench.metrics.metric import ATTEMPT, Metric
from nightbench.suite.judges import Role
from nightbench.suite.vocabulary import Category, MethodName

GOLDS = pl.col("gold_answers")
SILENT = "The model wrote nothing to judge: its replies were empty, or cut off while it reasoned."


@dataclass(frozen=True)
class Scoring:
    """Every setting that turns a scenario's responses into scores."""

    method: MethodName
    names: tuple[str, ...]  # The main metric first.
    listed: bool = False  # Whether the choices were shown with letters.
    bare_letter: bool = False  # Whether the output must be a letter and nothing else.
    per_token: bool = True  # Whether `separate` divides by a choice's length.
    samples: int = 1
    categories: tuple[Category, ...] = ()  # Those measured beside `names`.
    balanced: bool = False  # Whether each class of gold answer weighs the same in accuracy.
    cue: str = ""  # What the model writes before its answer, which then ends at a blank line.
    vote: bool = False  # Whether the commonest answer among the samples is the one judged.
    rubric: str = ""
    rival: str = ""  # The model with whose outputs the grader compares.
    fixed_length: bool = False  # Whether a reply is meant to end at `max_tokens`.
    unavailable: tuple[str, ...] = ()  # Metrics that were named, and need log-probabilities.
    extract: str = ""  # The pattern that finds the answer, in the place of our reader.
    json_schema: str = ""  # As JSON.
    tolerance: str = ""
    given: tuple[GivenMetric, ...] = ()
    form: Form | None = None  # By which a base model's text is read, if not by HELM's rules.

    @property
    def metrics(self) -> list[Metric]:
        known = metrics_of(self.method) | {each.name: as_metric(each) for each in self.given}
        named = [known[name] for name in self.names]
        best_of = [
            replace(metric, name=f"{metric.name}@{self.samples}", all_samples=True)
            for metric in named
            if self.samples > 1 and metric.higher_is_better
            if not (metric.pooled or metric.all_samples or metric.descriptive)
        ]
        for metric in named:
            if metric.with_samples:
                best_of += metric.with_samples(self.samples)
        others = [each for name in self.categories for each in category_metrics(self.method, name)]
        return list(dict.fromkeys([*named, *best_of, *named[0].if_main, *others]))

    @property
    def perturbed_metrics(self) -> list[Metric]:
        """Those that variants get too. Judges are slow, so they see variants only if they must."""
        metrics = self.metrics
        return [
            metric
            for metric in metrics
            if not (metric.pooled or metric.descriptive)
            if metric is metrics[0] or (metric.category == "accuracy" and not metric.judges)
        ]

    @property
    def judges(self) -> list[Role]:
        return list(dict.fromkeys(role for metric in self.metrics for role in metric.judges))

    @property
    def runs_code(self) -> bool:
        return any(metric.runs_code for metric in self.metrics)

    def fitted(self, predictions: pl.DataFrame) -> "Scoring":
        """With the scales that only the values can tell."""
        return replace(self, given=tuple(each.fitted(predictions) for each in self.given))

    def instance_scores(
        self, predictions: pl.DataFrame, metrics: Sequence[Metric] | None = None
    ) -> pl.DataFrame:
        """A row for each attempt and metric; the value is null where a request failed."""
        metrics = [metric for metric in metrics or self.metrics if not metric.pooled]
        rows = usable(predictions)
        values = pl.concat(self._values(rows, metric) for metric in metrics)
        attempts = predictions.select(*ATTEMPT, "content_digest", "cluster_id", "truncated")
        names = pl.DataFrame({"metric": [metric.name for metric in metrics]})
        cells = attempts.unique(ATTEMPT, maintain_order=True).join(
            names, how="cross", maintain_order="left_right"
        )
        key = [*ATTEMPT, "metric"]
        for metric in metrics:
            if metric.where is not None:
                others = _scored_samples(predictions, metric).filter(~metric.where)
                others = others.select(*ATTEMPT, metric=pl.lit(metric.name))
                cells = cells.join(others, on=key, how="anti", maintain_order="left")
        return cells.join(values, on=key, how="left", maintain_order="left")

    def _values(self, rows: pl.DataFrame, metric: Metric) -> pl.DataFrame:
        rows = _scored_samples(rows, metric)
        if metric.rewards_silence:
            rows = rows.filter(~pl.col("is_silent"))
        weight = metric.weight.cast(pl.Float64)
        if self.balanced and metric.category == "accuracy":
            draw = ["subset", "trial", "perturbation"]
            weight /= pl.len().over(*draw, GOLDS.list.first()) / pl.len().over(draw)
        rows = rows.with_columns(weight=weight)
        if "gold" in metric.score.meta.root_names():
            rows = rows.with_columns(gold=GOLDS).explode("gold", empty_as_null=True)
        return (
            rows.with_columns(value=metric.score.cast(pl.Float64))
            .group_by(ATTEMPT)
            .agg(getattr(pl.col("value"), metric.pick)(), pl.max("weight"))
            .with_columns(metric=pl.lit(metric.name))
        )


def _scored_samples(rows: pl.DataFrame, metric: Metric) -> pl.DataFrame:
    return rows if metric.all_samples else rows.filter("likeliest")


def usable(predictions: pl.DataFrame) -> pl.DataFrame:
    """The attempts whose every request succeeded."""
    return predictions.filter(pl.col("error").is_null().all().over(ATTEMPT))
