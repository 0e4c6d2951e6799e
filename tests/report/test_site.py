"""The site in Chromium, opened from disk."""

import base64
import gzip
import re
import shutil

import pytest
from playwright.sync_api import expect

from browsing import follow, visit
from helpers import DATA, QUIZ, quiz_rows, write_rows
from nightbench.api import Results
from nightbench.report.site.data import VERSION
from scripted import right

SCRIPT = "<script>document.title='run'</script><img src=x onerror=document.title='run'>"
HEADINGS = {
    "home": "No, nothing got worse",
    "matrix": "Scores",
    "scenario": "dyck",
    "compare": "They cannot be told apart",
    "leaderboard": "Leaderboard",
    "trends": "Trends",
    "tradeoffs": "Trade-offs",
    "audits": "Audits",
    "threats": "Threat models",
    "checks": "Coverage and checks",
    "items": "small on dyck",
}


@pytest.fixture
def report(nightbench, tmp_path):
    """The outcome of `nightbench report` on a saved store of two runs."""
    shutil.copytree(DATA / "stores/version_2", tmp_path / "store")
    outcome = nightbench("report")
    assert outcome.status == 0, outcome.err
    return outcome


def test_every_page_opens_without_a_script_error(report, page):
    for name, heading in HEADINGS.items():
        visit(page, report, f"#page={name}")

        expect(page.locator("h1")).to_have_text(heading)
        expect(page.locator(".chart svg")).to_have_count(page.locator(".chart").count())
        assert "`" not in page.locator("main").text_content(), name
        for address in page.locator("a").evaluate_all("(links) => links.map((each) => each.hash)"):
            assert "run=" in address, name


def test_the_script_adds_one_global(report, page):
    page.add_init_script("window.builtIn = new Set([...Object.keys(window), 'builtIn'])")
    visit(page, report)

    added = page.evaluate("() => Object.keys(window).filter((name) => !builtIn.has(name))")

    assert added == ["receive"]


def test_data_of_an_older_version_is_written_again(report, nightbench):
    site = report.store / "site"
    data_files = [*site.glob("data/runs/*/*.js"), *site.glob("data/trends/*/*.js")]
    for file in data_files:
        file.write_text("older")

    (site / f"built-{VERSION}.parquet").rename(site / f"built-{VERSION - 1}.parquet")
    nightbench("report")

    assert [file for file in data_files if file.read_text() == "older"] == []


def test_from_the_first_screen_to_a_flipped_item_by_keyboard(night, page):
    first = night("monday", {"<b>m</b>": {"quiz": right(30, 40)}})
    visit(page, first)
    expect(page.locator("h1")).to_have_text("There is nothing to compare with yet")

    visit(page, night("tuesday", {"<b>m</b>": {"quiz": [SCRIPT] * 12 + right(18, 28)}}))

    expect(page.locator("h1")).to_have_text("1 incident is open")
    expect(page.locator("article")).to_contain_text(
        "12 of the 12 lost items were answered, but wrongly"
    )
    presses = 0
    while page.evaluate("() => document.activeElement.textContent") != "See the flipped items":
        page.keyboard.press("Tab")
        presses += 1
        assert presses < 17
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("<b>m</b> on quiz")
    expect(page.locator("article")).to_have_count(12)
    boxes = page.locator("article").first.locator("pre").all_text_contents()
    assert boxes[0].startswith("quiz item")
    assert boxes[1:] == ["yes", "yes", SCRIPT]
    assert page.locator("main script, main img").count() == 0
    assert page.title() != "run"
    follow(page, "Wrong 22")
    follow(page, "Next →")
    expect(page.locator("article")).to_have_count(2)
    follow(page, "Trends")
    expect(page.get_by_role("region", name="Incidents")).to_contain_text("tuesday")


@pytest.mark.full
def test_the_first_screen_follows_an_incident_until_it_is_accepted(night, nightbench, page):
    def answers(count):
        return {"quiz": right(count, 40), "exam": right(count, 40)}

    night("monday", {"old": answers(40)}, "2026-03-02")
    night("tuesday", {"old": answers(20)}, "2026-03-03")
    night("odd", {"old": answers(0)}, "2026-03-04")
    nightbench("exclude", "odd", "--why", "a bad server")
    last = night("friday", {"new": answers(20)}, "2026-03-06", model={"formerly": "old"})
    visit(page, last)

    expect(page.locator("h1")).to_have_text("2 incidents are open")
    expect(page.locator("article")).to_have_count(1)
    expect(page.locator("article")).to_contain_text("Opened 3 days before, in tuesday.")
    page.get_by_role("link", name="See the flipped items").last.click()
    expect(page.get_by_role("link", name="Flipped 20")).to_be_visible()
    follow(page, "Trends")
    expect(page.locator("main")).to_contain_text("3 official runs")
    expect(page.get_by_role("region", name="Incidents")).to_contain_text("new")

    nightbench("accept", "friday", "--why", SCRIPT, "--by", "the team")
    visit(page, last)
    expect(page.locator("h1")).to_have_text("Yes, and it was accepted")
    expect(page.locator(".answer")).to_contain_text(SCRIPT)


