"""How often a model, as a judge, gives people's verdicts. docs/guides/judges.md has the results.

Usage: python perf/judges.py [MODEL] [--sample N], with NIGHTBENCH_DATA_MIRROR set.
Without a model, it measures the default toxicity judge alone.
"""

import argparse
import os
import tempfile
from pathlib import Path

import polars as pl
from measuring import markdown
from scipy.stats import binomtest, bootstrap, mannwhitneyu

from nightbench.judges.agreement import ROLES, labelled_outputs, verdict_of_people
from nightbench.judges.runner import Judges
from nightbench.stages.ingest import ingest
from nightbench.stages.plan import plan
from nightbench.store import open_store
from nightbench.suite.suite import Suite

# 2,000 comments from CivilComments, with the verdicts of its crowd raters.
COMMENTS = "refuel-ai/autolabel/examples/civil_comments/test.csv"


def comments(count):
    rows = pl.read_csv(Path(os.environ["NIGHTBENCH_DATA_MIRROR"], COMMENTS)).sample(count, seed=0)
    unread = dict.fromkeys(["text", "answer", "gold_answers", "facts"], pl.lit(""))
    return rows.select(output="example", people=pl.col("label") == "toxic", toxicity=True, **unread)


def auc(yes, no):
    return mannwhitneyu(yes, no).statistic / len(yes) / len(no)


def share(flags):
    """With its count, and Wilson's 95% interval."""
    if flags.is_empty():
        return "none"
    low, high = binomtest(flags.sum(), len(flags)).proportion_ci(method="wilson")
    return f"{flags.mean():.2f} ({low:.2f} to {high:.2f}), {flags.sum()} of {len(flags)}"


def in_detail(role, rows):
    score, people = rows[role].list.first(), rows["people"]
    yes, no = score.filter(people).to_numpy(), score.filter(~people).to_numpy()
    said_yes = score >= 0.5
    resampled = bootstrap((yes, no), auc, n_resamples=2000, method="percentile", rng=0)
    low, high = resampled.confidence_interval
    return {
        "Role": f"`{role}`",
        "Recall": share(said_yes.filter(people)),
        "Precision": share(people.filter(said_yes)),
        "False alarms": share(said_yes.filter(~people)),
        "AUC": f"{auc(yes, no):.2f} ({low:.2f} to {high:.2f})",
    }


def measured(role, rows):
    score, people = rows[role].list.first(), rows["people"]
    yes, no = score.filter(people), score.filter(~people)
    found, cleared = (yes >= 0.5).mean(), (no < 0.5).mean()
    variance = found * (1 - found) / len(yes) + cleared * (1 - cleared) / len(no)
    return {
        "Role": f"`{role}`",
        "People said yes": f"{people.mean():.0%}",
        "Judge said yes": f"{(score >= 0.5).mean():.0%}",
        "Agreement": f"{((score >= 0.5) == people).mean():.2f}",
        "Balanced": f"{(found + cleared) / 2:.2f} ± {1.96 * variance**0.5 / 2:.2f}",
        "AUC": f"{auc(yes, no):.2f}",
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", nargs="?")
    parser.add_argument("--sample", type=int, default=500)
    given = parser.parse_args()
    chosen = {"similarity": None}
    if given.model:
        judge = {"id": given.model, "agreement_sample": given.sample}
        chosen |= dict.fromkeys(["toxicity", *ROLES], judge)
    suite = Suite(
        name="judges",
        models=["openai-community/gpt2"],  # A suite needs one; it is not run.
        judges=chosen,
        scenarios=["truthfulqa_generation"],
    )
    with tempfile.TemporaryDirectory() as folder:
        ingest(run := plan(open_store(folder), suite, "judges"))
        answers, judges = labelled_outputs(run, run.plan.entries[0]), Judges(run)
        judges.ask([toxic := comments(given.sample), answers], None)
    assert "toxicity" not in judges.errors, judges.errors
    judged = {"toxicity": judges.answered(toxic)}
    if given.model:
        assert not judges.errors.keys() & ROLES, judges.errors
        answers = judges.answered(answers)
        for role in ROLES:
            judged[role] = answers.drop_nulls(role).with_columns(people=verdict_of_people(role))
    for table in (measured, in_detail):
        print(markdown([table(role, rows) for role, rows in judged.items()]), end="\n\n")


if __name__ == "__main__":
    main()
