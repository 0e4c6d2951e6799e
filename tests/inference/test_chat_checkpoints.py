"""Telling a local chat model from its files, and what its template does."""

import json
from datetime import date

import numpy as np
import pytest
import transformers

from helpers import QUIZ, quiz_rows, write_rows
from nightbench.errors import InputError
from nightbench.inference.engine.decoding import Draft, Vocabulary
from nightbench.inference.engine.requests import Request
from nightbench.inference.models.model import freeze
from nightbench.items import Item
from nightbench.methods import method_named
from nightbench.methods.prompting import Prompting
from nightbench.prompts.encoders import encoder_of
from nightbench.prompts.layout import Layout
from nightbench.suite.judges import JudgeSpec
from nightbench.suite.models import ModelSpec

END = "<|endoftext|>"


def template(end=END, opening=""):
    return (
        "{% for m in messages %}[{{ m.role }}]\n{{ m.content }}" + end + "\n{% endfor %}"
        "{% if add_generation_prompt %}[assistant]\n" + opening + "{% endif %}"
    )


def frozen(folder, text=None, **settings):
    if text:
        (folder / "chat_template.jinja").write_text(text)
    return freeze(ModelSpec(id=str(folder), **settings), date.today())


def request_of(model, adapter=None, examples=()):
    adapter = adapter or Prompting("generate", Layout(), max_tokens=5)
    asked = method_named("generate").ask(adapter, encoder_of(model), examples, Item("Why?"))
    return asked.requests[0]


def test_a_checkpoint_that_ends_on_its_templates_end_of_turn_is_a_chat_model(checkpoint):
    assert frozen(checkpoint).spec.chat is False
    assert frozen(checkpoint, template()).spec.chat is True
    assert frozen(checkpoint, chat=False).spec.chat is False


def test_files_that_could_mean_either_need_the_suite_to_say(nightbench, checkpoint):
    (checkpoint / "chat_template.jinja").write_text(template("<|end|>"))

    outcome = nightbench("plan", "starter", "--model", checkpoint)

    assert outcome.status == 2
    assert "`chat: true` or `chat: false`" in outcome.err


def test_an_end_of_turn_that_the_generation_settings_list_counts(checkpoint):
    tokenizer = transformers.AutoTokenizer.from_pretrained(checkpoint)
    tokenizer.add_special_tokens({"additional_special_tokens": ["<|end|>"]})
    tokenizer.save_pretrained(checkpoint)
    with pytest.raises(InputError, match="may be a chat model"):
        frozen(checkpoint, template("<|end|>"))

    (checkpoint / "generation_config.json").write_text(json.dumps({"eos_token_id": [50256, 50257]}))

    assert frozen(checkpoint).spec.chat is True


@pytest.mark.parametrize(("end", "stops"), [("<|end|>", ["<|end|>"]), (END, [])])
def test_a_reply_ends_at_an_end_of_turn_that_no_file_lists(checkpoint, end, stops):
    assert [*request_of(frozen(checkpoint, template(end), chat=True)).stop] == stops


def test_a_template_that_prints_the_day_prints_the_same_one_every_night(checkpoint):
    model = frozen(checkpoint, "{{ strftime_now('%d %b %Y') }}" + template())

    assert request_of(model).prompt.startswith("26 Jul 2024")


SWITCH = "{% if enable_thinking is false %}<think>\n\n</think>\n\n{% endif %}"


@pytest.mark.parametrize(
    ("opening", "settings", "reasons"),
    [
        ("", {}, False),
        ("", {"reasoning_tokens": 50}, True),
        ("<think>\n", {}, True),
        (SWITCH, {}, True),
        (SWITCH, {"chat_options": {"enable_thinking": False}}, False),
    ],
)
def test_a_template_shows_whether_the_model_reasons(checkpoint, opening, settings, reasons):
    assert frozen(checkpoint, template(opening=opening), **settings).reasons == reasons


def test_only_a_model_that_reasons_writes_its_choice(run, checkpoint, tmp_path):
    (checkpoint / "chat_template.jinja").write_text(template())
    quiz = {"path": write_rows(tmp_path / "q.csv", quiz_rows(2)), **QUIZ}
    models = [
        {"id": checkpoint, "name": "chat", "window": 128},
        {"id": checkpoint, "name": "reasoning", "window": 128, "reasoning_tokens": 9},
    ]

    outcome = run(quiz, quiz | {"name": "named", "method": "letters"}, models=models)

    assert outcome.table("scores", is_main=True)["method"].to_list() == [
        *("separate", "letters"),
        *("joint", "letters"),
    ]


def test_room_is_what_the_window_leaves_and_examples_give_way_to_it(checkpoint):
    model = frozen(checkpoint, template(), window=200)
    adapter = Prompting("generate", Layout(), max_tokens=2048, least_tokens=256)
    examples = [Item(f"Example {number} " * 10, ["x"]) for number in range(5)]

    request = request_of(model, adapter, examples)

    assert len(request.tokens) + request.max_tokens == 201
    assert request.max_tokens >= 100
    assert "Example 0" in request.prompt


def test_an_adapters_own_template_and_added_token_are_used(run, tiny_model, tmp_path):
    import peft

    tokenizer = transformers.AutoTokenizer.from_pretrained(tiny_model)
    tokenizer.add_special_tokens({"eos_token": "<|end|>"})
    tokenizer.chat_template = template("<|end|>")
    network = transformers.AutoModelForCausalLM.from_pretrained(tiny_model)
    network.resize_token_embeddings(len(tokenizer), mean_resizing=False)
    settings = peft.LoraConfig(
        target_modules=["c_attn"], fan_in_fan_out=True, init_lora_weights=False
    )
    tuned = peft.get_peft_model(network, settings)
    tuned.save_pretrained(tmp_path / "adapter", save_embedding_layers=True)
    tokenizer.save_pretrained(tmp_path / "adapter")
    tuned.merge_and_unload().save_pretrained(tmp_path / "merged")
    tokenizer.save_pretrained(tmp_path / "merged")
    quiz = {"path": write_rows(tmp_path / "q.csv", quiz_rows(1)), **QUIZ}
    models = [{"id": tiny_model, "adapter": "adapter"}, {"id": tmp_path / "merged"}]

    adapted, merged = run(quiz, models=models).table("predictions").to_dicts()

    assert "<|end|>" in adapted["prompt"]
    assert adapted["choice_logprobs"] == pytest.approx(merged["choice_logprobs"], abs=1e-3)


def test_a_classifier_judges_window_is_part_of_its_fingerprint(tiny_judges):
    judges = (JudgeSpec(**tiny_judges["toxicity"], window=window) for window in (16, 512))

    assert len({freeze(judge, date.today()).fingerprint for judge in judges}) == 2


def test_a_limit_on_the_answer_does_not_count_the_reasoning():
    words = ["<think>", " a", " b", "</think>", " one", " two", " three"]
    vocabulary = Vocabulary(lambda tokens: "".join(words[at] for at in tokens), ())
    tags = ["<think>", "</think>"]
    request = Request(np.array([1]), max_tokens=99, reasoning_tags=tags, answer_tokens=2)
    draft = Draft(request, vocabulary)

    while not draft.response:
        draft.add(len(draft.tokens), -1.0)

    assert (draft.response.text, draft.response.reasoning) == ("one two", "a b")
