"""A team's own sets: conversations, nested fields, other formats, and checks of a reply."""

import gzip
import json
from datetime import date, time

import polars as pl
import pytest
from xlsxwriter import Workbook

from file_host import hosting
from helpers import write_lines, write_rows

CHATS = [
    [
        {"role": "system", "content": "You are a pirate."},
        {"role": "user", "content": "Name a colour."},
        {"role": "assistant", "content": "Red."},
        {"role": "user", "content": "And the capital of Peru?"},
        {"role": "assistant", "content": "Lima"},
    ],
    [
        {"role": "developer", "content": "Be brief."},
        {"role": "user", "content": [{"type": "text", "text": "And the capital of Peru?"}]},
        {"role": "assistant", "content": "Cusco"},
    ],
]
ROWS = [{"q": f"Item {at}?", "a": "yes"} for at in range(3)]
PLAIN = {"prompt": "{q}", "answer": "a"}


def chats(folder, conversations=CHATS, **columns):
    rows = [{"turns": each} | columns for each in conversations]
    return {"path": write_lines(folder / "chats.jsonl", rows), "messages": "turns"}


def test_a_conversation_is_sent_as_it_is_and_its_last_reply_is_the_gold(replying, tmp_path):
    outcome = replying({"Peru": "It is **Lima**."}, chats(tmp_path))

    brief = [{"role": "system", "content": "Be brief."}, CHATS[0][3]]
    assert sorted((call.body["messages"] for call in outcome.calls), key=len) == [
        brief,
        CHATS[0][:-1],
    ]
    assert outcome.table("predictions")["gold_answers"].to_list() == [["Lima"], ["Cusco"]]
    assert outcome.values("answer_match") == [1, 0]
    assert outcome.table("predictions")["instance_id"].str.len_chars().to_list() == [16, 16]


def test_a_named_answer_takes_the_place_of_the_last_reply(replying, tmp_path):
    entry = chats(tmp_path, gold="Quito") | {"answer": "gold"}

    outcome = replying({"Peru": "Quito"}, entry, model={"system": "Think."})

    assert outcome.values("answer_match") == [1, 1]
    assert {call.body["messages"][0]["content"] for call in outcome.calls} == {
        "Think.\n\nYou are a pirate.",
        "Think.\n\nBe brief.",
    }
    assert {call.body["messages"][-1]["role"] for call in outcome.calls} == {"user"}


def test_a_base_model_is_shown_who_says_what(replying, tmp_path):
    outcome = replying({"Peru": " Lima\nUser: more"}, chats(tmp_path), model={"chat": False})

    assert (
        outcome.table("predictions")["prompt"][1]
        == "System: Be brief.\nUser: And the capital of Peru?\nAssistant:"
    )
    assert outcome.values("exact_match") == [1, 0]


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_conversations_are_the_same_items_in_any_format(replying, tmp_path, suffix):
    usual = replying({"Peru": "Lima"}, chats(tmp_path, CHATS[:1]))
    file = tmp_path / f"chats.{suffix}"
    if suffix == "csv":
        write_rows(file, {"Turns": [json.dumps(CHATS[0])]})
    else:
        pl.DataFrame({"turns": CHATS[:1]}).write_parquet(file)

    other = replying({"Peru": "Lima"}, {"path": file, "messages": "turns"})

    assert (
        other.row("instance_scores")["content_digest"]
        == usual.row("instance_scores")["content_digest"]
    )


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ("Hello", "'turns' is not a list of turns. Write JSON such as"),
        ([{"from": "human", "value": "Hi"}], "turn 1 of 'turns' has no `role`"),
        ([{"role": "bot", "content": "Hi"}], "has the role 'bot'. Use one of system"),
        ([{"role": "user"}], "turn 1 of 'turns' has no `content`"),
        ([{"role": "user", "content": [{"type": "image_url"}]}], "something other than text"),
        (CHATS[0][:1], "must end with a user's turn"),
        (CHATS[0][:2], "does not end with the assistant's answer. Add one, or name a column"),
    ],
)
def test_a_bad_conversation_is_named_by_its_line(replying, tmp_path, cell, message):
    outcome = replying({}, chats(tmp_path, [CHATS[0], cell]), status=2)

    assert "chats.jsonl, line 2: " in outcome.err
    assert message in outcome.err


