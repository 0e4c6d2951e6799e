"""The built-in suites."""

import json

import pytest

from helpers import Outcome
from knowing import Oracle
from mock_server import serving
from nightbench.datasets.sources import needed
from nightbench.scenarios import catalogue
from nightbench.suite.reading import built_in_suites, load_suite


@pytest.mark.parametrize("name", ["chat", "reasoning", "base", "nightly"])
def test_a_suite_for_every_night_has_only_verified_sources(name):
    entries = load_suite(name).scenarios
    sources = [x for each in entries for x in needed(each, catalogue()[each.scenario], each.shots)]

    assert [each.url for each in sources if each.url and not each.sha256] == []


def test_each_suite_is_listed_on_one_line_with_its_size_and_purpose(nightbench):
    lines = nightbench("list", "suites").out.splitlines()
    listed = {each["name"]: each for each in json.loads(nightbench("list", "suites", "--json").out)}

    assert listed["reasoning"]["size"] == "5 scenarios, 1,300 items"
    for name in built_in_suites():
        (line,) = (each for each in lines if each.split()[0] == name)
        assert listed[name]["size"] in line
        assert load_suite(name).description in line
        assert len(line.rstrip()) <= 100


@pytest.mark.parametrize("name", ["chat", "reasoning"])
def test_a_server_that_knows_the_answers_gets_full_marks(
    mirror, nightbench, scheduler, tmp_path, name
):
    with serving(Oracle(tmp_path / "store")) as (url, _):
        model = ["--model=right", f"--base-url={url}"]
        done = nightbench(
            "run", name, *model, "--limit=3", "--run-id=night", "--scheduler", scheduler
        )

    assert done.status == 0, done.err
    scores = Outcome(0, "", "", done.store, "night").table("scores", is_main=True, subset="all")
    expected = {each.name: 1 for each in load_suite(name).scenarios}
    assert dict(scores["scenario", "value"].rows()) == expected
