import json
import re
import subprocess
import sys

import jsonschema
import pytest
from ruamel.yaml import YAML

from helpers import write_lines
from nightbench import __version__, api
from nightbench.errors import InputError
from nightbench.prompts.turns import turns_of
from nightbench.suite.reading import built_in_suites, load_suite
from scripted import right, scripted_model

ROWS = [{"q": f"Item {at}?", "a": "7"} for at in range(3)]
REPLIES = {"0?": "<think>Hm.</think>Answer: 7", "1?": "Answer: 8\x1b[2J", "2?": "Who knows?"}


@pytest.fixture
def sums(tmp_path):
    return {"path": write_lines(tmp_path / "sums.jsonl", ROWS), "prompt": "{q}", "answer": "a"}


def test_the_version_is_printed(nightbench):
    assert nightbench("--version").out == f"nightbench {__version__}\n"


def test_scenarios_run_by_name_on_a_served_model(nightbench, monkeypatch):
    monkeypatch.setenv("TEAM_KEY", "an-invented-key")
    with scripted_model(lambda _: "Answer: )") as (model, calls):
        server = ["--base-url", model["base_url"], "--api-key-env=TEAM_KEY"]
        options = ["--limit=2", "--run-id=first"]
        outcome = nightbench("run", "caesar", "dyck", "--model=big/model", *server, *options)

    outcome.run_id = "first"
    assert outcome.status == 0, outcome.err
    assert set(outcome.table("scores")["scenario"]) == {"caesar", "dyck"}
    assert {(call.body["model"], call.authorization) for call in calls} == {
        ("big/model", "Bearer an-invented-key")
    }
    assert re.findall(r"Missing (\w+)", nightbench("summary").out) == ["calibration"]


def test_a_category_that_is_turned_off_is_not_called_missing(nightbench, replying):
    outcome = replying(lambda _: "Answer: )", {"scenario": "dyck", "limit": 2})

    assert "missing" in outcome.table("coverage")["status"]
    assert "issing" not in outcome.out + nightbench("summary").out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("gsm8k", "Say which model to run on gsm8k, with --model ID"),
        ("gsm8 --model=m", "no such suite or scenario. Did you mean 'gsm8k'?"),
        ("gsm8k nightly --model=m", "nightly is a suite, and runs by itself"),
        ("absent.yaml", "cannot read the suite"),
        ("gsm8k --model=m --api-key-env=KEY", "Give its --base-url too"),
        ("starter --base-url=http://127.0.0.1:1/v1", "Give it as --model"),
        ("gsm8k --model=m --base-url=localhost", "give a --base-url such as"),
        ("gsm8k --model=m --base-url=http://127.0.0.1:1 --api-key-env=sk-1", "and not the key"),
    ],
)
def test_a_bad_command_says_what_to_do(nightbench, arguments, message):
    outcome = nightbench("run", *arguments.split())

    assert outcome.status == 2
    assert message in outcome.err


def test_init_writes_a_suite_whose_examples_are_valid_and_overwrites_nothing(nightbench, tmp_path):
    file = tmp_path / "new" / "team.yaml"

    assert nightbench("init", file).status == 0

    assert load_suite(str(file)).scenarios
    written = file.read_text()
    assert "is left as it is" in nightbench("init", file).err
    assert file.read_text() == written
    for comment in ("  # - ", "  #   ", "# schedule", "# trackers"):
        written = written.replace(comment, comment.replace("# ", ""))
    file.write_text(written)
    assert len(load_suite(str(file)).scenarios) == 4
    schema = json.loads(file.with_name("nightbench.schema.json").read_text())
    for suite in [file, *built_in_suites().values()]:
        jsonschema.validate(YAML(typ="safe").load(suite), schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"models": ["m"], "scenarios": [{"senario": "mmlu"}]}, schema)


def test_preview_shows_turns_stops_and_the_cap_and_leaves_no_run(
    nightbench, suite_file, sums, chat_model, tiny_model
):
    models = [{"id": chat_model, "name": "chat"}, {"id": tiny_model, "name": "base"}]
    suite = suite_file(sums | {"shots": 1}, "caesar", models=models)

    outcome = nightbench("preview", suite, "--scenario=sums")

    chat, base = outcome.out.split("base on sums")
    assert [line.split()[0] for line in chat.splitlines() if "│" in line and line[2] != " "][
        -6:
    ] == ["user", "assistant", "user", "stops", "cap", "decoding"]
    assert "<|im_start|>" not in chat
    assert '"\\n\\n"' in base
    assert "64 tokens" in base
    assert list((outcome.store / "runs").glob("*/*")) == []
    assert "<|im_start|>" in nightbench("preview", suite, "--raw").out
    assert "Did you mean 'sums'?" in nightbench("preview", suite, "--scenario=sum").err


