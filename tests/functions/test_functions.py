import pytest

from helpers import write_lines
from nightbench.functions import process

SCORING = """
import os, sys, time
from beside import TOP

def score(item, reply):
    print("noise")
    match item["fate"]:
        case "raises": return 1 / 0
        case "exits": sys.exit(3)
        case "crashes": os._exit(9)
        case "hangs": time.sleep(100)
        case "text": return "good"
        case "nan": return float("nan")
    return len(reply.split()) <= item["limits"]["words"]

def length(item, reply):
    return TOP * len(reply)
"""
FATES = ["fine", "raises", "exits", "crashes", "hangs", "text", "nan", "fine"]


@pytest.fixture
def entry(tmp_path):
    (tmp_path / "scoring.py").write_text(SCORING)
    (tmp_path / "beside.py").write_text("TOP = 10")

    def with_rows(*fates, **keys):
        rows = [
            {"q": f"Item {at}", "fate": fate, "limits": {"words": at}}
            for at, fate in enumerate(fates)
        ]
        file = {"path": write_lines(tmp_path / "set.jsonl", rows), "prompt": "{q}"}
        return file | {"metrics": ["scoring.py:score"]} | keys

    return with_rows


def test_a_failure_of_any_kind_costs_one_item(replying, entry, monkeypatch):
    monkeypatch.setattr(process, "SECONDS_TO_SCORE", 2)

    outcome = replying({"Item": "two words"}, entry(*FATES))

    assert outcome.values("scoring.py:score") == [0, *[None] * 6, 1]
    assert (outcome.main["value"], outcome.main["n_failed"]) == (0.5, 6)
    assert "6 of 8 replies have no score" in outcome.err
    assert "scoring.py:score, line 8, failed: “ZeroDivisionError" in outcome.err
    assert sorted(call.text for call in outcome.calls)[0] == "Item 0"


def test_a_score_need_not_be_a_share(replying, entry):
    outcome = replying({"0": "a", "1": "abc"}, entry("fine", "fine", metrics="scoring.py:length"))

    assert outcome.main["value"] == 20
    assert outcome.main["ci_high"] > 30


def test_its_source_is_in_its_protocol_and_in_no_other(replying, entry, tmp_path):
    keys = entry("fine", "fine", answer="fate", metrics=["answer_match", "scoring.py:score"])

    def protocols():
        return dict(replying({"Item": "fine"}, keys).table("scores")["metric", "protocol"].rows())

    before = protocols()
    (tmp_path / "scoring.py").write_text(SCORING.replace("<=", "<"))
    after = protocols()

    assert after["answer_match"] == before["answer_match"]
    assert after["scoring.py:score"] != before["scoring.py:score"]
    assert "exists with other settings" in replying({}, keys, run_id="run-0", status=2).err


def test_a_built_in_scenario_gives_its_items_fields(replying, tmp_path):
    (tmp_path / "s.py").write_text("def f(item, reply): return item['answers'][0] not in reply")

    outcome = replying(lambda _: "?", {"scenario": "caesar", "limit": 2, "metrics": "s.py:f"})

    assert outcome.main["value"] == 1


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (None, "scoring.py (No such file or directory). Put it beside the suite"),
        ("def other(item, reply): ...", "it has no function score"),
        ("def score(reply): ...", "must take two arguments"),
        ("\nimport absent", "scoring.py, line 2, failed: “ModuleNotFoundError"),
        ("def score(:", "SyntaxError"),
    ],
)
def test_a_function_that_cannot_load_stops_the_run_before_any_request(
    replying, entry, tmp_path, source, message
):
    file = tmp_path / "scoring.py"
    file.unlink()
    if source:
        file.write_text(source)

    outcome = replying({}, entry("fine"), status=2)

    assert message in outcome.err
    assert outcome.calls == []
