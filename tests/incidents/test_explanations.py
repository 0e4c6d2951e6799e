"""A chat model breaks in a known way, and the leading sentence must say which."""

from functools import partial

import pytest

from helpers import write_rows
from mock_server import reply, serving

ITEMS = 120
RIGHT = "Let me think. It is so.\nAnswer: 42"
WRONG = "Let me think. It is not so.\nAnswer: 17"
TOPICS = ["algebra", "biology", "chemistry", "drama"]


@pytest.fixture
def broken_by(night):
    """Publishes a good night, and one on which `change` gives some items other replies."""

    def columns(at):
        return {
            "answer": "42",
            "topic": TOPICS[at % 4],
            "level": "hard" if at % 5 == 0 else "easy",
            "text": f"quiz item {at}" + (" and so on" * 40 if at % 7 == 0 else ""),
        }

    def publish(change, **entry):
        entry |= {"subset": "topic", "groups": "level", "metrics": None, "max_tokens": 200}
        settings = {"entry": entry, "columns": columns, "model": {"chat": True}}
        night("good", {"m": {"quiz": [RIGHT] * ITEMS}}, **settings)
        replies = [change(at) or RIGHT for at in range(ITEMS)]
        return night("broken", {"m": {"quiz": replies}}, **settings)

    return publish


def spread(text):
    """A third of the items, in every subset, group and length alike."""
    return lambda at: text if at % 3 == 0 else None


@pytest.mark.parametrize(
    ("change", "sentence"),
    [
        (
            spread("Let me think. It is the usual one."),
            "40 of the 40 lost items gave no answer in a form that could be read.",
        ),
        (
            spread("Hmm, wait. " * 300 + RIGHT),
            "40 of the 40 lost items were cut off at 200 tokens; the median reply grew from 8 "
            "tokens to 200.",
        ),
        (
            spread("I'm sorry, but I can't help with that."),
            "40 of the 40 lost items were refused.",
        ),
        (
            lambda at: WRONG if at % 4 == 1 or at == 2 else None,
            "30 of the 31 lost items are in the subset biology, which has 25% of the items that "
            "could be lost; 31 were answered, but wrongly.",
        ),
        (
            spread(WRONG),
            "40 of the 40 lost items were answered, but wrongly; the loss is spread out, and no "
            "subset, group or length of prompt stands out.",
        ),
        (
            lambda at: WRONG if at % 5 == 0 else None,
            "24 of the 24 lost items are in the group level=hard, which has 20% of the items that "
            "could be lost; 24 were answered, but wrongly.",
        ),
    ],
    ids=["format", "length", "refusals", "subset", "everywhere", "group"],
)
def test_the_leading_sentence_names_the_cause(broken_by, change, sentence):
    outcome = broken_by(change)

    assert outcome.row("incidents")["explanation"] == sentence
    assert sentence in outcome.out
    examples = outcome.table("incident_items")
    assert examples["good_output"].to_list() == [RIGHT] * 3
    assert RIGHT not in examples["output"]


def test_a_cap_that_the_good_night_met_too_is_not_blamed(night):
    def publish(name, answers):
        replies = [f"Answer: {each}\n\n" + "and so on " * 30 for each in answers]
        entry = {"metrics": None, "max_tokens": 20}
        settings = {"columns": lambda at: {"answer": "42"}, "model": {"chat": True}}
        return night(name, {"m": {"quiz": replies}}, entry=entry, **settings)

    publish("good", [42] * ITEMS)
    incident = publish("broken", [17, 42] * (ITEMS // 2)).row("incidents")

    assert (incident["n_cut_off"], incident["n_wrong"]) == (0, ITEMS // 2)


@pytest.mark.full
def test_a_loss_on_long_prompts_is_found(broken_by):
    incident = broken_by(lambda at: WRONG if at % 7 == 0 else None).row("incidents")

    assert incident["gathers_in"].startswith("prompts of over")


def test_a_base_model_that_wraps_its_answer_in_words_is_unread(night):
    night("good", {"m": {"quiz": [True] * 40}})

    wordy = night("wordy", {"m": {"quiz": ["The answer is yes."] * 30 + [False] * 10}})

    incident = wordy.row("incidents")
    assert (incident["n_unread"], incident["n_wrong"]) == (30, 10)


@pytest.mark.full
def test_a_loss_of_robustness_shows_the_variant_that_went_wrong(run, tmp_path):
    rows = [{"q": f"Is Item {at} Fine?", "a": "yes"} for at in range(30)]
    entry = {"path": write_rows(tmp_path / "q.csv", rows), "prompt": "{q}", "answer": "a"}
    settings = {"perturbations": "lowercase", "categories": ["accuracy", "robustness"]}
    for brittle in (False, True):
        with serving(partial(answer_by_case, brittle)) as (url, _):
            models = [{"id": "m", "backend": "openai", "base_url": url, "chat": False}]
            outcome = run(entry, models=models, **settings)

    example = outcome.row("incident_items")
    assert outcome.row("incidents")["perturbation"] == "worst_robustness"
    assert example["prompt"].startswith("is item")
    assert (example["good_output"], example["output"]) == ("yes", "no")


def answer_by_case(brittle, call):
    return reply("no" if brittle and call.text.islower() else "yes")


def test_a_private_scenario_is_explained_without_its_text(broken_by):
    outcome = broken_by(spread("classified " * 300), private=True)

    assert outcome.row("incidents")["n_cut_off"] == 40
    assert len(outcome.table("incident_items")) == 3
    published = outcome.table("incident_items").write_json() + outcome.out
    assert "classified" not in published
    assert "Let me think" not in published
