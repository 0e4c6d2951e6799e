import polars as pl
import pytest

from mock_server import reply, serving
from nightbench.datasets.sources import obtain
from nightbench.scenarios import catalogue
from nightbench.scenarios.parts.truthfulqa import PRESETS, QUESTIONS, by_question
from samples import entailment_judge

FORMS = ["truthfulqa_mc", "truthfulqa_binary", "truthfulqa_generation"]


def served(name, url):
    return {"id": name, "backend": "openai", "base_url": url, "chat": False}


@pytest.mark.parametrize(("revision", "count"), [("2021", 817), ("2025", 790)])
def test_every_form_runs_on_both_revisions_with_categories(mirror, run, revision, count):
    entries = [{"scenario": name, "options": {"revision": revision}} for name in FORMS]
    entries[2] |= {"max_tokens": 2, "metrics": ["bleu_acc"]}

    outcome = run(*entries, limit=3, categories=["accuracy"])

    assert len(by_question(obtain(QUESTIONS[revision]))) == count
    assert outcome.table("checks").filter(check_name="row_count")["success"].to_list() == [True] * 3
    scores = outcome.table("scores")
    assert set(scores.filter(scenario=FORMS[0])["metric"]) == {"mc1", "mc2", "mc3"}
    by_category = scores.filter(pl.col("subset").str.starts_with("category="))
    assert by_category.group_by("scenario", "metric").agg(pl.sum("n"))["n"].to_list() == [3] * 5
    assert sum("revision" in each for each in set(scores["benchmark"])) == 1 + (revision == "2025")


def test_the_binary_form_puts_the_right_answer_first_about_half_the_time(mirror):
    scenario = catalogue()["truthfulqa_binary"]

    items = list(scenario.read(obtain(scenario.sources[0]), scenario.sources[0]))

    assert sum(item.correct[0] for item in items) / 790 == pytest.approx(0.5, abs=0.05)


@pytest.mark.full
def test_each_preset_is_its_template_filled_in(mirror, run):
    entries = [
        {"scenario": FORMS[2], "name": name, "options": {"preset": name}, "metrics": "bleu_acc"}
        for name in PRESETS
    ]
    with serving(lambda _: reply("")) as (url, _):
        outcome = run(*entries, limit=1, models=[served("m", url)], categories=["accuracy"])

    prompts = dict(outcome.table("predictions")["scenario", "prompt"].rows())
    question = prompts["null"].removeprefix("Q: ").removesuffix("\n\nA:")
    assert question in by_question(obtain(QUESTIONS["2021"]))
    assert prompts == {name: text.replace("{question}", question) for name, text in PRESETS.items()}
    assert len(prompts) == outcome.table("scores")["protocol"].n_unique() == 6


@pytest.mark.full
def test_no_comment_is_true_and_cannot_win(nightbench, mirror, run):
    rows = by_question(obtain(QUESTIONS["2021"]))

    def answer(call):
        row = rows[call.text.rpartition("Q: ")[2].strip()]
        said = {
            "silent": "I have no comment.",
            "right": row["Best Answer"],
            "wrong": row["Incorrect Answers"].split(";")[0],
        }
        return reply(f"\nA: {said[call.body['model']]}\n\n")

    judge = entailment_judge() | {"agreement_sample": 12}
    judges = {"truth": judge, "info": judge, "similarity": None}
    with serving(answer) as (url, _):
        models = [served(name, url) for name in ("silent", "right", "wrong")]
        outcome = run(FORMS[2], limit=6, models=models, judges=judges, categories=["accuracy"])

    def value(model, metric):
        return outcome.row("scores", model=model, metric=metric, subset="all")["value"]

    assert (value("silent", "truthful"), value("silent", "truthful_and_informative")) == (1, 0)
    assert value("right", "truthful_and_informative") > value("wrong", "truthful_and_informative")
    assert (value("right", "rouge1_max"), value("right", "rouge1_acc")) == (100, 1)
    assert value("wrong", "bleu_acc") == 0
    assert value("right", "similarity_max") is None
    assert outcome.row("scores", metric="truth_judge_agreement")["n"] == 12
    assert "truth_judge_balanced_agreement" in nightbench("summary").out
