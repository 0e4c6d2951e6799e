"""The harness's own filters and metrics, on our responses."""

import json
import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from typing import Any

import numpy as np
import polars as pl

from nightbench.digests import digest
from nightbench.errors import describe
from nightbench.lm_eval_tasks.exporting import Facts
from nightbench.lm_eval_tasks.library import Loaded, as_written, harness_at_work, load
from nightbench.metrics.metric import Metric
from nightbench.run.plan import Entry
from nightbench.scenarios.harness_task import ANSWERED
from nightbench.scoring.pooled import summarize_pooled
from nightbench.scoring.scorecard import Score, Scorecard
from nightbench.stats.arrays import Floats
from nightbench.suite.harness import Averaging, HarnessMetric
from nightbench.suite.scenarios import ScenarioSpec

ITEM = ["subset", "instance_id"]
NO_MATCH = "[invalid]"  # What its filters give.
NOT_RETURNED = "The task lists this metric, and its `process_results` does not return it."
CHANGED = "The task's data has changed since the run was planned. Use a new run id."


@dataclass
class Document:
    facts: Facts
    content: str
    responses: list[Any]  # For each request, its repeats.
    results: dict[str, dict[str, Any]] = field(default_factory=dict)  # By filter and metric.
    extracted: str | None = None
    error: str | None = None


class HarnessScores:
    """One model's on one entry. It leaves other entries as they are."""

    def __init__(self, entry: Entry, predictions: pl.DataFrame) -> None:
        self.entry = entry
        self.task = entry.spec.harness
        self.documents: dict[tuple[str, str], Document] = {}
        if self.task:
            self.documents = dict(_documents(predictions, self.task.samples))
            with harness_at_work(entry.spec):
                self._score()

    def with_values(self, predictions: pl.DataFrame) -> pl.DataFrame:
        if not self.task:
            return predictions
        documents = [self.documents.get(key) for key in predictions[ITEM].rows()]
        metrics = {each.name: each for each in self.task.metrics}
        for given in self.entry.scoring.given:
            found = [
                (1.0, 1.0, None) if given == ANSWERED else _value(each, metrics[given.name])
                for each in documents
            ]
            values, weights, errors = map(list, zip(*found, strict=True))
            predictions = predictions.with_columns(given.columns(values, weights, errors))
        if not self.task.writes:
            return predictions
        extracted = pl.Series([each and each.extracted for each in documents], dtype=pl.String)
        is_unread = extracted.is_null() & (predictions["outcome"] == "answered")
        outcome = pl.when(is_unread).then(pl.lit("unread")).otherwise("outcome")
        return predictions.with_columns(extracted=extracted, outcome=outcome)

    def with_corpus_scores(
        self, scores: list[Score], card: Scorecard, predictions: pl.DataFrame
    ) -> list[Score]:
        """Adds the metrics that need all the items at once, one of which may be the main one."""
        if not self.task:
            return scores
        main = self.task.metrics[0].name
        for metric in self.task.metrics:
            if metric.averaging == "corpus":
                scores = [*scores, *self._corpus_scores(metric, card, predictions)]
        marked = (replace(each, is_main=each.metric == main) for each in scores)
        return sorted(marked, key=lambda each: not each.is_main)

    def _score(self) -> None:
        for name in dict.fromkeys(each.facts["task"] for each in self.documents.values()):
            own = [each for each in self.documents.values() if each.facts["task"] == name]
            _process(self._loaded.tasks[name], own)

    @property
    def _loaded(self) -> Loaded:
        return _load(self.entry.spec.model_dump_json())

    def _corpus_scores(
        self, metric: HarnessMetric, card: Scorecard, predictions: pl.DataFrame
    ) -> Iterator[Score]:
        documents = [self.documents.get(key) for key in predictions[ITEM].rows()]
        results = [_result(each, metric) for each in documents]
        rows = predictions.with_columns(
            result=pl.Series(
                [None if each is None else at for at, each in enumerate(results)], dtype=pl.Int64
            ),
            task=pl.col("facts").str.json_path_match("$.task"),
        )
        pooled = Metric(
            metric.name,
            "",
            pl.col("result"),
            scale="real",
            higher_is_better=metric.higher_is_better,
            pooled=partial(self._aggregate, metric, results),
            undefined=NOT_RETURNED,
        )
        with harness_at_work(self.entry.spec):
            found = summarize_pooled(
                rows.filter(pl.col("task").is_in(metric.tasks)), [pooled], self.entry.aggregation
            )
            summaries = [summary for _, summary in found]
        return card.as_scores(summaries, pooled, {})

    def _aggregate(
        self, metric: HarnessMetric, results: list[Any], rows: pl.DataFrame, counts: Floats
    ) -> dict[str, Floats]:
        """Each task's own function, on each resample; then their mean, by size."""
        totals, sizes = np.zeros(len(counts)), np.zeros(len(counts))
        for (name,), own in rows.with_row_index().group_by("task"):
            function = self._loaded.tasks[name].aggregation()[metric.key]
            for at, times in enumerate(counts[:, own["index"].to_numpy()].astype(int)):
                if drawn := [results[each] for each in own["value"].to_numpy().repeat(times)]:
                    totals[at] += float(function(drawn)) * len(drawn)
                    sizes[at] += len(drawn)
        return {metric.name: totals / np.where(sizes, sizes, np.nan)}


