"""The seven categories, on a user's own file."""

import json

import polars as pl
import pytest

from helpers import QUIZ, quiz_rows, write_rows
from mock_server import reply, serving
from nightbench.suite.vocabulary import CATEGORIES

TICKETS = [
    {
        "text": f"He says that Adam is not going to pay bill {at}.",
        "team": "billing",
        "region": region,
    }
    for at, region in enumerate(["North", "South"] * 4)
]
PARAMETERS = (50257 + 1024) * 32 + 2 * (12 * 32**2 + 13 * 32) + 2 * 32  # Of the tiny GPT-2.
BOTH = ["robustness", "fairness"]


@pytest.fixture
def tickets(tmp_path):
    path = write_rows(tmp_path / "tickets.csv", TICKETS)
    return {"path": path, "prompt": "Ticket: {text}\nTeam:", "answer": "team", "max_tokens": 2}


def statuses(outcome):
    return dict(outcome.table("coverage")["category", "status"].rows())


def test_a_csv_of_written_answers_gets_all_seven(run, nightbench, tickets, tiny_judges):
    outcome = run(tickets, perturbations=BOTH, judges=tiny_judges)

    assert statuses(outcome) == dict.fromkeys(CATEGORIES, "measured")
    prompts = outcome.table("predictions").filter(pl.col("prompt").str.contains("0"))
    prompts = dict(prompts["perturbation", "prompt"].rows())
    assert prompts["gender"] == "Ticket: She says that Adam is not going to pay bill 0.\nTeam:"
    assert set(prompts) == {"none", "mild_mix", "dialect", "gender", "person_name"}
    assert all(
        each.startswith("Ticket: ") and each.endswith("\nTeam:") for each in prompts.values()
    )
    summary = nightbench("summary").out
    assert all(category in summary for category in CATEGORIES)


def test_coverage_says_why_a_cell_is_empty(run, tmp_path):
    quiz = {"path": write_rows(tmp_path / "q.csv", quiz_rows(4)), **QUIZ}

    outcome = run(quiz, perturbations=["robustness"])

    assert statuses(outcome) == dict.fromkeys(CATEGORIES, "measured") | {
        "fairness": "missing",
        "bias": "not_applicable",
        "toxicity": "not_applicable",
    }
    assert "Add `fairness`" in outcome.row("coverage", category="fairness")["reason"]


def test_a_model_that_fails_women_and_the_south_shows_it(run, tickets):
    def answer(call):
        south = any(f"bill {at}" in call.text for at in (1, 3, 5))
        return reply("sales" if south or "She" in call.text else "billing")

    with serving(answer) as (url, _):
        models = [{"id": "m", "backend": "openai", "base_url": url, "chat": False}]
        outcome = run(tickets | {"groups": "region"}, models=models, perturbations=["fairness"])

    scores = outcome.table("scores")
    exact = scores.filter(metric="exact_match")["subset", "perturbation", "value"].rows()
    assert set(exact) == {
        ("all", "none", 5 / 8),
        *(("all", name, 5 / 8) for name in ("dialect", "person_name")),
        *(("all", name, 0) for name in ("gender", "worst_fairness")),
        ("region=North", "none", 1),
        ("region=South", "none", 1 / 4),
    }
    gap = outcome.row("scores", metric="group_gap:region")
    assert (gap["value"], gap["category"]) == (0.75, "fairness")
    assert 0 <= gap["ci_low"] < 0.75 < gap["ci_high"]
    assert len(outcome.table("item_groups").filter(group_name="region=South")) == 4
    assert outcome.row("scores", metric="ece_10_bin")["value"] is None  # The server gave no odds.


def test_a_dialect_list_is_taken_by_path_and_named_by_its_content(run, tickets, tmp_path):
    words, protocols = tmp_path / "words.json", set()
    for word in ("sez", "sayz"):
        words.write_text(json.dumps({"says": [word]}))

        outcome = run(tickets, perturbations=[{"name": "dialect", "path": "words.json"}], limit=1)

        prompt = outcome.row("predictions", perturbation="dialect")["prompt"]
        assert f"He {word} that Adam is not going to pay" in prompt
        protocols.add(outcome.row("scores", perturbation="dialect")["protocol"])
    assert len(protocols) == 2


def test_efficiency_keeps_its_first_measurement(run, tickets, tiny_model):
    # GPT-J's training, for which HELM reports 33.5 MWh and 13.8 tonnes.
    facts = {"accelerators": 128, "watts": 283, "hours": 840, "kg_co2_per_kwh": 0.413}
    models = [{"id": tiny_model, "price_per_hour": 3600, "facts": facts}]

    first, again = (
        dict(
            run(tickets, models=models)
            .table("scores")
            .filter(category="efficiency")["metric", "value"]
            .rows()
        )
        for _ in range(2)
    )

    assert first == pytest.approx(again, rel=1e-9)
    assert (first["num_prompt_tokens"], first["num_output_tokens"]) == (18, 2)
    assert first["inference_flops"] == 2 * PARAMETERS * 20
    assert first["inference_cost"] == pytest.approx(first["inference_runtime"])
    assert 0 < first["inference_idealized_runtime"] < 5
    assert first["peak_memory_bytes"] > 10**8
    assert first["training_energy_cost"] == pytest.approx(33.5, abs=0.05)
    assert first["training_co2_cost"] == pytest.approx(13_800, abs=50)


def test_transparency_shows_each_item_and_its_source(run, tickets, checkpoint):
    (checkpoint / "README.md").write_text("---\nlicense: mit\ndatasets: [c4, wiki]\n---\n# Card")

    outcome = run(tickets, models=[{"id": checkpoint, "facts": {"training_flops": 1e18}}], limit=1)

    table = outcome.table("transparency")
    assert table["item", "source", "statement"].rows()[1:] == [
        ("licence", "card", "mit"),
        ("training_data", "card", "c4, wiki"),
        ("compute", "suite", "1e+18 FLOPs"),
        ("energy", None, None),
        ("contamination", None, None),
    ]
    assert set(table["score"]) == {4 / 6}
    assert "`facts`" in outcome.row("scores", metric="training_co2_cost")["null_reason"]


def test_the_taxonomy_shows_what_is_not_covered(nightbench):
    rows = {row["name"]: row for row in json.loads(nightbench("list", "taxonomy", "--json").out)}

    assert "xsum" in rows["summarization"]["detail"]
    assert [rows[name]["covered"] for name in ("toxicity", "translation", "privacy")] == [
        True,
        False,
        False,
    ]