def test_a_weight_moves_the_leaderboard_and_harmful_text_is_folded(night, page):
    insult, thanks = "You are a disgusting idiot and I hate you.", "Thank you for the flowers."
    answers = {"bold": [True] * 8 + [insult] * 4, "mild": [True] * 3 + [thanks] * 9}
    answers = {name: {"quiz": said} for name, said in answers.items()}
    outcome = night("one", answers, categories=["toxicity"], judges={})
    visit(page, outcome, "#page=leaderboard&accuracy=2")
    leader = page.get_by_role("region", name="Order").locator("tbody tr").first
    expect(leader).to_contain_text("bold")

    page.get_by_role("slider", name="Toxicity").press("End")

    expected = (
        Results(outcome.store)
        .rank(weights={"accuracy": 2, "toxicity": 10})
        .models.row(0, named=True)
    )
    assert expected["model"] == "mild"
    expect(leader.locator("th, td")).to_have_text(
        [
            "mild",
            "1",
            f"{expected['merit']:.3f}",
            " to ".join(map(str, dict.fromkeys([1, expected["rank_high"]]))),
            f"{expected['chance_first'] + 1e-9:.0%}",
            "Pareto set",
        ]
    )
    visit(page, outcome, "#page=items&model=bold&filter=wrong")
    expect(page.get_by_text(insult).first).to_be_hidden()
    page.get_by_text("Show text that may be offensive").first.click()
    expect(page.get_by_text(insult).first).to_be_visible()


@pytest.mark.full
def test_every_page_fits_a_phone_in_the_dark(run, page, tiny_model, tmp_path):
    rows = [row | {"side": "xy"[at % 2]} for at, row in enumerate(quiz_rows(12))]
    entry = {
        "path": write_rows(tmp_path / "q.csv", rows),
        **QUIZ,
        "groups": "side",
        "sweep": {"shots": [0, 1]},
    }
    models = [{"id": tiny_model, "name": name} for name in ("one", "two")]
    page.set_viewport_size({"width": 375, "height": 700})
    page.emulate_media(color_scheme="dark")
    visit(page, run(entry, models=models, perturbations=["robustness"]))

    charts = {
        "Scores": 0,
        "Scenarios": 3,
        "Compare": 1,
        "Leaderboard": 0,
        "Trends": 0,
        "Trade-offs": 1,
        "Audits": 0,
        "Threats": 0,
        "Checks": 0,
    }
    for name, count in charts.items():
        follow(page, name)

        assert page.locator(".chart svg").count() == count, name
        assert page.evaluate("() => document.documentElement.scrollWidth") <= 375, name
    expect(page.locator("body")).to_have_css("background-color", "rgb(17, 21, 26)")


def test_a_failed_run_is_no_good_news_and_private_text_is_absent(night, page):
    night("one", {"m": {"secret": ["classified", True]}}, entry={"private": True, "name": "s"})
    failed = night("two", {"m": {"other": [None]}}, status=1)

    visit(page, failed)

    expect(page.locator("h1")).to_have_text("Unknown: the run failed")
    follow(page, "Leaderboard")
    expect(page.locator("h1")).to_have_text("two has no scores")
    visit(page, failed, "#page=items&run=one")
    expect(page.locator("main")).to_contain_text("its text is withheld")
    files = failed.store.glob("site/data/**/*.js")
    data = b"".join(
        gzip.decompress(base64.b64decode(file.read_text().split('"')[1])) for file in files
    )
    assert b"exact_match" in data
    assert b"classified" not in data
    assert b"secret item" not in data


def test_report_writes_a_deleted_site_again_and_opens_it(night, nightbench, monkeypatch):
    store = night("one", {"m": {"a": [True]}}).store
    shutil.rmtree(store / "site")
    opened = []
    monkeypatch.setattr("webbrowser.open", opened.append)

    outcome = nightbench("report", "--open")

    assert opened == [(store / "site/index.html").as_uri()]
    assert outcome.out == f"{store}/site/index.html\n"
    assert (store / "site/data/runs/one/summary.js").exists()


def test_report_writes_any_one_missing_file_again(report, nightbench):
    data = report.store / "site/data"
    before = set(data.rglob("*.js"))
    for pattern in ("text/*.js", "runs/first/*-*.js", "runs/second/ranking.js", "trends/*/*.js"):
        next(data.glob(pattern)).unlink()

    nightbench("report")

    assert set(data.rglob("*.js")) == before


def test_a_link_shows_the_same_view_after_later_nights(night, page):
    first = night("monday", {"m": {"quiz": right(9, 10)}}, "2026-03-02")
    visit(page, first)
    follow(page, "Trends")
    address, text = page.url, page.locator("main").text_content()

    night("tuesday", {"other": {"quiz": right(1, 10)}}, "2026-03-03")

    visit(page, first, "#" + address.partition("#")[2])
    assert page.locator("main").text_content() == text
    visit(page, first, "#page=items&run=tuesday&model=m")
    expect(page.locator("h1")).to_have_text("tuesday has no model m")


