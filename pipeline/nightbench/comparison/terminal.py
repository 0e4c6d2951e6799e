"""Comparisons as text or Markdown."""

import polars as pl

from nightbench.comparison.flips import FlipRow
from nightbench.comparison.verdicts import MOVED
from nightbench.formats.text_table import if_known, print_line, print_table
from nightbench.items import ALL, ORIGINAL
from nightbench.prompts.turns import turns_of
from nightbench.tables import typed_rows
from nightbench.tables.comparisons import ComparisonRow

OUTPUT_CHARACTERS = 60
NOTABLE = pl.col("is_alarm") | pl.col("verdict").is_in(MOVED)


def print_changes(comparisons: pl.DataFrame, markdown: bool) -> None:
    """The watched comparisons, the alarms first."""
    watched = comparisons.filter("is_watched").sort(
        ~pl.col("is_alarm"), ~NOTABLE, maintain_order=True
    )
    counts = watched.group_by("verdict", maintain_order=True).len().rows()
    alarms = watched["is_alarm"].sum()
    head = "1 alarm" if alarms == 1 else f"{alarms or 'No'} alarms"
    print_line(f"{head}: {', '.join(f'{count} {verdict}' for verdict, count in counts)}.", markdown)
    print_table(map(_change_cells, typed_rows(watched, ComparisonRow)), markdown)


def print_improvements(comparisons: pl.DataFrame, most: int | None = None) -> None:
    """Each score once, however many baselines it beat. With `most`, on one line."""
    key = ["model", "scenario", "subset", "perturbation", "metric"]
    improved = comparisons.filter(verdict="improved").unique(key, keep="first", maintain_order=True)
    if len(improved) and most:
        named = [
            f"{row['model']} on {row['scenario']} ({row['delta']:+.3f})"
            for row in improved.head(most).to_dicts()
        ]
        more = f", and {len(improved) - most} more" if len(improved) > most else ""
        print_line(f"Significantly improved: {', '.join(named)}{more}.")
    elif len(improved):
        print()
        print_table(map(_change_cells, typed_rows(improved, ComparisonRow)))


def print_flips(flips: pl.DataFrame, most: int, markdown: bool) -> None:
    if len(flips) and most:
        shown = f"; the first {most} are shown" if len(flips) > most else ""
        print_line(f"{len(flips):,} items flipped{shown}.", markdown)
        print_table(map(_flip_cells, typed_rows(flips.head(most), FlipRow)), markdown)


def _qualifiers(row: ComparisonRow) -> list[str]:
    """What narrows a compared score: its subset and its perturbation, if it has them."""
    return [each for each in (row["subset"], row["perturbation"]) if each not in (ALL, ORIGINAL)]


def _change_cells(row: ComparisonRow) -> dict[str, str]:
    verdict = row["verdict"]
    if row["is_alarm"] and verdict != "regressed":
        verdict += " (alarm)"
    return {
        "verdict": verdict,
        "model": row["model"],
        "scenario": row["scenario"],
        "metric": " ".join([row["metric"], *_qualifiers(row)]),
        "against": _baseline(row),
        "change": if_known("{:+.3f}", row["delta"]),
        "95% interval": if_known("{:+.3f} to {:+.3f}", row["ci_low"], row["ci_high"]),
        "adjusted p": if_known("{:.2g}", row["p_adjusted"]),
        "lost/gained/paired": if_known("{}/{}/{}", row["n_lost"], row["n_gained"], row["n_paired"]),
        "changed": row["changed"] or "",
        "notes": _notes(row),
    }


def _baseline(row: ComparisonRow) -> str:
    name = row["base_run_id"]
    if row["base_model"] != row["model"]:
        name += f":{row['base_model']}"
    return f"trend since {name}" if row["baseline"] == "trend" else name


def _notes(row: ComparisonRow) -> str:
    notes = []
    if row["reason"]:
        notes.append(row["reason"])
    if row["began_run_id"]:
        notes.append(f"Began in {row['began_run_id']}.")
    if row["detectable"]:
        notes.append(f"Could detect {row['detectable']:.3f}.")
    return " ".join(notes)


def _flip_cells(row: FlipRow) -> dict[str, str]:
    return {
        "flip": row["flip"],
        "model": row["model"],
        "scenario": row["scenario"],
        "instance_id": row["instance_id"],
        "score": f"{row['base_value']:.3g} to {row['value']:.3g}",
        "prompt": _question(row["prompt"]) if row["prompt"] else "",
        "gold": _quoted_start(row["gold_answers"][0]) if row["gold_answers"] else "",
        "before": _quoted_start(row["base_output"]),
        "after": _quoted_start(row["output"]),
    }


def _question(prompt: str) -> str:
    """A plain prompt ends with it, after its examples. A last turn ends with the form wanted."""
    asked = [turn.text for turn in turns_of(prompt) if turn.role == "user"]
    return _quoted_start(asked[-1]) if asked else quoted_end(prompt)


def _quoted_start(text: str | None) -> str:
    if text is None:
        return ""
    return f'"{text[:OUTPUT_CHARACTERS]}…"' if len(text) > OUTPUT_CHARACTERS else f'"{text}"'


def quoted_end(text: str) -> str:
    return f'"…{text[-OUTPUT_CHARACTERS:]}"' if len(text) > OUTPUT_CHARACTERS else f'"{text}"'
