"""Loading a planned model with transformers."""

from functools import partial
from pathlib import Path
from typing import Any

import transformers

from nightbench.errors import ModelError, describe
from nightbench.inference.models import Model, libraries

transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()


def load_tokenizer(model: Model) -> Any:
    folder = model.checkpoint.folder(weights=False)
    try:
        return transformers.AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
    except Exception as error:
        raise _unloadable(model, "tokenizer", error) from error


def load_engine(model: Model) -> Any:
    # Slow to import, and tokenizing does without them.
    from nightbench.inference.engine.decoding import Vocabulary
    from nightbench.inference.engine.runner import Engine

    if libraries() != model.libraries:
        raise ModelError(
            f"The run was planned for {model.libraries}, but a worker has {libraries()}. "
            "Install the same versions everywhere, or start a new run."
        )
    tokenizer = load_tokenizer(model)
    folder = model.checkpoint.folder(weights=True)
    try:
        network = _load_weights(model, folder)
    except ModelError:
        raise
    except Exception as error:
        raise _unloadable(model, "weights", error) from error
    stated = network.generation_config.eos_token_id
    ends = {tokenizer.eos_token_id, *(stated if isinstance(stated, list) else [stated])}
    decode = partial(
        tokenizer.decode, skip_special_tokens=False, clean_up_tokenization_spaces=False
    )
    return Engine(network, Vocabulary(decode, ends - {None}), model.spec.engine == "auto")


def _load_weights(model: Model, folder: Path) -> Any:
    config = transformers.AutoConfig.from_pretrained(folder, trust_remote_code=False)
    # Only transformers' eager attention applies a cap on attention scores.
    capped = getattr(config.get_text_config(), "attn_logit_softcapping", None)
    network, report = transformers.AutoModelForCausalLM.from_pretrained(
        folder,
        dtype=model.spec.dtype,
        attn_implementation="eager" if capped else None,
        use_safetensors=True,
        trust_remote_code=False,
        output_loading_info=True,
    )
    # transformers would fill these with random numbers and carry on.
    if missing := sorted(report["missing_keys"]):
        raise ModelError(
            f"{model.spec.id} lacks {len(missing)} of its weights, such as {missing[0]}. "
            "Save the whole model again."
        )
    return network.to(model.device).eval()


def _unloadable(model: Model, part: str, error: Exception) -> ModelError:
    return ModelError(
        f"The {part} of {model.spec.id} did not load ({describe(error)[:400]}). "
        "Check that its files are complete."
    )
