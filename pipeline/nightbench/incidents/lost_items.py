"""The items that did better in the good run, and what became of each."""

import polars as pl

from nightbench.answers.refusals import is_refusal
from nightbench.comparison.flips import NOISE
from nightbench.comparison.model_results import ModelResults
from nightbench.items import ORIGINAL
from nightbench.metrics.metric import ATTEMPT, per_row
from nightbench.results.headlines import scale_of
from nightbench.results.privacy import without_private_text
from nightbench.results.published import Published
from nightbench.tables import INSTANCE_SCORES, PREDICTIONS
from nightbench.tables.scores import ScoreRow

PLACE = ["subset", "instance_id"]
OUTPUT, OUTCOME, FATE = pl.col("output"), pl.col("outcome"), pl.col("fate")
IS_WRONG = FATE == "wrong"


def items_at_stake(
    new: ModelResults, run: Published, good: ModelResults, good_run: Published, base: ScoreRow
) -> pl.DataFrame | None:
    """A row for each item that could be lost. None if the score has no items that pair."""
    scenario = base["scenario"]
    score = new.score((scenario, base["perturbation"], base["metric"]), base["subset"])
    before, after = good.item_rows(base), new.item_rows(score) if score else None
    if before is None or after is None:
        return None
    sign = 1 if base["higher_is_better"] else -1
    had, has = sign * pl.col("good_value"), sign * pl.col("value")
    worst = pl.min_horizontal(had.min(), has.min())
    items = (
        before.drop_nulls("value")
        .select("key", good_value="value", good_subset="subset", good_id="instance_id")
        .join(after.select("key", *PLACE, "value"), on="key", maintain_order="right")
        .filter((had > worst) | has.is_null())
        .with_columns(scenario=pl.lit(scenario), is_lost=(had - has > NOISE).fill_null(True))
    )
    private = [name for name in [*run.private, *good_run.private] if name == scenario]
    items = items.with_columns(is_share=scale_of(base["metric"], base["value"]) == "share")
    ours = _telling_replies(_replies(run, new, base, private), run, new, base)
    theirs = (
        _replies(good_run, good, base, private)
        .unique([*PLACE, "perturbation"], keep="first", maintain_order=True)
        .select(
            "perturbation",
            good_subset="subset",
            good_id="instance_id",
            good_output="output",
            good_tokens="tokens",
            good_fate="fate",
        )
    )
    unscored = pl.col("value").is_null() & (FATE.is_null() | IS_WRONG)
    # A reply that ran into the cap on the good night too, and scored, is not lost to the cap.
    always_cut = (FATE == "cut_off") & (pl.col("good_fate") == "cut_off")
    always_cut &= (pl.col("tokens") >= pl.col("good_tokens")).fill_null(False)
    return (
        items.join(ours, on=PLACE, how="left", maintain_order="left")
        .join(
            theirs, on=["good_subset", "good_id", "perturbation"], how="left", maintain_order="left"
        )
        .with_columns(fate=pl.when(always_cut).then(pl.lit("wrong")).otherwise(FATE))
        .with_columns(fate=pl.when(unscored).then(pl.lit("failed")).otherwise(FATE))
        .with_columns(FATE.fill_null("wrong"))
    )


def _replies(
    run: Published, results: ModelResults, score: ScoreRow, private: list[str]
) -> pl.DataFrame:
    """To the original items, and for a worst case to the variants of its category too."""
    scenario = score["scenario"]
    forms = [ORIGINAL]
    if score["perturbation"] != ORIGINAL:
        forms.extend(
            results.scores.filter(scenario=scenario, category=score["category"])["perturbation"]
        )
    rows = run.frame(
        PREDICTIONS, model=results.model.model, scenario=scenario, perturbation=set(forms)
    )
    # A draft still has its text, and must explain as it will once it is published.
    return without_private_text(PREDICTIONS, rows, private).select(
        *ATTEMPT,
        fate=_fate(),
        is_empty=OUTCOME == "empty",
        prompt=pl.col("prompt").replace("", None),
        gold_answer=pl.col("gold_answers").list.first(),
        output=pl.coalesce(OUTPUT.replace("", None), "reasoning", OUTPUT),
        tokens="output_tokens",
    )


def _telling_replies(
    replies: pl.DataFrame, run: Published, results: ModelResults, score: ScoreRow
) -> pl.DataFrame:
    """One for each item, from its worst attempt: one that gave no answer, if many gave none."""
    where = {"model": results.model.model, "scenario": score["scenario"], "metric": score["metric"]}
    merit = pl.col("value") * (1 if score["higher_is_better"] else -1)
    merits = run.frame(INSTANCE_SCORES, **where).select(*ATTEMPT, merit=merit)
    many_unanswered = (~IS_WRONG).mean().over(ATTEMPT) >= 1 / 3
    return (
        replies.join(merits, on=ATTEMPT, how="left", maintain_order="left")
        .sort("merit", many_unanswered == IS_WRONG, maintain_order=True)
        .unique(PLACE, keep="first", maintain_order=True)
        .drop("merit", "trial")
    )


def _fate() -> pl.Expr:
    wrote = pl.col("finish_reason").is_not_null()
    cases = {
        "failed": OUTCOME == "failed",
        "cut_off": OUTCOME == "cut_off",
        "refused": (OUTCOME == "blocked")
        | (wrote & per_row(is_refusal, "output", dtype=pl.Boolean())),
        "unread": OUTCOME.is_in(["unread", "empty"]) | (wrote & _holds_its_answer()),
    }
    named = (pl.when(case).then(pl.lit(fate)) for fate, case in cases.items())
    return pl.coalesce(*named, pl.lit("wrong"))


def _holds_its_answer() -> pl.Expr:
    """A reply that is scored whole may have the right answer among other words."""

    def words(text: pl.Expr) -> pl.Expr:
        spaced = text.str.to_lowercase().str.replace_all(r"\W+", " ").str.strip_chars()
        return pl.format(" {} ", spaced)

    gold = pl.col("gold_answers").list.first()
    scored_whole = pl.col("extracted").str.strip_chars() == OUTPUT.str.strip_chars()
    holds = words(OUTPUT).str.contains(words(gold), literal=True)
    return scored_whole & holds & (OUTPUT.str.strip_chars() != gold.str.strip_chars())
