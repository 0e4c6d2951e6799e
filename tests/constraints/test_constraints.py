"""IFEval's constraints, in the built-in scenario and in a user's file. `-s` prints the figures."""

import json
import os
import subprocess
import sys

import polars as pl
import pytest

from helpers import write_lines, write_rows
from nightbench.constraints.checking import follows, follows_loosely
from nightbench.constraints.kinds import KINDS
from samples import lines

RECORDED = "grimmmyshini/Evaluating-Instruction-Following-LLMs/instruction_following_eval/data"
ITEMS = "Jack-Lingjie/IFeval/data/input_data.jsonl"
AT_LEAST, FEWER = {"relation": "at least"}, {"relation": "less than"}
# The arguments, a reply that follows, and one that does not.
CASES = {
    "keywords:existence": ({"keywords": ["tea", "C++"]}, "Tea and c++", "tea and C"),
    "keywords:frequency": (FEWER | {"keyword": "a.b", "frequency": 2}, "a.b axb", "A.B a.b"),
    "keywords:forbidden_words": ({"forbidden_words": ["rock"]}, "A rocket", "Rock."),
    "keywords:letter_frequency": (
        {"letter": "#", "let_relation": "at least", "let_frequency": 2},
        "#a #b",
        "#abcdefghijklmnopqrstuvwxyz abcdefghijklmnopqrstuvwxyz",
    ),
    "language:response_language": ({"language": "de"}, "Das ist ein schöner Tag.", "12 34"),
    "length_constraints:number_sentences": (
        FEWER | {"num_sentences": 3},
        "Dr. Lee paid 1.50 for it. Then she left.",
        "One. Two! Three?",
    ),
    "length_constraints:number_words": (AT_LEAST | {"num_words": 3}, "a b c", "a b"),
    "length_constraints:number_paragraphs": ({"num_paragraphs": 2}, "a\n***\nb", "a *** *** b"),
    "length_constraints:nth_paragraph_first_word": (
        {"num_paragraphs": 2, "nth_paragraph": 2, "first_word": "so"},
        'A\n\n"So, it is',
        "So\n\nSoon",
    ),
    "detectable_content:number_placeholders": ({"num_placeholders": 2}, "[a] [b]", "[a] b]"),
    "detectable_content:postscript": ({"postscript_marker": "P.S."}, "Hi\np. s. Bye", "Hips"),
    "detectable_format:number_bullet_lists": ({"num_bullets": 2}, "* a\n- b\n**c**", "* a"),
    "detectable_format:constrained_response": ({}, "My answer is no.", "No."),
    "detectable_format:number_highlighted_sections": (
        {"num_highlights": 2},
        "*a* **b**",
        "*a* * *",
    ),
    "detectable_format:multiple_sections": (
        {"section_spliter": "Day", "num_sections": 2},
        "Day 1 a Day 2 b",
        "Day 1 a Day two",
    ),
    "detectable_format:json_format": ({}, '```json\n{"a": 1}\n```', 'Here: {"a": 1}'),
    "detectable_format:title": ({}, "<<Tea>>", "<< >>"),
    "combination:two_responses": ({}, "a\n******\nb", "a\n******\na"),
    "combination:repeat_prompt": ({"prompt_to_repeat": "Say hi."}, "say hi. Hi", "Hi. Say hi."),
    "startend:end_checker": ({"end_phrase": "Bye."}, '"Well, bye."', "Bye. Now"),
    "startend:quotation": ({}, '"a\nb"', '"'),
    "change_case:capital_word_frequency": (
        {"capital_relation": "less than", "capital_frequency": 2},
        "A-B is Good",
        "IT IS good",
    ),
    "change_case:english_capital": ({}, "THIS IS WHAT WE WANT.", "DAS IST EIN SCHÖNER TAG."),
    "change_case:english_lowercase": ({}, "this is what we want.", "This is what we want."),
    "punctuation:no_comma": ({}, "a b", "a, b"),
}


@pytest.mark.parametrize("kind", KINDS)
def test_a_constraint_tells_a_reply_that_follows_it(kind):
    arguments, good, bad = CASES[kind]
    constraint = {"id": kind, **arguments}

    assert follows(good, constraint)
    assert not follows(bad, constraint)
    assert not follows_loosely(" \n", constraint)


def test_the_loose_reading_forgives_an_opening_line_and_asterisks():
    reply, constraint = 'Sure, here it is:\n**"Tea"**', {"id": "startend:quotation"}

    assert not follows(reply, constraint)
    assert follows_loosely(reply, constraint)


