import json

import pytest
import torch
import transformers
from safetensors.torch import load_file

from helpers import QUIZ, quiz_rows, write_rows
from nightbench.inference.cluster.connection import worker_settings

DYCK = {"scenario": "dyck", "limit": 3}


@pytest.fixture
def quiz(tmp_path):
    return {"path": write_rows(tmp_path / "quiz.csv", quiz_rows(4)), **QUIZ}


def logprobs(outcome, model):
    return outcome.table("predictions").filter(model=model)["choice_logprobs"].explode().to_list()


@pytest.mark.full
def test_narrower_number_formats_stay_close_and_are_measured(run, tiny_model, quiz):
    dtypes = ["float32", "bfloat16", "float16", "int8"]

    outcome = run(quiz, models=[{"id": tiny_model, "name": each, "dtype": each} for each in dtypes])

    for dtype in dtypes[1:]:
        assert logprobs(outcome, dtype) != logprobs(outcome, "float32")
        assert logprobs(outcome, dtype) == pytest.approx(logprobs(outcome, "float32"), abs=0.5)
    models = outcome.table("models")
    assert set(models["engine"]) == {"trie"}
    assert min(models["inference_seconds"].min(), models["peak_memory_bytes"].min()) > 0


def test_an_adapter_scores_as_the_merged_model_does(run, tiny_model, checkpoint, quiz, tmp_path):
    import peft

    torch.manual_seed(0)
    settings = peft.LoraConfig(
        target_modules=["c_attn"], fan_in_fan_out=True, init_lora_weights=False
    )
    tuned = peft.get_peft_model(
        transformers.AutoModelForCausalLM.from_pretrained(tiny_model), settings
    )
    tuned.save_pretrained(adapter := tmp_path / "adapter")
    tuned.merge_and_unload().save_pretrained(checkpoint)
    models = [
        {"id": tiny_model, "name": "adapted", "adapter": "adapter"},
        {"id": checkpoint, "name": "merged"},
        {"id": tiny_model, "name": "base"},
    ]

    outcome = run(quiz, models=models)

    assert logprobs(outcome, "adapted") == pytest.approx(logprobs(outcome, "merged"), abs=1e-3)
    assert logprobs(outcome, "adapted") != pytest.approx(logprobs(outcome, "base"), abs=1e-2)
    assert "is an adapter" in run(quiz, models=[{"id": adapter}], status=2).err
    config = json.loads((adapter / "adapter_config.json").read_text())
    (adapter / "adapter_config.json").write_text(json.dumps(config | {"target_modules": ["c_fc"]}))
    assert "missing adapter keys" in run(quiz, models=models[:1], status=1).err


def test_pickled_weights_need_the_suites_consent(run, checkpoint):
    torch.save(load_file(checkpoint / "model.safetensors"), checkpoint / "pytorch_model.bin")
    (checkpoint / "model.safetensors").unlink()

    assert "allow_pickle: true" in run(DYCK, models=[{"id": checkpoint}], status=2).err
    assert run(DYCK, models=[{"id": checkpoint, "allow_pickle": True}]).computed == 3


def test_a_models_own_code_needs_the_suites_consent(run, checkpoint, tmp_path):
    (checkpoint / "own.py").write_text(
        "import transformers\n"
        f"open({str(tmp_path / 'ran')!r}, 'w').close()\n"
        "class Config(transformers.GPT2Config):\n    model_type = 'own'\n"
        "class Model(transformers.GPT2LMHeadModel):\n    config_class = Config\n"
    )
    own = {
        "model_type": "own",
        "auto_map": {"AutoConfig": "own.Config", "AutoModelForCausalLM": "own.Model"},
    }
    (checkpoint / "config.json").write_text(
        json.dumps(json.loads((checkpoint / "config.json").read_text()) | own)
    )

    assert "trust_remote_code: true" in run(DYCK, models=[{"id": checkpoint}], status=2).err
    assert not (tmp_path / "ran").exists()
    assert run(DYCK, models=[{"id": checkpoint, "trust_remote_code": True}]).computed == 3
    assert (tmp_path / "ran").exists()


def test_an_encoder_decoder_matches_its_own_loss_and_generate(run, quiz, tmp_path):
    tokenizer = transformers.AutoTokenizer.from_pretrained("google/flan-t5-small")
    torch.manual_seed(0)
    config = transformers.T5Config(
        d_model=32, d_kv=8, d_ff=48, num_layers=2, decoder_start_token_id=0
    )
    network = transformers.T5ForConditionalGeneration(config).eval()
    network.save_pretrained(tmp_path / "t5")
    tokenizer.save_pretrained(tmp_path / "t5")
    text = {"name": "text", "path": quiz["path"], "prompt": "{question}"}

    outcome = run(quiz, DYCK, text, models=[{"id": tmp_path / "t5"}])

    for row in outcome.table("predictions").filter(scenario="quiz").to_dicts():
        for choice, found in zip(row["choices"], row["choice_logprobs"], strict=True):
            labels = torch.tensor([tokenizer.encode(choice, add_special_tokens=False)])
            loss = network(**tokenizer(row["prompt"], return_tensors="pt"), labels=labels).loss
            assert found == pytest.approx(-loss.item() * labels.numel(), abs=1e-3)
    for row in outcome.table("predictions").filter(scenario="dyck").to_dicts():
        written = network.generate(
            **tokenizer(row["prompt"], return_tensors="pt"), max_new_tokens=5
        )
        assert row["output"] == tokenizer.decode(written[0, 1:])
    assert "encoder-decoder" in outcome.row("models")["engine_note"]
    assert "running text" in outcome.row("scores", scenario="text")["null_reason"]


def test_a_token_budget_stops_a_local_model_between_shards(run):
    dyck = {"scenario": "dyck", "limit": 60}

    first = run(dyck, budget={"tokens": 600}, run_id="night", status=1)

    assert first.row("runs")["status"] == "partial"
    assert 600 <= first.row("models")["tokens_computed"] < 1200
    answered = first.row("scores")["n"]
    assert run(dyck, run_id="night").computed == 60 - answered


@pytest.mark.parametrize(
    ("workers", "visible"),
    [(None, ["0", "1", "2", "3"]), (2, ["0,2", "1,3"]), (1, ["0,1,2,3"]), (5, [*"0123", "0"])],
)
def test_local_workers_divide_the_gpus(workers, visible):
    assert [each["CUDA_VISIBLE_DEVICES"] for each in worker_settings(workers, "0123", 1)] == visible
