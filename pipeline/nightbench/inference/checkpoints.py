"""Finding a model's files and naming them by content. Loads no weights."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from huggingface_hub import snapshot_download

from nightbench.digests import digest
from nightbench.errors import ModelError, describe

TOKENIZER = (
    *("*tokenizer*", "vocab.*", "merges.txt", "*.model", "*.tiktoken"),
    *("special_tokens_map.json", "added_tokens.json", "chat_template.*"),
)
SETTINGS = ("config.json", "generation_config.json")
WEIGHTS = ("model*.safetensors", "model*.safetensors.index.json")
WINDOW_KEYS = ("max_position_embeddings", "n_positions", "n_ctx", "seq_length", "max_seq_len")
WINDOW_IF_UNSTATED = 2048
GENERATIVE = ("ForCausalLM", "LMHeadModel", "ForConditionalGeneration")


@dataclass(frozen=True)
class Checkpoint:
    location: str  # A hub id or an absolute path.
    commit: str | None
    weights_digest: str
    tokenizer_digest: str
    window: int | None
    has_chat_template: bool

    def folder(self, weights: bool) -> Path:
        """Local files, checked to be the ones that were planned."""
        if self.commit:
            return _download(self.location, self.commit, WEIGHTS if weights else ())
        folder = Path(self.location)
        if _digest(folder, TOKENIZER) != self.tokenizer_digest or (
            weights and _digest(folder, SETTINGS + WEIGHTS) != self.weights_digest
        ):
            raise changed(self.location)
        return folder

    def stamp(self) -> list[tuple[str, int, int]]:
        """Cheap to take, and different after any write to a local model's files."""
        files = [] if self.commit else _files(Path(self.location), TOKENIZER + SETTINGS + WEIGHTS)
        return [(file.name, file.stat().st_ino, file.stat().st_mtime_ns) for file in files]


def changed(location: str) -> ModelError:
    return ModelError(
        f"{location} has changed since the run was planned, or this machine does not see it. "
        "Restore it, or start a new run."
    )


def find(location: str, revision: str | None) -> Checkpoint:
    local = Path(location).is_absolute()
    folder = Path(location) if local else _download(location, revision, ())
    if not (folder / "config.json").is_file():
        raise ModelError(f"{location} has no config.json. Give a folder from `save_pretrained`.")
    config, tokenizer = _settings(folder, "config.json"), _settings(folder, "tokenizer_config.json")
    kinds = config.get("architectures") or []
    if kinds and not any(kind.endswith(GENERATIVE) for kind in kinds):
        raise ModelError(f"{location} is a {kinds[0]}. Give a model that generates text.")
    if not _files(folder, TOKENIZER):
        raise ModelError(f"{location} has no tokenizer. Save the model's tokenizer there too.")
    if local and not _files(folder, WEIGHTS):
        raise ModelError(f"{location} has no model.safetensors. Save the weights in that format.")
    if local and revision:
        raise ModelError(f"{location} is a folder, which has no `revision`. Remove the key.")
    text_config = config.get("text_config") or config
    return Checkpoint(
        location,
        commit=None if local else folder.name,
        weights_digest=_digest(folder, SETTINGS + WEIGHTS) if local else digest(folder.name),
        tokenizer_digest=_digest(folder, TOKENIZER),
        window=next((text_config[key] for key in WINDOW_KEYS if text_config.get(key)), None),
        has_chat_template=bool(
            tokenizer.get("chat_template") or _files(folder, ["chat_template.*"])
        ),
    )


def _download(repository: str, revision: str | None, extra: Iterable[str]) -> Path:
    try:
        patterns = [*TOKENIZER, *SETTINGS, *extra]
        return Path(
            snapshot_download(
                repository, revision=revision, allow_patterns=patterns, ignore_patterns="*/*"
            )
        )
    except Exception as error:  # The hub's client raises several unrelated classes.
        raise ModelError(
            f"{repository!r} is not a folder, and the Hugging Face hub did not give it "
            f"({describe(error)[:160]}). Check the id and the network; gated ones need HF_TOKEN."
        ) from None


def _settings(folder: Path, name: str) -> dict[str, Any]:
    try:
        return dict(json.loads((folder / name).read_bytes())) if (folder / name).exists() else {}
    except (ValueError, TypeError):
        raise ModelError(f"{folder / name} is not a JSON object. Save the model again.") from None


def _files(folder: Path, patterns: Iterable[str]) -> list[Path]:
    files = (file for file in sorted(folder.glob("*")) if file.is_file())
    return [file for file in files if any(fnmatch(file.name, pattern) for pattern in patterns)]


def _digest(folder: Path, patterns: Iterable[str]) -> str:
    contents = {}
    for file in _files(folder, patterns):
        with file.open("rb") as opened:
            contents[file.name] = hashlib.file_digest(opened, "sha256").hexdigest()
    return digest(contents)
