"""Loading a planned model with transformers."""

import re
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import transformers

from nightbench.errors import ModelError, UnloadableError
from nightbench.inference.engine.decoding import Vocabulary
from nightbench.inference.models.checkpoints import WEIGHTS, end_token_ids, no_weights
from nightbench.inference.models.files import matching
from nightbench.inference.models.model import Model, libraries
from nightbench.inference.models.tokenizers import load_tokenizer, unloadable
from nightbench.store import UnavailableError

HEADS = {"classifier": "AutoModelForSequenceClassification", "encoder": "AutoModel"}
BUILD_TAG = re.compile(r"\+[\w.]+")


def load_engine(model: Model, before_pass: Callable[..., None] = lambda *_: None) -> Any:
    # Slow to import, and tokenizing does without them.
    from nightbench.inference.engine.classifier import Classifier, Matcher
    from nightbench.inference.engine.linear import pack_for_cpu, quantize
    from nightbench.inference.engine.runner import Engine

    assert model.checkpoint
    assert model.checkpoint.weights
    if not _has_planned_libraries(model):
        raise ModelError(
            f"The run was planned for {model.libraries}, but a worker has {libraries()}. "
            "Install the same versions everywhere, or start a new run."
        )
    tokenizer = load_tokenizer(model.spec, model.checkpoint)
    try:
        network = _load_weights(model, model.checkpoint.weights.folder())
        if model.checkpoint.adapter:
            network = _merge(network, model.checkpoint.adapter.folder(), len(tokenizer))
    except (ModelError, UnavailableError):
        raise
    except Exception as error:
        raise unloadable(model.spec, "weights", error) from error
    parameters = network.num_parameters()  # Quantizing and packing hide them.
    if model.spec.dtype == "int8":
        quantize(network)
    if model.head.kind != "generator":
        # Some encoders keep two of their positions for padding.
        window = min(tokenizer.model_max_length, max((model.window or 0) // 8 * 8, 8))
        kind = Classifier if model.head.kind == "classifier" else Matcher
        network.get_input_embeddings().register_forward_pre_hook(before_pass)
        return kind(network.eval(), tokenizer, window)
    engine = Engine(network.eval(), _vocabulary(model, tokenizer), model.spec.engine != "plain")
    engine.parameters = parameters
    if (engine.name, model.device, model.spec.dtype) == ("trie", "cpu", "float32"):
        pack_for_cpu(network)
    network.get_input_embeddings().register_forward_pre_hook(before_pass)
    return engine


def load_vocabulary(model: Model) -> Vocabulary:
    assert model.checkpoint
    return _vocabulary(model, load_tokenizer(model.spec, model.checkpoint))


def _vocabulary(model: Model, tokenizer: Any) -> Vocabulary:
    assert model.checkpoint
    ends = {tokenizer.eos_token_id, *end_token_ids(model.checkpoint)}
    decode = partial(
        tokenizer.decode, skip_special_tokens=False, clean_up_tokenization_spaces=False
    )
    return Vocabulary(decode, ends - {None})


def _has_planned_libraries(model: Model) -> bool:
    """On a CPU any build of a release will do, such as a GPU worker's torch for `2.13.0+cpu`."""
    if model.device == "cpu":
        return BUILD_TAG.sub("", libraries()) == BUILD_TAG.sub("", model.libraries)
    return libraries() == model.libraries


def _load_weights(model: Model, folder: Path) -> Any:
    spec = model.spec
    if not spec.allow_pickle and not matching(folder, WEIGHTS):
        raise no_weights(spec.id)
    config = transformers.AutoConfig.from_pretrained(
        folder, trust_remote_code=spec.trust_remote_code
    )
    # Only transformers' eager attention applies a cap on attention scores.
    capped = getattr(config.get_text_config(), "attn_logit_softcapping", None)
    cut_short = {}
    if layer := model.head.layer:
        if layer > config.num_hidden_layers:
            raise ModelError(f"{spec.id} has {config.num_hidden_layers} layers. Lower `layer`.")
        config.num_hidden_layers = layer
        cut_short["config"] = config
    network, report = _class_for(model, config).from_pretrained(
        folder,
        **cut_short,
        dtype="float32" if spec.dtype == "int8" else spec.dtype,
        # On GPUs, the layers are spread over all that the worker can see.
        device_map="auto" if model.device == "cuda" else model.device,
        attn_implementation="eager" if capped else None,
        use_safetensors=None if spec.allow_pickle else True,
        trust_remote_code=spec.trust_remote_code,
        output_loading_info=True,
    )
    # accelerate puts what does not fit on the CPU or the disk, where it is slow, and int8 wrong.
    places = set(getattr(network, "hf_device_map", {}).values())
    if model.device == "cuda" and places & {"cpu", "disk"}:
        raise UnloadableError(
            f"{spec.id} does not fit in the free memory of a worker's GPUs. "
            "Give each worker more of them, or use a narrower `dtype`."
        )
    # transformers would fill these with random numbers and carry on.
    unread = "pooler." if model.head.kind == "encoder" else ()
    if missing := sorted(key for key in report["missing_keys"] if not key.startswith(unread)):
        raise ModelError(
            f"{spec.id} lacks {len(missing)} of its weights, such as {missing[0]}. "
            "Save the whole model again."
        )
    return network


def _class_for(model: Model, config: Any) -> Any:
    if model.head.kind in HEADS:
        return getattr(transformers, HEADS[model.head.kind])
    if config.is_encoder_decoder:
        return transformers.AutoModelForSeq2SeqLM
    # Such as Mistral 3 and Qwen3-VL, which have no class for text alone.
    sees = type(config) in transformers.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING
    if sees and type(config) not in transformers.MODEL_FOR_CAUSAL_LM_MAPPING:
        return transformers.AutoModelForImageTextToText
    return transformers.AutoModelForCausalLM


def _merge(network: Any, adapter: Path, tokens: int) -> Any:
    """`tokens` is the size of the tokenizer, to which the adapter may have added some."""
    from peft import PeftModel, load_peft_weights

    embeddings = network.get_input_embeddings()
    name = next(name for name, module in network.named_modules() if module is embeddings)
    saved = load_peft_weights(str(adapter), device="cpu")
    whole = re.compile(rf"{re.escape(name)}\.(?:base_layer\.|modules_to_save\.)?weight$")
    rows = next((len(each) for key, each in saved.items() if whole.search(key)), None)
    if rows and rows != embeddings.num_embeddings:
        network.resize_token_embeddings(rows, mean_resizing=False)
    elif tokens > embeddings.num_embeddings:
        raise ModelError(
            f"{adapter} adds tokens, but holds no embeddings for them. Save the adapter again with "
            "`save_embedding_layers=True`."
        )
    with warnings.catch_warnings():
        # peft would carry on, and the base model would be scored under the adapter's name.
        warnings.filterwarnings("error", ".*missing adapter keys")
        return PeftModel.from_pretrained(network, str(adapter)).merge_and_unload()
