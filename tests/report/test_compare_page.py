"""The pages that compute in the browser, beside `nightbench compare` and `rank`."""

import json
from types import SimpleNamespace

import numpy as np
import pytest
from playwright.sync_api import expect

from browsing import visit
from helpers import QUIZ, quiz_rows, write_rows
from nightbench.api import Results
from nightbench.report.site.writing import refresh_site
from nightbench.store import open_store
from scripted import right, scripted_model
from synthetic import publish_night

NO_WINNER = {
    "unchanged": "the same",
    "inconclusive": "cannot be told apart",
    "not_comparable": "not comparable",
}
READ_ROWS = """(rows) => rows.map((row) => ({
    scenario: row.cells[0].firstChild.textContent,
    caption: row.cells[0].lastChild.textContent,
    verdict: row.cells[1].firstChild.textContent,
    change: [...row.cells[2].querySelectorAll("b, small")].map((x) => x.textContent).join(" "),
    items: row.cells[5].textContent,
}))"""


def figures(text):
    words = text.replace("\u2212", "-").replace(",", "").split()
    return [float(word) for word in words if word[0] in "+-"]


def assert_as_compare(page, outcome, base, new, names):
    """Each side is `RUN:MODEL`, and `names` are what the page calls the new one and the base."""
    (base_run, base_model), (run, model) = base.split(":"), new.split(":")
    visit(
        page,
        outcome,
        f"#page=compare&run={run}&model={model}&base={base_run}&base_model={base_model}",
    )
    shown = page.locator("[aria-label='Main scores'], [aria-label='Other categories']")
    rows = shown.locator("tbody tr").evaluate_all(READ_ROWS)
    expected = Results(outcome.store).compare(base, new).comparisons.filter("is_watched")
    verdicts = NO_WINNER | {
        "improved": f"{names[0]} is better",
        "regressed": f"{names[1]} is better",
    }

    assert len(rows) == len(expected)
    for wanted in expected.to_dicts():
        row = row_of(rows, wanted)
        change = [
            wanted[name] for name in ("delta", "ci_low", "ci_high") if wanted[name] is not None
        ]
        assert row["verdict"] == verdicts[wanted["verdict"]], wanted
        assert figures(row["change"]) == pytest.approx(change, rel=0.006, abs=0.00051), wanted
        if wanted["n_paired"]:
            counts = (
                f"{wanted['n_gained']} ahead, {wanted['n_lost']} behindof {wanted['n_paired']:,}"
            )
            assert row["items"] == counts
    return set(expected["verdict"])


def row_of(rows, comparison):
    if comparison["scenario"] == "all":
        return next(row for row in rows if row["scenario"] == "All together")
    (row,) = (
        row
        for row in rows
        if row["scenario"] == comparison["scenario"]
        if row["caption"].startswith(f"{comparison['metric']} ")
        if row["caption"].partition(", worst")[2]
        == comparison["perturbation"].partition("worst")[2]
    )
    return row


@pytest.mark.parametrize("metric", ["exact_match", "f1_score", "perplexity", "bits_per_byte"])
def test_seeded_scores_of_each_scale_get_compares_figures(page, tmp_path, metric):
    draws, store = np.random.default_rng(0), open_store(str(tmp_path))

    def scores(size, shift):
        before = draws.random(size)
        after = (before + shift + draws.normal(0, abs(shift) + 0.002, size)).clip(0, 1)
        if metric == "exact_match":
            return before > 0.5, after > 0.5
        return (before, after) if metric == "f1_score" else (np.exp(3 * before), np.exp(3 * after))

    shapes = {"up": (200, 0.2), "down": (60, -0.25), "few": (6, 0.05), "near": (90, 0.03)}
    pairs = {name: scores(*shape) for name, shape in (shapes | {"same": (900, 0)}).items()}
    old, new = ({name: pair[at] for name, pair in pairs.items()} for at in (0, 1))
    publish_night(store, 1, {"old": old, "new": new}, metric)
    refresh_site(store)

    outcome = SimpleNamespace(store=tmp_path)
    verdicts = assert_as_compare(page, outcome, "night-1:old", "night-1:new", ["new", "old"])

    assert verdicts == {"improved", "regressed", "inconclusive", "unchanged"}
    expect(page.locator("h1")).to_have_text("Each is better somewhere")


