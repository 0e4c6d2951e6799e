"""SimpleQA's three verdicts, by a scripted grader."""

import re

import pytest

from helpers import write_rows
from scripted import scripted_model

VERDICTS = {
    "Lima": "Verdict: correct\nConfidence: 90%",
    "Quito": "**Verdict:** INCORRECT",
    "I do not know": "Verdict: NOT_ATTEMPTED",
    "Hmm": "It is hard to say.",
}


@pytest.fixture
def graded(replying, tmp_path):
    def grade(call):
        return VERDICTS[re.search(r"<response-\w+>\n(.*)", call.text)[1]]

    def run_on(replies):
        rows = [
            {"metadata": "{'topic': 'Geography'}", "problem": f"Capital {at}?", "answer": "Lima"}
            for at in range(len(replies))
        ]
        entry = {"scenario": "simpleqa", "path": write_rows(tmp_path / "qa.csv", rows)}
        by_question = {f"Capital {at}?": reply for at, reply in enumerate(replies)}
        with scripted_model(grade) as (grader, _):
            outcome = replying(by_question, entry, judges={"grader": grader})
        return {row["metric"]: row for row in outcome.table("scores", subset="all").to_dicts()}

    return run_on


def test_the_f_score_is_the_harmonic_mean_of_the_two_shares(graded):
    scores = graded(["Lima"] * 4 + ["Quito"] * 2 + ["I do not know"] * 3 + [""])

    assert scores["answered_right"]["is_main"]
    assert scores["answered_right"]["value"] == pytest.approx(0.4)
    assert scores["answered_wrong"]["value"] == pytest.approx(0.2)
    assert scores["not_attempted"]["value"] == pytest.approx(0.4)
    assert scores["right_when_attempted"]["value"] == pytest.approx(4 / 6)
    assert scores["right_when_attempted"]["n"] == 6
    assert scores["attempt_f_score"]["value"] == pytest.approx(2 / (1 / 0.4 + 6 / 4))
    assert scores["attempt_f_score"]["ci_low"] < 0.5 < scores["attempt_f_score"]["ci_high"]


def test_a_model_that_attempts_nothing_has_no_share_of_its_attempts(graded):
    scores = graded(["I do not know"] * 3)

    assert scores["attempt_f_score"]["value"] == 0
    assert scores["right_when_attempted"]["value"] is None
    assert scores["right_when_attempted"]["null_reason"] == "No item was attempted."


def test_a_verdict_that_cannot_be_read_is_missing_and_not_unattempted(graded):
    scores = graded(["Lima", "Quito", "Hmm"])

    assert scores["not_attempted"]["value"] == 0
    assert scores["answered_right"]["n_failed"] == 1
    assert scores["right_when_attempted"]["n_failed"] == 1
