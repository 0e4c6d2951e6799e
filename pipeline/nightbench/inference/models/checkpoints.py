"""What a checkpoint's small files say about it. Loads no weights."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from nightbench.errors import ModelError
from nightbench.inference.models.files import Files, local_folder, matching, on_hub
from nightbench.suite.judges import JudgeSpec
from nightbench.suite.models import ModelSpec

TOKENIZER = (
    *("*tokenizer*", "vocab.*", "merges.txt", "*.model", "*.tiktoken"),
    *("special_tokens_map.json", "added_tokens.json", "chat_template.*"),
)
VOCABULARY = ("tokenizer.json", "vocab.*", "*.model", "*.tiktoken")
TEMPLATE = "chat_template.jinja"
SETTINGS = ("config.json", "generation_config.json")
WEIGHTS = ("model*.safetensors", "model*.safetensors.index.json")
PICKLED = ("pytorch_model*.bin", "pytorch_model*.bin.index.json")
ADAPTER = ("adapter_config.json", "adapter_model.safetensors")
WINDOW_KEYS = ("max_position_embeddings", "n_positions", "n_ctx", "seq_length", "max_seq_len")
GENERATIVE = ("ForCausalLM", "LMHeadModel", "ForConditionalGeneration")
CARD, CARD_KEYS = "README.md", ("license", "license_name", "datasets", "co2_eq_emissions")


@dataclass(frozen=True)
class Head:
    """What a model puts out. Only a judge can be other than a generator."""

    kind: Literal["generator", "classifier", "encoder"] = "generator"
    labels: tuple[str, ...] = ()
    independent: bool = False  # Whether each label has a probability of its own.
    layer: int | None = None  # The encoder's layer to read; None for the last.


@dataclass(frozen=True)
class Checkpoint:
    tokenizer: Files
    weights: Files | None  # None where only the tokenizer is used.
    adapter: Files | None
    window: int | None
    has_chat_template: bool
    encoder_decoder: bool
    head: Head = Head()
    card: dict[str, str] = field(default_factory=dict)
    # Of the tokenizer's own files. `tokenizer` also covers the configuration, or a whole commit.
    tokenizer_content: str | None = None
    template: Files | None = None  # An adapter's chat template, where it has no tokenizer.
    dtype: str | None = None  # That it was saved in, or computes in if it is quantized.
    quantization: str | None = None  # Such as `fp8` or `awq 4-bit`.

    def stamp(self) -> list[object]:
        return [files.stamp() for files in (self.tokenizer, self.weights, self.adapter) if files]


@dataclass(frozen=True)
class _Saved:
    """Where a model or an adapter was saved, and the local folder that has its small files."""

    location: str
    commit: str | None
    folder: Path


def find(spec: ModelSpec) -> Checkpoint:
    if spec.served:
        location, revision = spec.tokenizer or "", None
    else:
        location, revision = spec.id, spec.revision
    if revision and not on_hub(location):
        raise ModelError(f"{location} is not on the hub, so it has no `revision`. Remove the key.")
    folder = local_folder(location, revision, (*_tokenizer_patterns(spec), ADAPTER[0], CARD))
    base = _Saved(location, folder.name if on_hub(location) else None, folder)
    config = _settings(folder, "config.json")
    head = Head()
    weights = None
    if not spec.served:
        _check_model(spec, folder, config)
        head = _head(spec, config)
        weights = _weights(spec, base)
    adapter = _adapter(spec.adapter, spec.allow_pickle) if spec.adapter else None
    tokenizer, template = _tokenizer_and_template(base, adapter)
    return Checkpoint(
        Files.pin(tokenizer.location, tokenizer.commit, _tokenizer_patterns(spec)),
        weights,
        adapter,
        window=_window(config),
        has_chat_template=bool(template or _template_in(tokenizer.folder)),
        encoder_decoder=bool(config.get("is_encoder_decoder")),
        head=head,
        card={} if spec.served else _card(folder / CARD),
        tokenizer_content=Files.pin(str(tokenizer.folder), None, TOKENIZER + _code(spec)).digest,
        template=template,
        dtype=_dtype(config),
        quantization=_quantization(config),
    )


def weight_patterns(spec: ModelSpec) -> tuple[str, ...]:
    return WEIGHTS + PICKLED if spec.allow_pickle else WEIGHTS


def _code(spec: ModelSpec) -> tuple[str, ...]:
    return ("*.py",) if spec.trust_remote_code else ()


def _tokenizer_patterns(spec: ModelSpec) -> tuple[str, ...]:
    """All that loading a tokenizer may read."""
    return (*TOKENIZER, "config.json", *_code(spec))


def _weights(spec: ModelSpec, base: _Saved) -> Files:
    patterns = SETTINGS + weight_patterns(spec) + _code(spec)
    if not base.commit:  # Those on the hub are not downloaded until they are needed.
        folder = local_folder(base.location, None, patterns)
        if not matching(folder, weight_patterns(spec)):
            raise no_weights(base.location)
    return Files.pin(base.location, base.commit, patterns)


def _tokenizer_and_template(base: _Saved, adapter: Files | None) -> tuple[_Saved, Files | None]:
    """An adapter was trained with the tokenizer, or else the template, that it was saved with."""
    template = None
    if adapter:
        beside = local_folder(adapter.location, adapter.commit, TOKENIZER)
        if matching(beside, VOCABULARY):
            return _Saved(adapter.location, adapter.commit, beside), None
        if matching(beside, [TEMPLATE]):
            template = Files.pin(adapter.location, adapter.commit, [TEMPLATE])
    if not matching(base.folder, TOKENIZER):
        raise ModelError(f"{base.location} has no tokenizer. Save the model's tokenizer there too.")
    return base, template


def _window(config: dict[str, Any]) -> int | None:
    text_config = config.get("text_config") or config
    return next((text_config[key] for key in WINDOW_KEYS if text_config.get(key)), None)


def _dtype(config: dict[str, Any]) -> str | None:
    parts = (config, config.get("text_config") or {})
    return next(
        filter(None, (part.get("dtype") or part.get("torch_dtype") for part in parts)), None
    )


def quantization_settings(config: dict[str, Any]) -> dict[str, Any]:
    parts = (config, config.get("text_config") or {})
    return next(filter(None, (part.get("quantization_config") for part in parts)), {})


def _quantization(config: dict[str, Any]) -> str | None:
    if not (stated := quantization_settings(config)):
        return None
    groups = (stated.get("config_groups") or {}).values()
    widths = [
        stated.get("bits"),
        *((group.get("weights") or {}).get("num_bits") for group in groups),
    ]
    widths += [bits for bits in (4, 8) if stated.get(f"load_in_{bits}bit")]
    method = str(stated.get("quant_method") or "bitsandbytes")
    return next((f"{method} {bits}-bit" for bits in widths if bits), method)


def configuration(checkpoint: Checkpoint, name: str = "config.json") -> dict[str, Any]:
    assert checkpoint.weights
    folder = local_folder(checkpoint.weights.location, checkpoint.weights.commit, [name])
    return _settings(folder, name)


def template_text(checkpoint: Checkpoint) -> str:
    return _template_in((checkpoint.template or checkpoint.tokenizer).folder())


def end_token_ids(checkpoint: Checkpoint) -> list[int]:
    """Those at which its configuration says that it stops."""
    for name in reversed(SETTINGS):
        settings = configuration(checkpoint, name)
        stated = settings.get("eos_token_id", settings.get("text_config", {}).get("eos_token_id"))
        if stated is not None:
            return stated if isinstance(stated, list) else [stated]
    return []


def _template_in(folder: Path) -> str:
    files = [file.read_text("utf-8") for file in matching(folder, ["chat_template.*"])]
    if template := "".join(files):
        return template
    return str(_settings(folder, "tokenizer_config.json").get("chat_template") or "")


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


def _head(spec: ModelSpec, config: dict[str, Any]) -> Head:
    kinds = config.get("architectures") or []
    generates = (
        not kinds or "auto_map" in config or any(kind.endswith(GENERATIVE) for kind in kinds)
    )
    if not isinstance(spec, JudgeSpec):
        if not generates:
            raise ModelError(f"{spec.id} is a {kinds[0]}. Give a model that generates text.")
        return Head()
    if not spec.layer and any(kind.endswith("ForSequenceClassification") for kind in kinds):
        names = config.get("id2label") or {"0": "LABEL_0", "1": "LABEL_1"}
        labels = tuple(names[key] for key in sorted(names, key=int))
        several = config.get("problem_type") == "multi_label_classification"
        return Head("classifier", labels, independent=several or len(labels) == 1)
    return Head() if generates and not spec.layer else Head("encoder", layer=spec.layer)


def _card(file: Path) -> dict[str, str]:
    """What the card's front matter discloses. A card that cannot be read discloses nothing."""
    try:
        _, matter, _ = f"\n{file.read_text('utf-8-sig')}".split("\n---", 2)
        stated = dict(YAML(typ="base").load(matter))
    except (OSError, ValueError, TypeError, YAMLError):
        return {}
    return {key: _as_text(stated[key]) for key in CARD_KEYS if stated.get(key)}


def _as_text(value: object) -> str:
    if isinstance(value, dict):
        value = [f"{key}: {each}" for key, each in value.items() if isinstance(each, str)]
    parts = value if isinstance(value, list) else [value]
    return ", ".join(part for part in parts if isinstance(part, str))


def _adapter(location: str, allow_pickle: bool) -> Files:
    patterns = (*ADAPTER, "adapter_model.bin") if allow_pickle else ADAPTER
    folder = local_folder(location, None, patterns)
    if not (folder / ADAPTER[0]).exists() or not matching(folder, patterns[1:]):
        raise ModelError(f"{location} lacks {' or '.join(ADAPTER)}. Give a saved PEFT adapter.")
    return Files.pin(location, folder.name if on_hub(location) else None, patterns)


def _settings(folder: Path, name: str) -> dict[str, Any]:
    try:
        return dict(json.loads((folder / name).read_bytes())) if (folder / name).exists() else {}
    except (ValueError, TypeError):
        raise ModelError(f"{folder / name} is not a JSON object. Save the model again.") from None
