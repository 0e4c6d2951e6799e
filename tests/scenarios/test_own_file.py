import io
import json
from dataclasses import replace

import polars as pl
import pytest

from helpers import QUIZ, quiz_rows, write_rows
from nightbench.errors import InputError
from nightbench.scenarios.own_file import own_scenario
from nightbench.suite.scenarios import ScenarioSpec

ROWS = [
    {"q": 'Say "hi", then\nwait', "a": "007", "b": "NA", "gold": "007"},
    {"q": "café {b}", "a": "1.50", "b": "true", "gold": "true"},
]
CSV = 'q,a,b,gold\n"Say ""hi"", then\nwait",007,NA,007\ncafé {b},1.50,true,true\n'


def read(data, name="quiz.csv", **changes):
    settings = {"path": name, "prompt": "Q: {q}", "choices": ["a", "b"], "answer": "gold"}
    scenario = own_scenario(ScenarioSpec(**settings | changes))
    data = data.encode() if isinstance(data, str) else data
    return [replace(item, place="") for item in scenario.read(data, scenario.sources[0])]


def saved(write, **options):
    write(pl.DataFrame(ROWS), file := io.BytesIO(), **options)
    return file.getvalue()


def test_cells_are_text_as_typed():
    assert [(item.input, item.choices, item.correct) for item in read(CSV)] == [
        ('Q: Say "hi", then\nwait', ["007", "NA"], [0]),
        ("Q: café {b}", ["1.50", "true"], [1]),
    ]


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("excel.csv", "\ufeff" + CSV.replace("\n", "\r\n") + "\r\n"),
        ("old-mac.csv", CSV.replace("\n", "\r")),
        ("semicolons.CSV", saved(pl.DataFrame.write_csv, separator=";")),
        ("hinted.csv", b"sep=;\n" + saved(pl.DataFrame.write_csv, separator=";")),
        ("tabs.tsv", saved(pl.DataFrame.write_csv, separator="\t")),
        ("titled.csv", "My quiz,,,\n\n" + CSV + ",,,\n"),
        ("spaced.csv", CSV.replace(",", ", ").replace(",  ", ", ")),
        ("capitals.csv", CSV.replace("q,a,b,gold", "Q, A ,B,Gold")),
        ("twin.jsonl", "\n\n".join(map(json.dumps, ROWS))),
        (
            "numbers.jsonl",
            "\n".join(map(json.dumps, ROWS)).replace('"1.50"', "1.50").replace('"true"', "true"),
        ),
        ("array.json", json.dumps(ROWS, indent=2)),
        ("table.parquet", saved(pl.DataFrame.write_parquet)),
    ],
    ids=lambda value: value if "." in str(value)[-8:] and len(value) < 20 else "",
)
def test_every_way_of_saving_gives_the_same_items(name, data):
    assert read(data, name) == read(CSV)


def test_another_encoding_is_named_in_the_suite_or_in_the_error():
    assert read(CSV.encode("utf-16"), encoding="utf-16") == read(CSV)
    with pytest.raises(InputError, match=r"quiz.csv, line 4: not UTF-8.*`encoding`"):
        read(CSV.encode("cp1252"))


@pytest.mark.parametrize("gold", ["blue", " Blue ", "B", "(b)", "1", "1.0"])
def test_an_answer_is_text_a_letter_or_an_index(gold):
    assert read(f"q,a,b,gold\nSky?,red,blue,{gold}\n")[0].correct == [1]


def test_an_answer_that_reads_two_ways_needs_the_suite_to_say_which():
    numbers = "q,a,b,gold\n2 - 1?,1,0,1\n"

    with pytest.raises(InputError, match=r"line 2: the answer '1'.*`answer_format`"):
        read(numbers)
    assert [read(numbers, answer_format=form)[0].correct for form in ("text", "index")] == [
        [0],
        [1],
    ]


def test_a_wrong_number_among_text_answers_is_not_taken_for_an_index():
    items = read("q,a,b,gold\nx,10,20,20\ny,30,40,30\nz,50,60,1\n")

    assert [item.correct for item in items] == [[1], [0], []]


def test_choices_and_answers_may_be_lists():
    row = {"q": "Even?", "options": ["1", "2", "4"], "gold": ["B", "C"]}

    (item,) = read(json.dumps(row), "quiz.jsonl", choices="options")
    (cell,) = read('q,options,gold\nEven?,"[1, 2, 4]",B\n', choices="options")

    assert (item.choices, item.gold_answers) == (["1", "2", "4"], ["2", "4"])
    assert (cell.choices, cell.gold_answers) == (["1", "2", "4"], ["2"])


def test_a_template_evaluates_nothing():
    assert read(CSV, prompt='{{"x": {a}}} %s $HOME')[0].input == '{"x": 007} %s $HOME'
    with pytest.raises(InputError, match=r"no column 'q.__class__'"):
        read(CSV, prompt="{q.__class__}")


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("quiz.csv", "", "quiz.csv: the file has no rows"),
        ("quiz.csv", "q,a,b,gold\n", "quiz.csv: the file has no rows"),
        ("quiz.csv", "q;a;b;gould\n1;2;3;4\n", "line 1: no column 'gold'.*Did you mean 'gould'"),
        ("quiz.csv", "q,a,b,gold,gold\n1,2,3,4,5\n", "2 columns are named 'gold'"),
        ("quiz.csv", 'q,a,b,gold\nx,1,2,A\n"y,1,2,A\nz,1,2,A\n', "line 3: a quote"),
        ("quiz.jsonl", json.dumps(ROWS[0]) + '\n{"q": 1,\n', "line 2: not valid JSON"),
        ("quiz.jsonl", '{"q": 1, "q": 2}', "line 1: .*'q' appears twice"),
        ("quiz.parquet", "text", "not a readable Parquet file"),
        ("quiz.xlsx", "PK", "not a workbook"),
    ],
)
def test_an_unreadable_file_is_refused_with_the_place(name, data, message):
    with pytest.raises(InputError, match=message):
        read(data, name)


def test_a_group_that_a_cell_names_twice_counts_once(run, tmp_path):
    rows = [row | {"topic": ["math", "math "]} for row in quiz_rows(2)]

    outcome = run({"path": write_rows(tmp_path / "quiz.jsonl", rows), "groups": "topic", **QUIZ})

    assert outcome.table("item_groups")["group_name"].to_list() == ["topic=math"] * 2