def test_a_conversation_is_not_pasted_into_a_prompt(replying, tmp_path):
    entry = {"path": chats(tmp_path, a="x")["path"], "prompt": "{turns}", "answer": "a"}

    assert "Write `messages: turns` in the place of `prompt`" in replying({}, entry, status=2).err


def test_nested_fields_are_named_with_dots(run, tmp_path):
    options = [{"text": "ice", "label": "A"}, {"text": "fire", "label": "B"}]
    row = {"question": {"stem": "What is hot?", "choices": options}, "key": ["B"], "a.b": "flat"}
    entry = {
        "path": write_lines(tmp_path / "arc.jsonl", [row]),
        "prompt": "{a.b} {Question.stem} Not {question.choices.0.text}.",
        "choices": "question.choices.text",
        "answer": "key.0",
    }

    found = run(entry).row("predictions")

    assert found["prompt"] == "flat What is hot? Not ice."
    assert found["choices"] == ["ice", "fire"]
    assert found["gold_answers"] == ["fire"]
    mistyped = run(entry | {"prompt": "{question.stme}"}, status=2).err
    assert "no column 'question.stme'. Did you mean 'question.stem'?" in mistyped


def write_workbook(file, **sheets):
    with Workbook(file) as book:
        for title, rows in sheets.items():
            sheet = book.add_worksheet(title)
            for at, row in enumerate(rows):
                sheet.write_row(at, 0, row)
    return str(file)


def test_a_workbook_is_read_from_the_sheet_that_has_the_columns(replying, tmp_path):
    table = [[], ["Our set"], ["Q", "A"], ["Item 0?", 12], [], ["Item 1?", 0.5]]
    path = write_workbook(tmp_path / "set.xlsx", notes=[["Read me"]], items=table)

    outcome = replying({"Item": "Answer: 12"}, {"path": path, **PLAIN})

    assert outcome.table("predictions")["gold_answers"].to_list() == [["12"], ["0.5"]]
    assert outcome.values("answer_match") == [1, 0]


