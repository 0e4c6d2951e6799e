"""A model as a run knows it: frozen, and named by all that can change its responses."""

from importlib.metadata import version

from pydantic import BaseModel

from nightbench.digests import digest
from nightbench.errors import ModelError
from nightbench.inference import checkpoints
from nightbench.inference.checkpoints import Checkpoint
from nightbench.suite import ModelSpec

# Raise this when a change to the engine alters its responses.
ENGINE_VERSION = 1


class Model(BaseModel):
    spec: ModelSpec
    checkpoint: Checkpoint
    window: int
    device: str = ""
    libraries: str = ""

    @property
    def name(self) -> str:
        return self.spec.name

    @property
    def fingerprint(self) -> str:
        files = (self.checkpoint.weights_digest, self.checkpoint.tokenizer_digest)
        how = (self.spec.dtype, self.spec.engine, self.device, self.libraries, ENGINE_VERSION)
        return digest(files, how)

    @property
    def prompt_format(self) -> str:
        template = self.spec.chat and self.checkpoint.tokenizer_digest
        return digest(template, self.spec.system, self.window)


def freeze(spec: ModelSpec) -> Model:
    try:
        checkpoint = checkpoints.find(spec.id, spec.revision)
    except ModelError as error:
        raise spec.error(str(error)) from None
    if spec.chat and not checkpoint.has_chat_template:
        raise spec.error(f"{spec.id} has no chat template. Remove `chat: true`.")
    if spec.window and checkpoint.window and spec.window > checkpoint.window:
        raise spec.error(f"{spec.id} reads {checkpoint.window} tokens at most. Lower `window`.")
    window = spec.window or checkpoint.window or checkpoints.WINDOW_IF_UNSTATED
    return Model(spec=spec, checkpoint=checkpoint, window=window)


def libraries() -> str:
    return ", ".join(f"{name} {version(name)}" for name in ("torch", "transformers", "tokenizers"))


def devices() -> list[str]:
    """The kinds that this machine has, the fastest first."""
    import torch

    accelerator = torch.accelerator.current_accelerator(check_available=True)
    return [accelerator.type, "cpu"] if accelerator else ["cpu"]
