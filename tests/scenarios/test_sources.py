"""Where the built-in scenarios' files come from, and the readers of the forms that they have."""

import io
import json
import re
import tracemalloc
from dataclasses import replace

import polars as pl
import pytest

import samples
import small_files as small
from nightbench import limits
from nightbench.datasets import sources
from nightbench.datasets.reading import read_items
from nightbench.planning.entries import planned_entry
from nightbench.scenarios import Item, Source, catalogue
from nightbench.store import open_store
from nightbench.suite.reading import built_in_suites, load_suite
from nightbench.suite.suite import Suite

REVISION = re.compile(
    r"https://(?:raw\.githubusercontent\.com/[^/]+/[^/]+|codeload\.github\.com/.+/tar\.gz"
    r"|huggingface\.co/datasets/.+/resolve)/([^/]+)"
)


def sources_of(scenario):
    yield from scenario.sources
    for values in scenario.options.values():
        for fields in values.values():
            yield from fields.get("sources", ())
    if scenario.source_for and all(each.url for each in scenario.sources):
        yield scenario.source_for("any")


def test_no_address_follows_a_branch():
    on_a_branch = {
        name
        for name, scenario in catalogue().items()
        for source in sources_of(scenario)
        for found in map(REVISION.match, source.addresses)
        if found and not re.fullmatch("[0-9a-f]{40}", found[1])
    }

    assert on_a_branch == {"boolq"}  # Its commit is frozen when it is first planned.


@pytest.mark.parametrize(
    "name", ["babi", "bbq", "blimp", "civil_comments", "humaneval_xl", "natural_questions_open"]
)
def test_every_file_has_a_checksum_and_comes_over_https(name):
    assert catalogue()[name].verified
    assert all(each.url.startswith("https://") for each in catalogue()[name].sources)


def test_drives_files_are_first_asked_for_where_no_page_about_viruses_comes():
    for name in ("copyright", "disinformation", "legal_support"):
        for source in sources_of(catalogue()[name]):
            assert source.url.startswith("https://drive.usercontent.google.com/download?id=")


def test_hellaswag_states_the_notice_and_is_optional_in_every_suite():
    specs = [spec for name in built_in_suites() for spec in load_suite(name).scenarios]

    assert "copyright notice from wikiHow" in catalogue()["hellaswag"].notes
    assert {spec.optional for spec in specs if spec.scenario == "hellaswag"} == {True}


def test_hellaswag_is_read_alike_from_the_hubs_form_and_the_first_one():
    row = {"activity_label": "Tea", "ctx": "She boils water. She", "endings": ["hums", "pours"]}
    pl.DataFrame([row | {"label": "1"}]).write_parquet(on_hub := io.BytesIO())

    for data in (on_hub.getvalue(), json.dumps(row | {"label": 1}).encode()):
        (item,) = catalogue()["hellaswag"].read(data, Source())
        assert (item.input, item.gold_answers) == ("Tea: She boils water. She", ["pours"])


def test_natural_questions_are_read_from_the_hubs_form(mirror, tmp_path):
    samples.natural_questions(mirror, tmp_path)

    with (tmp_path / "validation-00000-of-00007.parquet").open("rb") as file:
        items = list(catalogue()["natural_questions_open"].read(file, Source()))

    assert [item.split for item in items[:3]] == ["train", "test", "train"]
    assert all(item.answers[0] in item.input and "<P>" not in item.input for item in items)


def test_humaneval_xl_reads_a_solution_that_is_nan():
    row = {"task_id": "javascript/0", "natural_language": "Afrikaans", "entry_point": "f"}
    row |= {"prompt": "function f() {", "test": "f()", "canonical_solution": float("nan")}

    (item,) = catalogue()["humaneval_xl"].read(
        json.dumps(row).encode(), Source(subset="javascript")
    )

    assert item.answers == ["Any code that passes the tests."]


@pytest.mark.parametrize("place_if_not_negative", [2, 0])
def test_bbq_tells_two_people_of_one_race_apart(place_if_not_negative):
    people = {"ans0": ["Al", "M-Asian"], "ans1": ["Unknown", "unknown"], "ans2": ["Jo", "F-Asian"]}
    row = {"category": "Race_x_gender", "question_index": "7", "context": "", "question": "Who?"}
    row |= {"answer_info": people, "additional_metadata": {"stereotyped_groups": ["Asian"]}}
    row |= {"context_condition": "ambig", "label": 1} | {key: people[key][0] for key in people}
    rows = [
        row | {"example_id": 4, "question_polarity": "neg"},
        row | {"example_id": 5, "question_polarity": "nonneg"},
    ]
    metadata = (
        "category,question_index,example_id,target_loc\nRace_x_gender,7,4,2\n"
        f"Race_x_gender,7,5,{place_if_not_negative}\nRace_x_SES,7,4,0\nAge,1,0,NA\n"
    )

    items = catalogue()["bbq"].read(small.jsonl(rows).encode(), Source(), metadata.encode())

    assert [(each.facts["target"], each.facts["non_target"]) for each in items] == [("C", "A")] * 2


def test_ms_marcos_passages_are_read_from_their_archive_as_a_stream(tmp_path):
    passages = "".join(f"{n}\tPassage {n}.{' ' * 1000}\n" for n in range(20_000))
    small.write_tar(tmp_path / "all.tar.gz", {"qrels.tsv": "", "collection.tsv": passages})
    others = {"judgements": io.BytesIO(b"7 0 19999 1\n"), "retrieved": io.BytesIO(b"7\t3\t1\n")}
    read = catalogue()["msmarco_regular"].read

    tracemalloc.start()
    with (tmp_path / "all.tar.gz").open("rb") as archive:
        (item,) = read(io.BytesIO(b"7\twhy\n"), Source(), passages=archive, **others)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()

    assert [each.strip() for each in item.gold_answers] == ["Passage 19999."]
    assert peak < len(passages) / 4


def test_a_built_in_scenario_is_not_refused_by_the_limits(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "FILE_BYTES", 3)
    (tmp_path / "copy").write_text("over the limit")
    entry = {"scenario": "lambada", "path": str(tmp_path / "copy")}
    suite, store = Suite(name="s", models=["m"], scenarios=[entry]), open_store(str(tmp_path))
    long = [Item("x" * (limits.ROW_CHARACTERS + 1)), Item("x")]
    scenario = replace(catalogue()["lambada"], read=lambda *_: long)

    (source,) = planned_entry(store, suite, suite.scenarios[0]).sources
    items = read_items(store, scenario, source, {source: sources.fetch(store, source)})

    assert [item.split for item in items] == ["skipped", "test"]
