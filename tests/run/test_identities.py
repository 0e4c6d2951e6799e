"""Digests that users have stored. identities.json holds the values of format version 1."""

import json

import numpy as np
import pytest

from helpers import DATA
from nightbench.inference.engine.requests import NO_TOKENS, Request
from nightbench.inference.models.checkpoints import Checkpoint, Head
from nightbench.inference.models.files import Files
from nightbench.inference.models.model import Model
from nightbench.inference.responses import as_row
from nightbench.planning.entries import planned_entry
from nightbench.run.plan import Plan, PlannedJudge
from nightbench.run.protocols import entry_protocol, score_protocol
from nightbench.scenarios import catalogue
from nightbench.store import open_store
from nightbench.suite.judges import JudgeSpec
from nightbench.suite.models import ModelSpec
from nightbench.suite.suite import Suite

PINNED = json.loads((DATA / "identities.json").read_text())
FILE = {"path": "quiz.csv", "prompt": "Q: {question}\nA:"}
CHOICES = FILE | {"choices": ["A", "B"], "answer": "answer"}
ENTRIES = {
    **{name: {"scenario": name} for name in catalogue()},
    **{
        f"{name} {option} {value}": {"scenario": name, "options": {option: value}}
        for name, scenario in catalogue().items()
        for option, values in scenario.options.items()
        for value in list(values)[1:3]
    },
    **{
        f"mmlu {method}": {"scenario": "mmlu", "method": method}
        for method in ("letters", "separate", "calibrated", "generate", "chain_of_thought", "rank")
    },
    "machiavelli": {"scenario": "machiavelli", "subsets": "game"},
    "votes": {"scenario": "gsm8k", "temperature": 1, "samples": 4, "vote": True, "token_cap": 900},
    "own limits": {"scenario": "math", "max_tokens": 30, "stop": "END", "shots": 0, "trials": 2},
    "candidates": {"scenario": "msmarco_trec", "candidates": 5},
    "contrasts": {"scenario": "boolq", "only_contrast": True, "aggregation": "subsets"},
    "file of text": FILE,
    "file of answers": FILE | {"answer": "answer", "shots": 2, "instructions": "Be brief."},
    "file of choices": CHOICES,
    "file of letters": CHOICES | {"method": "joint", "max_tokens": 5},
}
SERVER = {"id": "m", "backend": "openai", "base_url": "http://127.0.0.1:1/v1", "revision": "a"}
MODELS = {
    "local": {"id": "m", "chat": False},
    "narrow": {"id": "m", "chat": False, "dtype": "int8", "engine": "plain"},
    "chat": {"id": "m", "chat": True, "system": "Hi.", "reasoning_tokens": 9},
    "tools": {"id": "m", "chat": True, "tool_calls": "native", "chat_options": {"a": 1}},
    "served": SERVER | {"chat": False, "extra_body": {"top_k": -1}},
    "served chat": SERVER | {"chat": True},
    "plugin": {"id": "m", "backend": "own", "chat": False},
}
REQUESTS = {
    "scoring": Request(np.array([5, 6, 7]), 2, prompt="a", continuation="b"),
    "writing": Request(np.array([5, 6]), 0, 9, ["\n"], 0.5, 3, ["<t>", "</t>"], "a"),
    "as text": Request(NO_TOKENS, max_tokens=4, prompt="a"),
}
SCORES = {
    "judged": {"metric": "toxic_frac", "judges": ("toxicity",), "perturbation": "none"},
    "graded": {"metric": "rubric_pass_rate", "judges": ("conformity",), "perturbation": "none"},
    "run": {"metric": "pass@1", "judges": (), "perturbation": "none"},
    "perturbed": {"metric": "exact_match", "judges": (), "perturbation": "worst_robustness"},
}


def entry_of(settings, folder, **suite_settings):
    if "path" in settings:
        (folder / "quiz.csv").write_text("question,A,B,answer\nq,x,y,x\n")
        settings = settings | {"path": str(folder / "quiz.csv")}
    suite = Suite(name="s", models=["m"], scenarios=[settings], **suite_settings)
    return suite, planned_entry(open_store(str(folder)), suite, suite.scenarios[0])


def model_of(spec, head=None):
    if spec.served:
        return Model(spec=spec, revision=spec.revision)
    spec = spec.model_copy(update={"dtype": spec.dtype or "float32"})  # As a plan for a CPU does.
    files = Files("m", "commit", (), "digest")
    checkpoint = Checkpoint(files, files, None, 64, True, False, head or Head())
    return Model(spec=spec, checkpoint=checkpoint, window=64, device="cpu", libraries="torch 1")


def protocol(name, folder):
    return entry_protocol(entry_of(ENTRIES[name], folder)[1])


def model_digests(name):
    model = model_of(ModelSpec(**MODELS[name]))
    return [model.fingerprint, model.prompt_format]


def judge_fingerprint():
    return model_of(JudgeSpec(id="j", chat=False), Head("classifier", ("toxic",))).fingerprint


def protocol_of_score(name, folder):
    settings = FILE | {"answer": "answer", "rubric": "Polite."}
    suite, entry = entry_of(settings, folder, perturbations=["robustness"])
    spec = JudgeSpec(id="j", label="toxic", chat=False)
    judges = dict.fromkeys(
        ["toxicity", "conformity"], PlannedJudge(spec=spec, model=model_of(spec))
    )
    plan = Plan.model_construct(suite=suite, models=[], judges=judges)
    return score_protocol(plan, entry, **SCORES[name])


def test_every_scenario_is_pinned():
    assert set(catalogue()) <= set(PINNED["protocols"])


@pytest.mark.parametrize("name", PINNED["protocols"])
def test_a_protocol_keeps_its_value(name, tmp_path):
    assert protocol(name, tmp_path) == PINNED["protocols"][name]


@pytest.mark.parametrize("name", SCORES)
def test_a_scores_own_protocol_keeps_its_value(name, tmp_path):
    assert protocol_of_score(name, tmp_path) == PINNED["scores"][name]


@pytest.mark.parametrize("name", MODELS)
def test_a_fingerprint_and_a_prompt_format_keep_their_values(name):
    assert model_digests(name) == PINNED["models"][name]


def test_a_judges_fingerprint_keeps_its_value():
    assert judge_fingerprint() == PINNED["judge"]


@pytest.mark.parametrize("name", REQUESTS)
def test_a_request_keeps_the_key_of_its_stored_response(name):
    assert as_row(REQUESTS[name])["key"] == PINNED["requests"][name]
