"""What a checkpoint's small files say about it. Loads no weights."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from nightbench.errors import ModelError
from nightbench.inference.files import Files, local_folder, matching, on_hub
from nightbench.suite import ModelSpec

TOKENIZER = (
    *("*tokenizer*", "vocab.*", "merges.txt", "*.model", "*.tiktoken"),
    *("special_tokens_map.json", "added_tokens.json", "chat_template.*"),
)
SETTINGS = ("config.json", "generation_config.json")
WEIGHTS = ("model*.safetensors", "model*.safetensors.index.json")
PICKLED = ("pytorch_model*.bin", "pytorch_model*.bin.index.json")
ADAPTER = ("adapter_config.json", "adapter_model.safetensors")
WINDOW_KEYS = ("max_position_embeddings", "n_positions", "n_ctx", "seq_length", "max_seq_len")
GENERATIVE = ("ForCausalLM", "LMHeadModel", "ForConditionalGeneration")


@dataclass(frozen=True)
class Checkpoint:
    tokenizer: Files
    weights: Files | None  # None where only the tokenizer is used.
    adapter: Files | None
    window: int | None
    has_chat_template: bool
    encoder_decoder: bool

    def stamp(self) -> list[object]:
        return [files.stamp() for files in (self.tokenizer, self.weights, self.adapter) if files]


def find(spec: ModelSpec) -> Checkpoint:
    served = spec.backend != "transformers"
    location, revision = (spec.tokenizer or "", None) if served else (spec.id, spec.revision)
    if revision and not on_hub(location):
        raise ModelError(f"{location} is not on the hub, so it has no `revision`. Remove the key.")
    code = ("*.py",) * spec.trust_remote_code
    reading = (*TOKENIZER, "config.json", *code)
    folder = local_folder(location, revision, (*reading, ADAPTER[0]))
    commit = folder.name if on_hub(location) else None
    config = _settings(folder, "config.json")
    weights = None
    if not served:
        _check_model(spec, folder, config)
        formats = WEIGHTS + PICKLED * spec.allow_pickle
        if not commit and not matching(
            local_folder(location, None, SETTINGS + formats + code), formats
        ):
            raise no_weights(location)
        weights = Files.pin(location, commit, SETTINGS + formats + code)
    if not matching(folder, TOKENIZER):
        raise ModelError(f"{location} has no tokenizer. Save the model's tokenizer there too.")
    text_config = config.get("text_config") or config
    template = _settings(folder, "tokenizer_config.json").get("chat_template")
    return Checkpoint(
        Files.pin(location, commit, reading),
        weights,
        adapter=_adapter(spec.adapter, spec.allow_pickle) if spec.adapter else None,
        window=next((text_config[key] for key in WINDOW_KEYS if text_config.get(key)), None),
        has_chat_template=bool(template or matching(folder, ["chat_template.*"])),
        encoder_decoder=bool(config.get("is_encoder_decoder")),
    )


def no_weights(location: str) -> ModelError:
    return ModelError(
        f"{location} has no model.safetensors. Save the weights in that format, or, if you trust "
        "its pytorch_model.bin, add `allow_pickle: true`."
    )


def _check_model(spec: ModelSpec, folder: Path, config: dict[str, Any]) -> None:
    if (folder / ADAPTER[0]).exists() and not config:
        raise ModelError(f"{spec.id} is an adapter. Give it as `adapter`, and its base as `id`.")
    if not config:
        raise ModelError(f"{spec.id} has no config.json. Give a folder from `save_pretrained`.")
    if "auto_map" in config and not spec.trust_remote_code:
        from transformers import CONFIG_MAPPING

        if config.get("model_type") not in CONFIG_MAPPING:
            raise ModelError(
                f"{spec.id} needs to run its own code. If you trust it, add "
                "`trust_remote_code: true`."
            )
    kinds = config.get("architectures") or []
    if kinds and "auto_map" not in config and not any(kind.endswith(GENERATIVE) for kind in kinds):
        raise ModelError(f"{spec.id} is a {kinds[0]}. Give a model that generates text.")


def _adapter(location: str, allow_pickle: bool) -> Files:
    patterns = ADAPTER + ("adapter_model.bin",) * allow_pickle
    folder = local_folder(location, None, patterns)
    if not (folder / ADAPTER[0]).exists() or not matching(folder, patterns[1:]):
        raise ModelError(f"{location} lacks {' or '.join(ADAPTER)}. Give a saved PEFT adapter.")
    return Files.pin(location, folder.name if on_hub(location) else None, patterns)


def _settings(folder: Path, name: str) -> dict[str, Any]:
    try:
        return dict(json.loads((folder / name).read_bytes())) if (folder / name).exists() else {}
    except (ValueError, TypeError):
        raise ModelError(f"{folder / name} is not a JSON object. Save the model again.") from None
