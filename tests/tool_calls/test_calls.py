"""BFCL's matching of calls, in the built-in scenario and in a user's file."""

import json

import pytest

from helpers import write_lines
from mock_server import refusal, serving
from nightbench.datasets.sources import obtain
from nightbench.scenarios import catalogue
from nightbench.tool_calls.matching import calls_match
from nightbench.tool_calls.reading import calls_in
from nightbench.tool_calls.tools import call_facts
from samples import lines

QUESTIONS = "ShishirPatil/gorilla/berkeley-function-call-leaderboard/data"
RESULTS = "HuanzhiMao/BFCL-Result/2024-08-11"
PROPERTIES = {
    "city": {"type": "string"},
    "days": {"type": "integer"},
    "limit": {"type": "float"},
    "hours": {"type": "array", "items": {"type": "float"}},
    "metric": {"type": "boolean"},
    "near": {"type": "dict"},
}
TOOL = {
    "name": "weather.get",
    "description": "The forecast.",
    "parameters": {"type": "dict", "properties": PROPERTIES, "required": ["city"]},
}
ACCEPTED = {
    "city": ["New York", "NYC"],
    "days": [3],
    "limit": ["", 2.0],
    "hours": ["", [1.0]],
    "metric": ["", True],
    "near": ["", {"river": ["Hudson"], "bank": ["", "left"]}],
}
FACTS = call_facts(TOOL, {"weather.get": ACCEPTED})
CALL = "weather.get(city='NYC', days=3)"
AS_JSON = '{"name": "weather_get", "arguments": {"city": "NYC", "days": 3}}'


@pytest.mark.parametrize(
    "reply",
    [
        f"[{CALL}]",
        CALL,
        f"```python\n[{CALL}]\n```",
        f"I will look it up: [{CALL}]. One moment [please].",
        f"Call this:\n`{CALL}`",
        f"<|python_tag|>[{CALL}]",
        f"<tool_call>\n{AS_JSON}\n</tool_call>",
        f"[TOOL_CALLS][{AS_JSON}]",
        '{"name": "weather.get", "parameters": "{\\"city\\": \\"NYC\\", \\"days\\": 3}"}',
        '<function=weather_get>{"city": "NYC", "days": 3}</function>',
        "<function=weather_get>\n<parameter=city>\nNYC\n</parameter>\n"
        "<parameter=days>\n3\n</parameter>\n</function>",
        "[weather.get(days=3, city='new-york', limit=2, hours=(1.0,), metric=true)]",
        "[weather.get(city='NYC', days=3, limit=4/2, near={'river': 'hudson'})]",
    ],
)
def test_a_right_call_is_found_in_any_usual_format(reply):
    assert calls_match(calls_in(reply), FACTS)


@pytest.mark.parametrize(
    "reply",
    [
        "It will rain (probably).",
        "[get(city='NYC', days=3)]",
        "[weather.get('NYC', 3)]",
        "[weather.get(city='NYC')]",
        "[weather.get(city='NYC', days='3')]",
        "[weather.get(city='NYC', days=3.0)]",
        "[weather.get(city='NYC', days=3, metric=1)]",
        "[weather.get(city='NYC', days=3, hours=[1])]",
        "[weather.get(city='NYC', days=3, near={})]",
        "[weather.get(city='NYC', days=3, wind=True)]",
        "[weather.get(city=__import__('os').abort(), days=3)]",
        f"[{CALL}, {CALL}]",
        '{"name": "weather_get", "arguments": 3}',
        "[f(" * 20_000,
        "[f(x=" + "-" * 9000 + "1)]",
    ],
    ids=lambda reply: reply[:60],
)
def test_a_wrong_call_is_wrong(reply):
    assert not calls_match(calls_in(reply), FACTS)


@pytest.mark.parametrize(
    "reply",
    [
        '[TOOL_CALLS]weather_get[ARGS]{"city": "NYC", "days": 3}',
        f"```tool_code\nprint(default_api.{CALL})\n```",
    ],
)
def test_mistrals_and_geminis_own_formats_are_read(reply):
    assert calls_match(calls_in(reply), FACTS)


def test_a_garbled_call_is_not_the_lack_of_one(replying, tmp_path):
    outcome = replying(lambda call: '[weather.get(city="Oslo', own_entry(tmp_path))

    assert outcome.table("predictions")["outcome"].to_list() == ["unread"] * 3
    assert outcome.values("call_match") == [0, 0, 0]


def test_several_calls_match_in_any_order():
    facts = call_facts(TOOL, [{"weather.get": {"city": each}} for each in (["A", "B"], ["A"])])

    assert calls_match(calls_in("[weather.get(city='A'), weather.get(city='B')]"), facts)
    assert not calls_match(calls_in("[weather.get(city='B'), weather.get(city='B')]"), facts)


def test_every_gold_call_of_the_scenario_matches(mirror):
    scenario = catalogue()["bfcl"]
    files = iter(scenario.sources)
    items = [
        item
        for source, answers in zip(files, files, strict=True)
        for item in scenario.read(obtain(source), source, obtain(answers))
    ]

    failing = [x.instance_id for x in items if not calls_match(calls_in(x.answers[0]), x.facts)]

    assert len(items) == 600
    assert failing == []


