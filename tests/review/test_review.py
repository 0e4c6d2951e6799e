"""A review goes out and comes back. Every rating here is synthetic."""

import csv
import json

import numpy as np
import polars as pl
import pytest
import xlsxwriter
from scipy.stats import binomtest

from helpers import write_rows
from mock_server import reply, serving
from nightbench.review.rated import read_ratings
from nightbench.review.statistics import draw, figures
from scripted import right

FORMULA = "=1+1; é"


@pytest.fixture
def review(night, nightbench, tmp_path):
    """Of 20 outputs 10 are marked right, and the first 4 were wrong the night before."""
    night("monday", {"secret-model": {"quiz": [False] * 4 + right(6, 16)}}, "2026-06-01")
    outcome = night("tuesday", {"secret-model": {"quiz": [*right(10, 19), FORMULA]}}, "2026-06-02")
    assert nightbench("review", "export", "tuesday", tmp_path / "out").status == 0
    return outcome, tmp_path / "out"


def test_a_chat_models_outputs_are_reviewed_beside_its_own_main_score(run, nightbench, tmp_path):
    rows = [{"question": f"Capital {at}?", "answer": "Paris"} for at in range(4)]
    file = {"path": write_rows(tmp_path / "f.csv", rows), "prompt": "{question}"}
    with serving(lambda _: reply("Let me think.\n\nAnswer: **Paris**")) as (url, _):
        models = [{"id": "m", "backend": "openai", "base_url": url}]
        outcome = run(file | {"answer": "answer"}, models=models, run_id="one")

    assert nightbench("review", "export", "one", tmp_path / "out").status == 0

    (key,) = outcome.store.glob("reviews/*.parquet")
    assert pl.read_parquet(key)["automatic"].to_list() == [1] * 4


def rated(folder, yeses):
    """The sheet's rows, with yes for the first items."""
    with (folder / "review.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    return [
        row | {"rating": "Yes " if int(row["input"].split()[-1]) < yeses else "NO"} for row in rows
    ]


def save_as_a_spreadsheet_would(path, rows):
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        file.write("My ratings;;;;;;;\r\n")
        writer = csv.DictWriter(file, list(rows[0]), delimiter=";")
        writer.writerow({name: name.title() for name in rows[0]})
        writer.writerows([*sorted(rows, key=lambda row: row["output"]), {}])
    return path


def test_a_review_goes_out_blind_and_comes_back_with_its_figures(review, nightbench, page):
    outcome, folder = review
    first = save_as_a_spreadsheet_would(folder / "one.csv", rated(folder, 12))
    pl.DataFrame(rated(folder, 14)).with_columns(rater=pl.lit("two")).write_excel(
        folder / "back.xlsx"
    )

    imported = nightbench("review", "import", first, folder / "back.xlsx")

    assert imported.status == 0, imported.err
    sheet = pl.read_excel(folder / "review.xlsx", engine="openpyxl")
    assert FORMULA in sheet["output"]
    assert f"'{FORMULA}" in (folder / "review.csv").read_text()
    assert not any(
        word in (folder / name).read_text()
        for word in ("secret", "flip")
        for name in ("review.csv", "label-studio.json")
    )
    ratings = outcome.table("ratings")
    assert (len(ratings), set(ratings["rater"]), len(ratings.filter(stratum="flip"))) == (
        40,
        {"one", "two"},
        8,
    )
    expected = {
        "rater_agreement": 18 / 20,
        "rater_alpha": 1 - 39 * 2 / (26 * 14),
        "judge_agreement": 34 / 40,
        "judge_kappa": (0.85 - 0.5) / 0.5,
        "automatic": 0.5,
        "value": 13 / 20,
    }
    row = outcome.row("reviews", scenario="quiz")
    assert {name: row[name] for name in expected} == pytest.approx(expected)
    of_items = binomtest(13, 20).proportion_ci(method="wilson")  # Since all 20 are rated.
    assert (row["ci_low"], row["ci_high"]) == pytest.approx(of_items)
    assert all(each.is_file() for each in folder.iterdir())
    assert "0.650" in imported.out
    assert "40" in nightbench("sql", "SELECT count(*) FROM ratings").out
    page.goto((outcome.store / "site/index.html").as_uri() + "#page=audits")
    page.get_by_text("20 by 2 raters").first.wait_for()