def test_gpt4s_recorded_replies_get_their_recorded_verdicts(mirror, replying):
    items = lines(mirror / ITEMS)
    recorded = {
        x: lines(mirror / RECORDED / f"eval_results_{x}.jsonl") for x in ("strict", "loose")
    }
    replies = {
        item["prompt"].rstrip(): row["response"]
        for item, row in zip(items, recorded["strict"], strict=True)
    }

    outcome = replying(lambda call: replies[call.text], "ifeval")

    assert outcome.main["metric"] == "prompt_level_strict_acc"
    for reading, rows in recorded.items():
        ours = outcome.values(f"prompt_level_{reading}_acc")
        pairs = zip(items, rows, ours, strict=True)
        differing = [item["key"] for item, row, x in pairs if row["follow_all_instructions"] != x]
        each = [verdict for row in rows for verdict in row["follow_instruction_list"]]
        by_instruction = outcome.row("scores", metric=f"inst_level_{reading}_acc")["value"]
        print(reading, sum(ours), differing, by_instruction, sum(each) / len(each))
        assert len(differing) <= 0.01 * len(items)
        assert by_instruction == pytest.approx(sum(each) / len(each), abs=0.01)


def test_the_verdicts_are_the_same_in_every_process(mirror):
    script = (
        "import json, sys; from nightbench.constraints.checking import *\n"
        "for item, row in zip(*(map(json.loads, open(name)) for name in sys.argv[1:])):\n"
        "    for each in constraints_in(item['instruction_id_list'], item['kwargs']):\n"
        "        print(follows(row['response'], each))"
    )
    files = [mirror / ITEMS, mirror / RECORDED / "eval_results_strict.jsonl"]

    first, second = (
        subprocess.check_output(
            [sys.executable, "-c", script, *files], env=os.environ | {"PYTHONHASHSEED": seed}
        ).split()
        for seed in "12"
    )

    assert len(first) == 834
    assert first == second


ROWS = [
    {"ask": "first", "rules": ["punctuation:no_comma"]},
    {
        "ask": "second",
        "rules": [{"id": "startend:quotation"}, {"id": "keywords:existence", "keywords": ["tea"]}],
    },
]


@pytest.mark.parametrize("form", ["jsonl", "csv", "two columns"])
def test_a_users_file_takes_constraints(replying, tmp_path, form):
    entry = {"prompt": "{ask}", "constraints": "rules"}
    if form == "jsonl":
        entry["path"] = write_lines(tmp_path / "own.jsonl", ROWS)
    elif form == "csv":
        rows = [row | {"rules": json.dumps(row["rules"])} for row in ROWS]
        entry["path"] = write_rows(tmp_path / "own.csv", rows)
    else:  # As on the hub, where each constraint has every argument.
        ids = [["punctuation:no_comma"], ["startend:quotation", "keywords:existence"]]
        arguments = [[{"keywords": None}], [{"keywords": None}, {"keywords": ["tea"]}]]
        kwargs = pl.Series(arguments, dtype=pl.List(pl.Struct({"keywords": pl.List(pl.String)})))
        table = pl.DataFrame({"ask": ["first", "second"], "ids": ids, "kwargs": kwargs})
        table.write_parquet(tmp_path / "own.parquet")
        entry |= {"path": tmp_path / "own.parquet", "constraints": ["ids", "kwargs"]}

    outcome = replying({"first": "No comma here", "second": "Tea, please"}, entry)

    assert {call.text for call in outcome.calls} == {"first", "second"}
    assert outcome.values("prompt_level_strict_acc") == [1, 0]
    assert outcome.row("scores", metric="inst_level_strict_acc")["value"] == pytest.approx(2 / 3)
    assert outcome.row("coverage", category="accuracy")["status"] == "measured"


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        (["punctuation:no_commas"], "Did you mean 'punctuation:no_comma'"),
        ([{"id": "keywords:existence"}], "It takes keywords"),
        ([{"id": "language:response_language", "language": "German"}], "two-letter code"),
        ([{"id": "startend:quotation", "marks": 2}], "It takes no arguments"),
        ([{"keywords": ["tea"]}], "has no `id`"),
        ("no commas", "has no list of constraints"),
        ([], "has no list of constraints"),
    ],
)
def test_a_bad_constraint_stops_the_run_and_names_its_row(replying, tmp_path, rules, message):
    path = write_lines(tmp_path / "own.jsonl", [ROWS[0], {"ask": "second", "rules": rules}])

    outcome = replying({}, {"path": path, "prompt": "{ask}", "constraints": "rules"}, status=2)

    assert "own.jsonl, line 2" in outcome.err
    assert message in outcome.err