@pytest.mark.parametrize("subset", ["simple", "multiple_function"])
def test_gpt4o_minis_recorded_calls_get_their_recorded_verdicts(mirror, replying, tmp_path, subset):
    name, model = f"gorilla_openfunctions_v1_test_{subset}", "gpt-4o-mini-2024-07-18"
    questions = lines(mirror / QUESTIONS / f"{name}.json")
    accepted = lines(mirror / QUESTIONS / f"possible_answer/{name}.json")
    results = lines(mirror / RESULTS / f"result/{model}/{name}_result.json")
    _, *failures = lines(mirror / RESULTS / f"score/{model}/{subset}_score.json")
    replies = {row["id"]: row["result"] for row in results}
    rows = [question | answer for question, answer in zip(questions, accepted, strict=True)]
    entry = {"path": write_lines(tmp_path / "v1.jsonl", rows), "prompt": "{question}\n{id}"}
    entry |= {"id": "id", "tools": "function", "calls": "ground_truth"}

    outcome = replying(lambda call: replies[call.text.split()[-1]], entry)

    wrong = outcome.table("instance_scores", metric="call_match", value=0)["instance_id"]
    differing = set(wrong) ^ {each["prompt"]["id"] for each in failures}
    print(subset, len(rows) - len(wrong), len(rows) - len(failures), sorted(differing))
    assert len(differing) <= 0.02 * len(rows)


def own_entry(tmp_path, **changes):
    rows = [
        {
            "chat": [{"role": "system", "content": "Be brief."}, {"role": "user", "content": ask}],
            "tools": [{"type": "function", "function": TOOL}],
            "calls": calls,
        }
        for ask, calls in [
            ("Rain in Oslo?", [{"name": "weather.get", "arguments": {"city": "Oslo"}}]),
            ("Rain in Lima?", [{"name": "weather.get", "arguments": {"city": "Lima"}}]),
            ("Hello!", []),
        ]
    ]
    rows[1] |= changes
    path = write_lines(tmp_path / "own.jsonl", rows)
    return {"path": path, "messages": "chat", "tools": "tools", "calls": "calls"}


def test_a_server_is_sent_the_tools_and_its_own_calls_are_read(run, tmp_path):
    def answer(call):
        if "tools" not in call.body:
            return refusal(404, "no such endpoint")
        function = {"name": "weather_get", "arguments": json.dumps({"city": "Oslo"})}
        message = {"content": None, "tool_calls": [{"id": "1", "function": function}]}
        if "Rain" not in call.text:
            message = {"content": "Hello."}
        return 200, {"choices": [{"message": message, "finish_reason": "stop"}]}, {}

    with serving(answer) as (url, calls):
        model = {"id": "m", "backend": "openai", "base_url": url, "tool_calls": "native"}
        outcome = run(own_entry(tmp_path), models=[model], categories="accuracy")

    (tool,) = calls[-1].body["tools"]
    assert tool["function"]["name"] == "weather_get"
    assert tool["function"]["parameters"]["type"] == "object"
    assert tool["function"]["parameters"]["properties"]["hours"]["items"]["type"] == "number"
    assert [each["role"] for each in calls[-1].body["messages"]] == ["system", "user"]
    assert outcome.values("call_match") == [1, 0, 1]
    assert outcome.values("tool_match") == [1, 1, 1]
    assert outcome.table("predictions")["extracted"][0] == "[weather_get(city='Oslo')]"


def test_a_reply_without_the_call_that_was_due_is_unread(replying, tmp_path):
    outcome = replying(lambda call: "Probably.", own_entry(tmp_path))

    assert '"name": "weather.get"' in outcome.calls[-1].text
    assert outcome.table("predictions")["outcome"].to_list() == ["unread", "unread", "answered"]
    assert outcome.values("call_match") == [0, 0, 1]


def test_a_template_that_drops_the_tools_fails_its_model(run, chat_model, tmp_path):
    models = [{"id": chat_model, "chat": True, "tool_calls": "native"}]

    outcome = run(own_entry(tmp_path), models=models, categories="accuracy", status=1)

    assert "Set its `tool_calls` to `text`" in outcome.err


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"tools": "weather"}, "its tools are no list"),
        ({"tools": [{"description": "x"}]}, "a tool has no `name`"),
        ({"tools": [{"name": "f", "parameters": {"properties": ["x"]}}]}, "no JSON Schema"),
        ({"calls": [{"name": "wind", "arguments": {}}]}, "accepts a call of 'wind'"),
        ({"calls": [{"weather.get": {"city": "Lima"}}]}, "an accepted call cannot be read"),
    ],
)
def test_a_bad_row_stops_the_run_and_is_named(replying, tmp_path, changes, message):
    outcome = replying({}, own_entry(tmp_path, **changes), status=2)

    assert "own.jsonl, line 2" in outcome.err
    assert message in outcome.err