@pytest.mark.parametrize(
    "prompt",
    [
        "<|im_start|>user\nHi<|im_end|>\n<|im_start|>assistant\n",
        "<|begin_of_text|><|start_header_id|>user<|end_header_id|>\n\nHi<|eot_id|><|start_header_id|>assistant<|end_header_id|>\n\n",
        "<bos><start_of_turn>user\nHi<end_of_turn>\n<start_of_turn>model\n",
        "<s>[INST]Hi[/INST]",
        "<|user|>\nHi</s>\n<|assistant|>\n",
        '[{"role": "user", "content": "Hi"}]',
    ],
)
def test_the_common_templates_are_shown_as_turns(prompt):
    assert turns_of(prompt) == [("user", "Hi")]


def test_show_filters_to_the_wrong_and_the_unread(replying, nightbench, sums):
    run_id = replying(REPLIES, sums).run_id

    def shown(*options):
        out = nightbench("show", run_id, *options).out
        return [at for at in range(3) if f"Item {at}?" in out]

    assert shown() == [0, 1, 2]
    assert shown("--wrong") == [1, 2]
    assert shown("--unread") == [2]
    out = nightbench("show").out
    assert "reasoning │ Hm.\n  reply     │ Answer: 7\n  read      │ 7\n  gold      │ 7" in out
    assert "\x1b" not in out
    assert "Did you mean 'sums'?" in nightbench("show", run_id, "--scenario=sum").err
    assert "has no published run" in nightbench("show", "absent").err


def test_show_and_preview_keep_private_text_in(replying, nightbench, sums, tmp_path):
    replying(REPLIES, sums | {"private": True})

    printed = nightbench("show").out + nightbench("preview", tmp_path / "suite.yaml").out

    assert printed.count("private") == 2
    assert "Item 0?" not in printed


def test_the_summary_of_a_large_bad_night_is_one_screen(night):
    def answers(count):
        scenarios = {f"scenario_{at}": right(count, 20) for at in range(5)}
        return {f"an-organisation/a-rather-long-model-name-{at}": scenarios for at in range(4)}

    night("good", answers(20), "2026-06-01")
    out = night("bad", answers(2), "2026-06-02").out

    assert sum(len(line) // 101 + 1 for line in out.splitlines()) <= 50
    assert (
        out.index("incidents are open")
        < out.index("0.100 ±")
        < out.index("Spent")
        < out.index("Report")
    )


def test_plan_has_a_total_and_expects_replies_as_long_as_the_last(
    replying, nightbench, sums, tmp_path
):
    def cost():
        total = next(
            line
            for line in nightbench("plan", tmp_path / "suite.yaml").out.splitlines()
            if line.startswith("total")
        )
        return float(total.split()[-1])

    replying(lambda _: "word " * 9 + "7", sums, model={"prices": {"input": 0, "output": 1e6}})

    assert cost() == 3 * 10


def test_a_warning_about_several_models_is_printed_once(replying, sums):
    with scripted_model(REPLIES) as (model, _):
        outcome = replying({}, sums | {"shots": 5}, models=[model, model | {"id": "other"}])

    assert outcome.err.count("fewer than 5 examples") == 1
    assert "sums on model, other: " in outcome.err


def test_a_script_runs_a_suite_with_no_main_guard(sums, tmp_path):
    with scripted_model(REPLIES) as (model, _):
        suite = {
            "models": [model],
            "scenarios": [sums | {"path": "sums.jsonl"}],
            "categories": "accuracy",
        }
        script = (
            f"import nightbench.api as api\nfound = api.run({suite})\nprint(found.status, "
            "found.scores['value'].item(), len(found.incidents))"
        )
        (tmp_path / "script.py").write_text(script)
        done = subprocess.run(
            [sys.executable, "script.py"], cwd=tmp_path, capture_output=True, text=True
        )

    assert done.stdout == f"complete {1 / 3} 0\n", done.stderr


@pytest.mark.parametrize(
    ("suite", "message"),
    [
        (
            {"models": ["m"], "scenarios": [{"senario": "x"}]},
            r"at \['scenarios'\]\[0\]\['senario'\]: unknown key",
        ),
        ({"models": ["m"], "scenarios": [{"metrics": [len]}]}, "a function as FILE.py:NAME"),
        ({"models": ["m"], "scenarios": ["gsm8"]}, "Did you mean 'gsm8k'"),
        ("gsm8k", "Say which model"),
    ],
)
def test_bad_input_to_the_api_is_raised(tmp_path, suite, message):
    with pytest.raises(InputError, match=message):
        api.run(suite, store=tmp_path)