def test_runs_with_clusters_subsets_and_missing_items_get_compares_figures(night, page):
    entry = {"subset": "part", "cluster": "passage", "aggregation": "subsets"}

    def publish(run_id, quiz, exam, **more):
        def columns(at):
            return {"part": f"part {at % 7 // 5}", "passage": str(at // 3)}

        answers = {"m": {"quiz": quiz, "exam": exam}}
        return night(run_id, answers, entry=entry | more.pop("entry", {}), columns=columns, **more)

    publish("one", right(55, 60), right(50, 60))
    publish("two", [None, *right(14, 59)], [None] * 3 + right(30, 57), status=1)
    publish("three", right(55, 60), [None] * 20 + right(40, 40), status=1)
    outcome = publish("four", right(55, 60), right(50, 60), entry={"max_tokens": 9})

    verdicts = set()
    for base, new in [("one", "two"), ("two", "one"), ("one", "three"), ("one", "four")]:
        verdicts |= assert_as_compare(page, outcome, f"{base}:m", f"{new}:m", [new, base])

    assert verdicts == {"improved", "regressed", "inconclusive", "not_comparable"}
    visit(page, outcome, "#page=compare&run=two&scenario=quiz")
    flips = Results(outcome.store).compare("one", "two").flips.filter(scenario="quiz")
    expect(page.locator("h1")).to_have_text("one is better")
    expect(page.get_by_role("link", name=f"one ahead {len(flips)}")).to_be_visible()
    expect(page.locator("article").first.locator(".reply pre")).to_have_text(["yes", "no"])
    expect(page.locator(".chart [aria-roledescription=circle]")).to_have_count(4)


def test_real_models_in_every_category_get_compares_figures(run, page, tiny_model, tmp_path):
    rows = quiz_rows(30)
    quiz = {"path": write_rows(tmp_path / "quiz.csv", rows), **QUIZ}
    text = {"name": "text", "path": quiz["path"], "prompt": "{question} {A}", "trials": 2}
    models = [{"id": tiny_model, "name": "tiny"}, {"id": "distilbert/distilgpt2", "name": "real"}]

    outcome = run(quiz, text, models=models, perturbations=["robustness"], run_id="night")

    assert_as_compare(page, outcome, "night:tiny", "night:real", ["real", "tiny"])
    expect(page.get_by_role("region", name="Cost")).to_contain_text("tokens")


@pytest.fixture
def priced(run, tmp_path):
    """The dearer a model is, the more it gets right."""
    rows = [{"q": f"Item {at}", "a": "yes"} for at in range(30)]
    known = {"cheap": 8, "fair": 18, "dear": 29}

    def reply(call):
        return "Yes" if int(call.text.split()[1]) < known[call.body["model"]] else "No"

    with scripted_model(reply) as (model, _):
        models = [
            model | {"id": name, "prices": {"input": 100 * 4**at, "output": 0}}
            for at, name in enumerate(known)
        ]
        entry = {"path": write_rows(tmp_path / "q.csv", rows), "prompt": "{q}", "answer": "a"}
        return run(entry, models=models, categories=["efficiency"])


def test_cost_is_weighed_and_limited_as_rank_does(priced, nightbench, page):
    cases = [
        ("", [], ["dear", "fair", "cheap"]),
        ("&cost=3", ["--weight=cost=3"], ["cheap", "fair", "dear"]),
        ("&max_cost=0.005", ["--require=cost<=$0.005"], ["fair", "cheap"]),
    ]
    for address, options, order in cases:
        ranking = nightbench("rank", "--weight=accuracy=1", *options, "--format=json")
        ranked = [each for each in json.loads(ranking.out)["models"] if not each["excluded"]]

        visit(page, priced, f"#page=leaderboard&efficiency=0{address}")

        rows = page.get_by_role("region", name="Order").locator("tbody tr")
        assert [each["model"] for each in ranked] == order
        for row, each in zip(rows.all(), ranked, strict=True):
            model, rank, merit, *_, cost = row.locator("th, td").all_text_contents()
            assert [model, rank] == [each["model"], str(each["ranking"])]
            assert merit == f"{each['merit']:.3f}"
            assert cost == f"{each['item_cost']:.3g} per item"
    expect(page.locator("main")).to_contain_text("dear is left out by the limit: it costs 0.016")
    assert "cost" not in Results(priced.store).rank().weights


def test_cost_without_prices_says_how_to_give_them(night, nightbench):
    night("one", {name: {"quiz": right(1, 2)} for name in "ab"})

    for option in ("--weight=cost=1", "--require=cost<1"):
        outcome = nightbench("rank", option)

        assert outcome.status == 2
        assert "Give each model its `prices`" in outcome.err