def test_label_studios_export_is_read_and_a_later_rating_replaces_an_earlier(review, nightbench):
    outcome, folder = review
    tasks = json.loads((folder / "label-studio.json").read_text())
    for word in ("yes", "no"):
        result = [{"from_name": "rating", "type": "choices", "value": {"choices": [word]}}]
        notes = [{"completed_by": 7, "result": result}, {"completed_by": 8, "was_cancelled": True}]
        (folder / "export.json").write_text(
            json.dumps([each | {"annotations": notes} for each in tasks])
        )
        assert nightbench("review", "import", folder / "export.json").status == 0

    assert outcome.table("ratings")["rater", "rating"].rows() == [("7", 0)] * 20
    assert outcome.row("reviews", scenario="quiz")["rater_alpha"] is None


def test_every_sheet_with_ratings_is_read_whatever_stands_before_it(review, nightbench):
    outcome, folder = review
    rows = pl.DataFrame(rated(folder, 12))

    def send(second):
        with xlsxwriter.Workbook(folder / "back.xlsx") as book:
            book.add_worksheet("Empty")
            book.add_worksheet("Notes").write(0, 0, "Rated on Tuesday")
            rows.with_columns(rater=pl.lit("one")).write_excel(book, "One")
            second.with_columns(rater=pl.lit("two")).write_excel(book, "Two")
        return nightbench("review", "import", folder / "back.xlsx")

    assert "back.xlsx, sheet 'Two', line 1: no column 'id'" in send(rows.drop("id")).err
    assert "back.xlsx, sheet 'Two', line 2" in send(rows.with_columns(rating=pl.lit("?"))).err
    assert send(rows).status == 0
    assert outcome.table("ratings")["rater"].value_counts()["count"].to_list() == [20, 20]


def test_a_workbook_is_read_below_its_title_and_a_comment_keeps_its_lines(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "ann.xlsx") as book:
        sheet = book.add_worksheet("Rated")
        sheet.write_row(0, 0, ["Tuesday's review"])
        sheet.write_row(2, 0, ["ID", "Rating", "Comment"])
        sheet.write_row(3, 0, ["r1-a", "yes", "Right,\nbut long."])

    (rating,) = read_ratings(tmp_path / "ann.xlsx", None, None)

    assert rating.remark == "Right,\nbut long."
    assert rating.rater == "ann"
    assert rating.place.endswith("sheet 'Rated', line 4")


def test_a_faulty_sheet_names_its_row_and_writes_nothing(review, nightbench):
    outcome, folder = review
    rows = sorted(rated(folder, 10), key=lambda row: row["output"])
    faults = {
        "line 3: the rating 'maybe' is neither yes nor no": [rows[0] | {"rating": "maybe"}],
        "line 3: 'r1' is no id of a review": [rows[0] | {"id": "r1"}],
        "rates one output both ways": [rows[0] | {"rating": each} for each in ("yes", "no")],
        "no row has a rating": [rows[0] | {"rating": ""}],
    }

    for message, bad in faults.items():
        refused = nightbench(
            "review", "import", save_as_a_spreadsheet_would(folder / "bad.csv", bad)
        )
        assert (refused.status, message in refused.err) == (2, True), refused.err

    assert not (outcome.store / "tables/ratings").exists()
    assert "may hold ratings" in nightbench("review", "export", "tuesday", folder).err


@pytest.mark.parametrize(("items", "size"), [(500, 40), (50, 40)])
def test_the_corrected_score_is_unbiased_and_its_interval_covers_the_truth(items, size):
    random, unsure = np.random.default_rng(0), np.arange(items) < items / 10

    def reviewed():
        truth = random.random(items) < 0.5
        lenient = truth | (random.random(items) < np.where(unsure, 0.8, 0.2))
        outputs = pl.DataFrame(
            {
                "rating": truth * 1.0,
                "automatic": lenient * 1.0,
                "stratum": unsure.astype(str),
                "instance_id": range(items),
                "id": random.permutation(items),
                **dict.fromkeys(["model", "scenario", "subset", "rater"], "x"),
            }
        )
        return next(figures(sample := draw(outputs, size), sample))

    found = pl.DataFrame(reviewed() for _ in range(200))

    assert found["automatic"].mean() > 0.6
    assert found["value"].mean() == pytest.approx(0.5, abs=0.015)
    assert 0.93 <= found.select(pl.lit(0.5).is_between("ci_low", "ci_high").mean()).item() < 1
