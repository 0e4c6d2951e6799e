"""Checkpoints as text."""

import polars as pl

from nightbench.formats.text_table import print_indented, print_line
from nightbench.items import ALL
from nightbench.results.published import Published
from nightbench.training.best import standings
from nightbench.training.bisecting import Found

STEPS_NAMED, SCENARIOS_NAMED = 10, 3
MOST_OF_THE_DROP = 0.5


def print_best(run: Published) -> None:
    if run.facts["step"] is None or not run.facts["official"]:
        return
    found = standings(run.store, run.facts["suite"])
    if (count := found["step"].n_unique()) < 2:
        return
    print_line(f"Of {count} checkpoints of {found['model'][-1]}:")
    lines = [_best_line(own) for own in found.partition_by("scenario")[:SCENARIOS_NAMED]]
    if opened := found.filter("opens_incident")["step"].unique().sort().to_list():
        lines.append(f"An incident opened at {_steps(opened)}.")
    print_indented(lines)


def _best_line(rows: pl.DataFrame) -> str:
    scenario, step, value = rows.filter(standing="best")["scenario", "step", "value"].row(0)
    tied = rows.filter(standing="tied")["step"].to_list()
    others = f"{_steps(tied)} cannot be told from it" if tied else "every other is behind it"
    where = "Over all scenarios" if scenario == ALL else f"On {scenario}"
    return f"{where} the best is step {step:,} ({value:.3f}); {others}."


def _steps(steps: list[int]) -> str:
    more = f" and {len(steps) - STEPS_NAMED} more" if len(steps) > STEPS_NAMED else ""
    return (
        f"{'step' if len(steps) == 1 else 'steps'} {', '.join(map(str, steps[:STEPS_NAMED]))}{more}"
    )


def print_found(found: Found) -> None:
    change = found.last_change
    print_line(
        f"The drop of {found.model} on {found.scenario} began at step {found.first_bad.step}."
    )
    lines = [
        f"From step {found.last_good.step} to it, {found.metric} changed by {change.delta:+.3f} "
        f"(95% interval {change.low:+.3f} to {change.high:+.3f}).",
        f"That is {found.share:.0%} of the whole drop of {found.whole.delta:+.3f}.",
        f"The chance that each of its {found.runs} runs was placed rightly is about "
        f"{min(found.confidence, 0.99):.0%}.",
    ]
    if found.share < MOST_OF_THE_DROP:
        lines.append("The score fell gradually, and this is only where it passed half way.")
    lines.append(
        f"To see the items: nightbench compare {found.last_good.run_id} {found.first_bad.run_id}"
    )
    print_indented(lines if found.runs else lines[:2] + lines[3:])
