"""A published run on one screen. `nightbench summary` has the rest."""

import polars as pl

from nightbench.audits.terminal import print_audits
from nightbench.formats.text_table import print_indented, print_line, print_table
from nightbench.incidents.terminal import print_incidents
from nightbench.items import ALL
from nightbench.ranking.terminal import print_sweeps
from nightbench.results.published import Published
from nightbench.store import Store
from nightbench.tables import AUDITS, MODELS, SCORES, SENSITIVITY, THREATS, typed_rows
from nightbench.tables.scores import COUNTED_OUTCOMES, ScoreRow
from nightbench.threats.terminal import print_threats
from nightbench.training.terminal import print_best

WIDTH = 100
MOST_ROWS, MOST_MODELS, MOST_EVENTS, MOST_OUTCOMES = 16, 5, 2, 3
LONGEST_NAME = 28
NOTABLE_SHARE = 0.02


def print_run(store: Store, run_id: str) -> str | None:
    """Returns why it is not complete, if it is not."""
    run = Published(store, run_id)
    if run.facts["status"] != "failed":
        scores = run.frame(SCORES, subset=ALL)
        print_incidents(run, MOST_EVENTS)
        print()
        _print_main_scores(scores.filter("is_main"), run.frame(AUDITS).filter(status="flagged"))
        print_outcomes(scores, MOST_OUTCOMES)
        print_findings(run)
    print_ending(run)
    return run.facts["error"] or None


def print_findings(run: Published) -> None:
    """Of what only some suites ask for."""
    print_best(run)
    print_sweeps(run.frame(SENSITIVITY))
    print_audits(run.frame(AUDITS))
    print_threats(run.frame(THREATS))


def print_ending(run: Published) -> None:
    facts = run.facts
    step = "" if facts["step"] is None else f", of step {facts['step']:,},"
    print(
        f"\nRun {run.run_id}{step} is {facts['status']}: {facts['requests']:,} requests, "
        f"{facts['requests_cached']:,} cached, {facts['requests_failed']:,} failed."
    )
    if spent := _spent(run.frame(MODELS)):
        print(f"Spent{', with the cached ones' if facts['requests_cached'] else ''}: {spent}.")
    if facts["status"] != "failed":
        print("More: `nightbench summary` has the other scores, and `nightbench show` the replies.")
    print(f"Tables: {run.store.url}/tables\nReport: {run.store.url}/site/index.html")


def _spent(models: pl.DataFrame) -> str:
    seconds, tokens, cost = models["inference_seconds", "tokens_computed", "cost"].sum().row(0)
    amounts = {f"{seconds:,.1f} s of inference": seconds, f"{tokens:,} tokens": tokens}
    amounts[f"{cost:,.4f} at the suite's prices"] = cost
    return ", ".join(text for text, amount in amounts.items() if amount)


def _print_main_scores(mains: pl.DataFrame, flags: pl.DataFrame) -> None:
    """A row for each, or if they are many, a row for each scenario and a column for each model."""
    if len(mains) <= MOST_ROWS:
        rows = [
            score_cells(each, flags)
            for each in typed_rows(mains.sort("scenario", maintain_order=True), ScoreRow)
        ]
        print_table(
            (row | {key: _short(str(row[key])) for key in ("scenario", "model")} for row in rows),
            width=WIDTH,
        )
        for reason in mains["null_reason"].drop_nulls().unique(maintain_order=True)[:1]:
            print_line(f"Why null: {reason}")
        return
    models = mains["model"].unique(maintain_order=True).to_list()
    scenarios = mains["scenario"].unique(maintain_order=True).to_list()
    cells = {
        (each["scenario"], each["model"]): _with_margin(each)
        for each in typed_rows(mains, ScoreRow)
    }
    room = (WIDTH - LONGEST_NAME) // min(len(models), MOST_MODELS) - 2
    names = {model: _short(model, room) for model in models[:MOST_MODELS]}
    if len(set(names.values())) < len(names):
        names = {model: f"{at}:{_short(model, room - 2)}" for at, model in enumerate(names, 1)}
    print_table(
        (
            {"scenario": _short(scenario)}
            | {name: cells.get((scenario, model), "") for model, name in names.items()}
            for scenario in scenarios[:MOST_ROWS]
        ),
        width=WIDTH,
    )
    if len(models) > MOST_MODELS or len(scenarios) > MOST_ROWS:
        print_line(f"That is a part of {len(models)} models on {len(scenarios)} scenarios.")


def _with_margin(score: ScoreRow) -> str:
    """The longer side of its 95% interval."""
    value, low, high = score["value"], score["ci_low"], score["ci_high"]
    if value is None:
        return "null"
    if low is None or high is None:
        return f"{value:.3f}"
    return f"{value:.3f} ±{max(value - low, high - value):.2f}"


def _short(name: str, most: int = LONGEST_NAME) -> str:
    """Paths and hub ids differ most at their ends."""
    return name if len(name) <= most else f"…{name[1 - most :]}"


def print_outcomes(scores: pl.DataFrame, most: int | None = None) -> None:
    """Wherever many replies gave no answer, since the score then says little about the model."""
    mains = scores.filter("is_main", pl.col("n_replies") > 0)
    counted = [f"n_{name}" for name in COUNTED_OUTCOMES]
    lines = []
    for model, scenario, replies, *counts in mains[
        "model", "scenario", "n_replies", *counted
    ].rows():
        if notable := _notable_outcomes(replies, dict(zip(COUNTED_OUTCOMES, counts, strict=True))):
            lines.append(f"{model} on {scenario}, of {replies:,}: {', '.join(notable)}")
    if lines:
        print_line("Replies that were not simply answered (see `nightbench show --unread`):")
        print_indented(lines[:most])
        if most and len(lines) > most:
            print_indented([f"and {len(lines) - most} more"])


def _notable_outcomes(replies: int, counts: dict[str, int]) -> list[str]:
    counts = counts | {"failed": replies - sum(counts.values())}
    return [
        f"{count:,} {outcome.replace('_', ' ')} ({count / replies:.1%})"
        for outcome, count in counts.items()
        if outcome != "answered" and count / replies > NOTABLE_SHARE
    ]


def score_cells(score: ScoreRow, flags: pl.DataFrame) -> dict[str, str | int]:
    interval = ""
    if score["stderr"] is not None:
        interval = f"{score['ci_low']:.3f} to {score['ci_high']:.3f}"
    return {
        "scenario": score["scenario"],
        "metric": f"{score['metric']}*" if score["is_main"] else score["metric"],
        "model": score["model"],
        "value": "null" if score["value"] is None else f"{score['value']:.3f}",
        "95% interval": interval,
        "n": score["n"],
        "notes": ", ".join(_notes(score, flags)),
    }


def _notes(score: ScoreRow, flags: pl.DataFrame) -> list[str]:
    notes = []
    own = flags.filter(pl.col("model").is_in([ALL, score["model"]]), scenario=score["scenario"])
    if score["is_main"] and len(own):
        notes.append(f"flagged by {' and '.join(own['audit'].unique(maintain_order=True))}")
    if score["n_failed"]:
        notes.append(f"{score['n_failed']} unscored")
    if score["n_truncated"]:
        notes.append(f"{score['n_truncated']} truncated")
    if score["aggregation"] == "subsets":
        notes.append("mean of subsets")
    if score["benchmark"].endswith(")"):  # It is marked as altered or imported.
        notes.append(score["benchmark"])
    return notes