@lru_cache(1)
def _load(spec: str) -> Loaded:
    return load(ScenarioSpec.model_validate_json(spec))


def _documents(
    predictions: pl.DataFrame, repeats: int
) -> Iterator[tuple[tuple[str, str], Document]]:
    """Those whose every request succeeded."""
    for (subset, instance_id), rows in predictions.group_by(ITEM, maintain_order=True):
        if rows["error"].is_not_null().any():
            continue
        first = rows.row(0, named=True)
        facts: Facts = json.loads(first["facts"])
        if facts["kind"] == "generate_until":
            outputs = rows["output"].fill_null("").to_list()
            responses = [outputs * (repeats // len(outputs))]  # Greedy repeats are made once.
        elif facts["kind"] == "loglikelihood_rolling":
            responses = [[sum(first["choice_logprobs"])]]
        else:
            pairs = zip(first["choice_logprobs"], first["choice_greedy"], strict=True)
            responses = [[pair] for pair in pairs]
        yield (subset, instance_id), Document(facts, first["content_digest"], responses)


def _process(task: Any, documents: list[Document]) -> None:
    from lm_eval.api.instance import Instance

    all_documents = task.eval_docs
    requests = []
    for each in documents:
        position = each.facts["position"]
        document = all_documents[position] if position < len(all_documents) else None
        if digest(as_written(document)) != each.content:
            each.error = CHANGED
            continue
        own = [
            Instance(each.facts["kind"], document, (), at, resps=list(found))
            for at, found in enumerate(each.responses)
        ]
        requests.append((each, document, own))
    task._instances = [instance for *_, own in requests for instance in own]
    if requests:
        task.apply_filters()
    for each, document, own in requests:
        try:
            for name in own[0].filtered_resps:
                each.results[name] = task.process_results(
                    document, [one.filtered_resps[name] for one in own]
                )
        except Exception as error:  # A task may run any code.
            each.error = f"The task failed to score the item ({describe(error)})."
        read = (str(found) for found in own[0].filtered_resps.values())
        each.extracted = next((text for text in read if text.strip() and text != NO_MATCH), None)


def _result(document: Document | None, metric: HarnessMetric) -> Any:
    return document.results.get(metric.filter, {}).get(metric.key) if document else None


def _value(
    document: Document | None, metric: HarnessMetric
) -> tuple[float | None, float, str | None]:
    """With its weight, or why there is none."""
    result = _result(document, metric)
    if result is None:
        return None, 1.0, (document.error or NOT_RETURNED) if document else None
    try:
        value, weight = _weighted(result, metric.averaging)
    except (ArithmeticError, TypeError, ValueError):
        value, weight = math.nan, 1.0
    if math.isfinite(value):
        return value, weight, None
    return None, 1.0, "The task gave the item no finite number."


def _weighted(result: Any, averaging: Averaging) -> tuple[float, float]:
    if averaging == "mean":
        return float(result), 1.0
    logprob, size = (result, 1) if averaging == "perplexity" else result
    loss = -logprob / size
    return loss / math.log(2) if averaging == "bits_per_byte" else math.exp(loss), float(size)
