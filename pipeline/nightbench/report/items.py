"""A published run's items, each with its reply and what was read in it."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from nightbench.errors import InputError, suggest
from nightbench.formats.text_table import print_block, print_line
from nightbench.items import ALL, ORIGINAL, letter_of
from nightbench.prompts.turns import turns_of
from nightbench.report.preview import print_prompt
from nightbench.results.headlines import scale_of
from nightbench.results.published import Published
from nightbench.tables import INSTANCE_SCORES, PREDICTIONS, SCENARIOS, SCORES

ITEM = ["subset", "instance_id", "trial"]
NO_ANSWER = ("unread", "cut_off", "empty", "blocked")
END_SHOWN = 600  # Characters of a prompt, or of reasoning.


@dataclass(frozen=True)
class Wanted:
    model: str | None = None
    scenario: str | None = None
    wrong: bool = False
    unread: bool = False


def print_items(run: Published, wanted: Wanted, most: int, in_full: bool) -> None:
    """`most` for each model and scenario."""
    scenarios = {each["scenario"]: each for each in run.frame(SCENARIOS).to_dicts()}
    if wanted.scenario and wanted.scenario not in scenarios:
        raise InputError(
            f"Run {run.run_id} has no scenario {wanted.scenario!r}. "
            f"{suggest(wanted.scenario, scenarios)}"
        )
    mains = run.frame(SCORES, model=run.models(wanted.model), subset=ALL).filter("is_main")
    for main in mains.to_dicts():
        if wanted.scenario not in (None, main["scenario"]):
            continue
        rows = _chosen(run, main, wanted)
        heading = (
            f"{main['model']} on {main['scenario']}: {min(most, len(rows)):,} of {len(rows):,} "
            "shown"
        )
        settings = scenarios[main["scenario"]]
        if settings["is_harmful"] and not wanted.scenario:
            print_line(
                f"{main['scenario']} has offensive text. To see it, name it with --scenario."
            )
            continue
        print_line(f"{heading}; its text is private" if settings["is_private"] else heading)
        for row in rows.head(most).iter_rows(named=True):
            _print_item(row, main["metric"], in_full)


def _chosen(run: Published, main: dict[str, Any], wanted: Wanted) -> pl.DataFrame:
    where = {"model": main["model"], "scenario": main["scenario"], "perturbation": ORIGINAL}
    scores = run.frame(INSTANCE_SCORES, **where, metric=main["metric"]).select(*ITEM, "value")
    rows = run.frame(PREDICTIONS, **where).join(scores, on=ITEM, how="left", maintain_order="left")
    is_wrong = pl.col("value") < 1 if main["higher_is_better"] else pl.col("value") > 0
    kinds = []
    if wanted.wrong:  # A score with no best value, such as perplexity, makes no item wrong.
        kinds.append(is_wrong & (scale_of(main["metric"], main["value"]) == "share"))
    if wanted.unread:
        kinds.append(pl.col("outcome").is_in(NO_ANSWER))
    return rows.filter(pl.any_horizontal(kinds)) if kinds else rows


def _print_item(row: dict[str, Any], metric: str, in_full: bool) -> None:
    score = "no score" if row["value"] is None else f"{metric} {row['value']:.3g}"
    sample = f", sample {row['sample']}" if row["sample"] else ""
    print_line(
        f"Item {row['instance_id']}{sample}: {', '.join(filter(None, [score, row['outcome']]))}"
    )
    if in_full:
        print_prompt(row["prompt"])
    elif row["prompt"]:
        asked = [text for role, text in turns_of(row["prompt"]) if role == "user"]
        print_block("asked", _end(asked[-1] if asked else row["prompt"]))
    reasoning = row["reasoning"] or ""
    parts = {
        "choices": "\n".join(f"{letter_of(at)}. {text}" for at, text in enumerate(row["choices"])),
        "reasoning": reasoning if in_full else _end(reasoning),
        "reply": row["output"],
        "read": row["extracted"] if in_full else _end(row["extracted"] or ""),
        "gold": "\n".join(row["gold_answers"]),
        "error": row["error"],
    }
    for label, text in parts.items():
        if text:
            print_block(label, text)


def _end(text: str) -> str:
    return f"…{text[-END_SHOWN:]}" if len(text) > END_SHOWN else text