@pytest.mark.parametrize(
    ("value", "number_format", "typed", "reply"),
    [
        (date(2024, 3, 1), "dd/mm/yyyy", "2024-03-01", "1 March 2024"),
        (time(9, 30), "h:mm", "09:30", "9:30"),
        (0.25, "0%", "25%", "25%"),
        (7, "000", "007", "007"),
        (1.5, "0.00", "1.50", "1.5"),
        (3.14159, "0.00", "3.14159", "3.14159"),
    ],
)
def test_a_cell_is_read_as_it_was_typed(replying, tmp_path, value, number_format, typed, reply):
    with Workbook(tmp_path / "set.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["q", "a"])
        sheet.write(1, 0, "Item?")
        sheet.write(1, 1, value, book.add_format({"num_format": number_format}))

    outcome = replying({"Item": f"Answer: {reply}"}, {"path": str(tmp_path / "set.xlsx"), **PLAIN})

    assert outcome.table("predictions")["gold_answers"].to_list() == [[typed]]
    assert outcome.values("answer_match") == [1]


def test_two_sheets_that_could_be_meant_need_a_choice(replying, tmp_path):
    old, new = [["q", "a"], ["Item", "x"]], [[], ["q", "a"], ["Item", "x"], ["Next", ""]]
    entry = {"path": write_workbook(tmp_path / "set.xlsx", old=old, new=new), **PLAIN}

    assert (
        "the sheets old, new all have the columns. Set `sheet`" in replying({}, entry, status=2).err
    )
    assert "Did you mean 'new'?" in replying({}, entry | {"sheet": "neww"}, status=2).err
    assert (
        "sheet 'new', line 4: the answer is empty"
        in replying({}, entry | {"sheet": "New"}, status=2).err
    )


def test_a_compressed_file_is_read_and_a_cut_one_is_refused(replying, tmp_path):
    packed = gzip.compress("\n".join(map(json.dumps, ROWS)).encode())
    (file := tmp_path / "set.jsonl.gz").write_bytes(packed)

    assert replying({"Item": "yes"}, {"path": file, **PLAIN}).main["scenario"] == "set"
    file.write_bytes(packed[:-9])
    assert "not a whole gzip file" in replying({}, {"path": file, **PLAIN}, status=2).err


def test_a_hub_dataset_is_frozen_at_the_commit_that_each_night_finds(replying, monkeypatch):
    entry = {"path": "hf://datasets/team/set/data/test.jsonl", **PLAIN}
    with hosting() as host:
        monkeypatch.setenv("HF_ENDPOINT", host.url)
        assert "test.jsonl: " in replying({}, entry, status=1).err
        for size, letter in ((2, "a"), (3, "b")):
            host.commit = letter * 40
            data = "\n".join(map(json.dumps, ROWS[:size])).encode()
            for revision in ("main", host.commit):
                host.files[f"datasets/team/set/resolve/{revision}/data/test.jsonl"] = data

            outcome = replying({"Item": "yes"}, entry)

            assert outcome.main["n"] == size
            assert (
                host.commit in (outcome.store / "runs" / outcome.run_id / "plan.json").read_text()
            )
        assert "no column 'z'" in replying({}, entry | {"answer": "z"}, status=2).err
    assert (
        "Write hf://datasets/OWNER/NAME/PATH"
        in replying({}, entry | {"path": "hf://datasets/set"}, status=2).err
    )


@pytest.mark.parametrize("chat", [True, False])
def test_a_pattern_finds_the_answer_and_the_prompt_is_left_alone(replying, tmp_path, chat):
    entry = {"path": write_lines(tmp_path / "s.jsonl", ROWS), **PLAIN, "extract": "<v>(.*?)</v>"}
    replies = {"0": "<v>no</v> or rather <v> yes </v>", "1": "Answer: yes <v>no</v>", "2": "yes"}

    outcome = replying(replies, entry, model={"chat": chat})

    assert sorted(call.text for call in outcome.calls) == [row["q"] for row in ROWS]
    assert outcome.values(outcome.main["metric"]) == [1, 0, 0]
    assert outcome.table("predictions")["outcome"].to_list() == ["answered", "answered", "unread"]


def test_replies_are_checked_as_json_and_against_a_schema(replying, tmp_path):
    replies = {"0": '```json\n{"age": 3}\n```', "1": '{"age": "3"}', "2": 'Sure: {"age": NaN}'}
    schema = {"$defs": {"n": {"type": "integer"}}, "properties": {"age": {"$ref": "#/$defs/n"}}}
    (tmp_path / "person.json").write_text(json.dumps(schema))
    entry = {"path": write_lines(tmp_path / "s.jsonl", ROWS), "prompt": "{q}"}

    outcome = replying(replies, entry | {"json_schema": "person.json"})
    looser = replying(replies, entry | {"json_schema": {"type": "object"}})

    assert outcome.values("matches_schema") == [1, 0, 0]
    assert outcome.values("valid_json") == [1, 1, 0]
    assert looser.main["protocol"] != outcome.main["protocol"]


@pytest.mark.parametrize("chat", [True, False])
@pytest.mark.parametrize(("tolerance", "expected"), [(0.1, [1, 0, 1, 0]), ("1%", [0, 1, 1, 0])])
def test_a_number_may_be_within_a_tolerance(replying, tmp_path, chat, tolerance, expected):
    rows = [{"q": f"Item {at}", "a": a} for at, a in enumerate(["0.3", "1,000", "1.5e-3", "5"])]
    replies = {"m 0": "0.4", "m 1": "It is about $1,009.", "m 2": "1.51e-3", "m 3": "I do not know"}
    entry = {"path": write_lines(tmp_path / "s.jsonl", rows), **PLAIN, "tolerance": tolerance}

    assert replying(replies, entry, model={"chat": chat}).values("within_tolerance") == expected


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"extract": "(a"}, "`extract` is no regular expression"),
        ({"extract": "(a)(b)"}, "Keep one for the answer"),
        ({"tolerance": "close"}, "Give an amount such as 0.01"),
        ({"metrics": "within_tolerance"}, "It needs `tolerance`"),
        ({"tolerance": 1, "metrics": "exact_match"}, "Add within_tolerance to `metrics`"),
        ({"json_schema": {"type": "text"}}, "`json_schema`, at $.type: "),
        ({"json_schema": {"$ref": "http://127.0.0.1:1/s"}}, "Put it under `$defs`"),
        ({"json_schema": "absent.json"}, "Put it beside the suite"),
        ({"messages": "q"}, "`messages` takes the place of `prompt`"),
    ],
)
def test_a_bad_key_is_named_by_its_line(replying, tmp_path, keys, message):
    entry = {"path": write_lines(tmp_path / "s.jsonl", ROWS), **PLAIN, **keys}

    outcome = replying({}, entry, status=2)

    assert "suite.yaml, line " in outcome.err
    assert message in outcome.err
