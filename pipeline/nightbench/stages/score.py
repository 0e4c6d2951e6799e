"""Responses to predictions, per-item scores and summaries, one model and scenario at a time."""

from functools import partial

import polars as pl

from nightbench.audits import evidence
from nightbench.audits.runner import run_audits
from nightbench.code_execution.runner import CodeRunner
from nightbench.functions.scoring import function_checks, with_function_values
from nightbench.inference.cluster.connection import Cluster
from nightbench.inference.cluster.local_pool import local_pool
from nightbench.inference.models.model import Model
from nightbench.judges.runner import Judges
from nightbench.lm_eval_tasks.scoring import HarnessScores
from nightbench.requests.failures import Failure
from nightbench.results.parts import delete_parts
from nightbench.run.checks import Check, warn
from nightbench.run.plan import Entry
from nightbench.run.reports import Report
from nightbench.run.state import Run
from nightbench.scoring.descriptions import write_descriptions
from nightbench.scoring.models import failures, method_check, write_model_row
from nightbench.scoring.predictions import delete_predictions, read_predictions, write_predictions
from nightbench.scoring.scorecard import Scorecard
from nightbench.scoring.writing import write_scores
from nightbench.threats.assessment import assess_threats


def score(run: Run, cluster: Cluster | None = None) -> list[Failure]:
    """Returns the judges' failures, which leave their metrics null and the others scored."""
    run = run.without_lost()
    with run.stage("score") as report:
        delete_parts(run)
        method_checks = _predict(run, report)

        judges = Judges(run)
        judges.collect_verdicts(cluster)
        programs = CodeRunner(run)
        programs.run_all(cluster)

        report.checks += _score_all(run, judges, programs)
        delete_predictions(run)
        write_descriptions(run)
        report.checks += [*judges.checks, *programs.checks, *method_checks]

        run_audits(run, cluster, report)
        assess_threats(run)
    warn(report.checks)
    return judges.failures


def _predict(run: Run, report: Report) -> list[Check]:
    checks = []
    prompts = run.result("materialize").prompt_count
    with local_pool(prompts, len(run.plan.entries)) as run_jobs:
        for model in run.plan.models:
            entries = run.plan.entries_of(model)
            usages = run_jobs(partial(write_predictions, run, model, each) for each in entries)
            for entry, usage in zip(entries, usages, strict=True):
                checks.append(method_check(model, entry, usage))
                report.request_count += len(usage)
                report.failed_count += len(failures(usage))
            write_model_row(run, model, pl.concat(usages))
    return checks


def _score_all(run: Run, judges: Judges, programs: CodeRunner) -> list[Check]:
    pairs, prompts = run.plan.pairs(), run.result("materialize").prompt_count
    # The judges' answers are too many to send to each process.
    with local_pool(prompts, 1 if judges.queues else len(pairs)) as run_jobs:
        found = run_jobs(
            partial(_score, run, model, entry, judges, programs) for model, entry in pairs
        )
    return [check for checks in found for check in checks]


def _score(
    run: Run, model: Model, entry: Entry, judges: Judges, programs: CodeRunner
) -> list[Check]:
    predictions = read_predictions(run, model, entry)
    predictions = judges.with_verdicts(entry, predictions)
    predictions = programs.with_results(entry, predictions)
    predictions = with_function_values(entry.scoring, predictions)
    harness = HarnessScores(entry, predictions)
    predictions = harness.with_values(predictions)
    entry = entry.model_copy(update={"scoring": entry.scoring.fitted(predictions)})

    categories = {each.label: each.category for each in entry.perturbations}
    card = Scorecard(
        entry.scoring, entry.aggregation, categories, entry.demographics, judges.errors
    )
    item_scores = card.instance_scores(predictions)
    rows = [*card.summaries(predictions, item_scores), *judges.agreement_rows(entry, card)]
    rows = harness.with_corpus_scores(rows, card, predictions)

    write_scores(run, model, entry, predictions, item_scores, rows)
    evidence.keep(run, model, entry, predictions, item_scores)
    return list(function_checks(entry.scoring, predictions, entry.name, model.name))