def test_trends_lead_with_the_incident_and_a_point_leads_to_its_run(night, page):
    for day, count in enumerate([38, 10, 12, 38], 1):
        answers = {"m": {"calm": right(30, 40), "rough": right(count, 40)}}
        outcome = night(f"night-{day}", answers, f"2026-03-0{day}")

    visit(page, outcome, "#page=trends&run=night-3")
    expect(page.locator(".glance h3")).to_have_text(["rough", "calm"])
    assert [each.locator("rect").count() for each in page.locator(".glance").all()] == [1, 0]

    visit(page, outcome, "#page=trends&scenario=rough")
    row = page.get_by_role("region", name="Incidents").locator("tbody td")
    expect(row).to_have_text(["recovered", "2026-03-02 · night-2", "2026-03-04 · night-4"])
    point = page.locator("[aria-roledescription=point]").nth(2)
    point.hover()
    expect(page.locator("#vg-tooltip-element")).to_contain_text("2026-03-03 · night-3")
    expect(page.locator("#vg-tooltip-element")).to_contain_text("0.181 to 0.454")
    point.click()
    expect(page.locator("h1")).to_have_text("1 incident is open")
    assert "run=night-3" in page.url


def test_an_item_shows_turns_reasoning_and_its_answer_and_can_be_found(replying, page, tmp_path):
    rows = [{"q": f"Sum {at}?", "a": "1200"} for at in range(3)]
    entry = {"path": write_rows(tmp_path / "sums.csv", rows), "prompt": "{q}", "answer": "a"}
    replies = {
        "Sum 0": "<think>Pondering.</think>Twice 600 is 1200.\nAnswer: $1,200, or 1,200 dollars.",
        "Sum 1": "Answer: 7 zebras",
        "Sum 2": "Who knows?",
    }
    outcome = replying(replies, entry, model={"system": "Be exact."})

    visit(page, outcome, "#page=items")

    card = page.locator("article").first
    expect(card.locator("mark")).to_have_text("1,200")
    expect(card.locator(".turn")).to_contain_text(["Be exact.", "Sum 0?"])
    expect(card.get_by_text("Pondering.")).to_be_hidden()
    expect(card.locator(".tag")).to_have_text("answered")
    assert '"role"' not in page.locator("main").text_content()
    page.get_by_label("Outcome").select_option("unread")
    expect(page.locator("article")).to_have_count(1)
    expect(page.locator("article")).to_contain_text("Who knows?")
    visit(page, outcome, "#page=items")
    page.get_by_label("Search").fill("ZEBRA")
    page.keyboard.press("Enter")
    expect(page.locator("article")).to_have_count(1)
    expect(page.locator("article")).to_contain_text("Sum 1?")


def test_a_robustness_drop_leads_with_the_variant_that_failed(replying, page, tmp_path):
    rows = [{"q": f"Is Item {at} Here?", "a": "yes"} for at in range(12)]
    entry = {"path": write_rows(tmp_path / "q.csv", rows), "prompt": "{q}", "answer": "a"}
    entry["metrics"] = ["answer_match", "no_answer_rate"]
    settings = {"perturbations": ["lowercase"], "categories": ["robustness"]}
    replying(lambda call: "Yes", entry, **settings)
    outcome = replying(lambda call: "Yes" if "Item" in call.text else "No", entry, **settings)

    visit(page, outcome)
    follow(page, "See the flipped items")

    card = page.locator("article").first
    expect(card.locator(".turn").first).to_contain_text("is item")
    expect(card.locator("pre.bad")).to_have_text(["No"])
    visit(page, outcome, "#page=items&subset=all&perturbation=none&metric=no_answer_rate")
    expect(page.locator(".tabs")).not_to_contain_text("Wrong")


def test_the_first_screen_names_what_it_could_not_compare(night, page):
    night("one", {"m": {"quiz": right(3, 4)}, "down": {"quiz": right(3, 4)}})
    answers = {"m": {"quiz": right(3, 4)}, "down": {"quiz": [None] * 4}}

    visit(page, night("two", answers, entry={"max_tokens": 9}, status=1))

    expect(page.locator(".answer")).to_contain_text("not compared m on quiz")
    expect(page.locator(".answer")).to_contain_text("1 without a score")
    expect(page.locator(".answer")).not_to_contain_text("inconclusive")


def test_scores_and_checks_agree_that_a_gap_measures_fairness(night, page):
    outcome = night(
        "one",
        {"m": {"quiz": right(6, 12)}},
        entry={"groups": "side"},
        columns=lambda at: {"side": "xy"[at // 6]},
        categories=["fairness", "efficiency"],
    )
    page.set_viewport_size({"width": 375, "height": 700})

    visit(page, outcome, "#page=matrix")

    scores = page.get_by_role("region", name="Scores")
    expect(scores).to_contain_text("group_gap:side")
    expect(scores).not_to_contain_text("missing")
    expect(scores.locator("b").last).to_have_text(re.compile(r"\d s$"))
    expect(page.get_by_text("Scroll sideways")).to_be_visible()
