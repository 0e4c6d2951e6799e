"""A model as a run knows it: frozen, and named by all that can change its responses."""

from datetime import date
from importlib.metadata import version

from pydantic import BaseModel

from nightbench.digests import digest
from nightbench.errors import ModelError
from nightbench.inference.backends.plugins import check_backend
from nightbench.inference.models import chat, checkpoints
from nightbench.inference.models.checkpoints import Checkpoint, Head
from nightbench.inference.models.newest import newest_checkpoint
from nightbench.inference.models.steps import Series
from nightbench.suite.models import CHAT_KEYS, ModelSpec

# Raise this when a change to the engine alters its responses.
ENGINE_VERSION = 1
WINDOW_IF_UNSTATED = 2048


class Model(BaseModel):
    spec: ModelSpec
    checkpoint: Checkpoint | None = None  # None for a served model whose tokenizer is unknown.
    window: int | None = None
    revision: str | None = None
    step: int | None = None
    device: str | None = None
    libraries: str = ""
    vllm: str | None = None  # Its version, if it writes the replies.
    gpus: int = 1  # That a worker needs for it, on CUDA.
    # A served model can change unseen, so without a revision it is this run's alone.
    only_in_run: str | None = None
    variables_digest: str | None = None  # Of what the variables in its settings held.
    # For a stored plan, which lacks the parts of its settings that may be keys.
    stored_fingerprint: str | None = None
    reasons: bool = False  # Whether it is known to reason before it answers.
    gives_logprobs: bool = True  # Of a given text.

    @property
    def name(self) -> str:
        return self.spec.name

    @property
    def served(self) -> bool:
        return self.spec.served

    @property
    def head(self) -> Head:
        return self.checkpoint.head if self.checkpoint else Head()

    @property
    def number_format(self) -> str | None:
        if self.served:
            return None
        return (self.checkpoint and self.checkpoint.quantization) or self.spec.dtype

    @property
    def weights_digest(self) -> str | None:
        if not (self.checkpoint and self.checkpoint.weights):
            return None
        adapter = self.checkpoint.adapter
        return digest(self.checkpoint.weights.digest, adapter.digest if adapter else None)

    @property
    def tokenizer_pin(self) -> str | None:
        return self.checkpoint.tokenizer.digest if self.checkpoint else None

    @property
    def tokenizer_digest(self) -> str | None:
        """The same for two checkpoints that differ only in their weights."""
        if not self.checkpoint:
            return None
        own = self.checkpoint.tokenizer_content or self.tokenizer_pin
        template = self.checkpoint.template
        return digest(own, template.digest) if template else own

    @property
    def fingerprint(self) -> str:
        if self.stored_fingerprint:
            return self.stored_fingerprint
        what = self._served_identity() if self.served else self._local_identity()
        return digest(what, self.tokenizer_pin, self.libraries, ENGINE_VERSION)

    def _local_identity(self) -> list[object]:
        spec = self.spec
        engine = self.vllm or ("plain" if spec.engine == "plain" else "auto")
        what: list[object] = [self.weights_digest, spec.dtype, engine, self.device]
        if self.head.kind != "generator":
            what += [self.head.kind, self.head.layer]
            if spec.window:  # Such a judge cuts its own texts to it.
                what.append(spec.window)
        return what

    def _served_identity(self) -> list[object]:
        spec = self.spec
        what: list[object] = [spec.base_url, spec.id, spec.chat, spec.extra_body]
        what += [spec.revision, self.only_in_run]
        if spec.backend != "openai":
            what.append(spec.backend)
        if self.variables_digest:
            what.append(self.variables_digest)
        return what

    @property
    def prompt_format(self) -> str:
        spec = self.spec
        template = (self.tokenizer_digest, spec.system, spec.chat_options, spec.reasoning_tags)
        later: list[object] = []  # Keys that count only where they are in use.
        if spec.tool_calls == "native":
            later.append(spec.tool_calls)
        if spec.temperature is not None or spec.top_p:
            later.append((spec.temperature, spec.top_p))
        chat_format = template if spec.chat else spec.chat
        return digest(chat_format, spec.reasoning_tokens, self.window, *later)


def freeze(spec: ModelSpec, day: date) -> Model:
    check_backend(spec)
    try:
        step, chosen = None, None
        if spec.newest:
            chosen = newest_checkpoint(spec, day)
        elif spec.checkpoints:
            step, chosen = Series(spec).last()
        location = f"{spec.id.rstrip('/')}/{chosen}" if chosen else spec.id
        checkpoint = None
        if spec.tokenizer or not spec.served:
            checkpoint = checkpoints.find(spec.model_copy(update={"id": location}))
        spec = spec.model_copy(update={"chat": chat.is_chat(spec, checkpoint)})
        model = Model(
            spec=spec, revision=spec.revision, step=step, reasons=chat.reasons(spec, checkpoint)
        )
    except ModelError as error:
        raise spec.error(str(error)) from None
    if not checkpoint:
        return model
    if spec.chat and not checkpoint.has_chat_template:
        keys = ", ".join(f"`{key}`" for key in CHAT_KEYS if spec.states(key)) or "`chat: true`"
        raise spec.error(f"{spec.id} has no chat template. Remove {keys}.")
    if spec.window and checkpoint.window and spec.window > checkpoint.window:
        raise spec.error(f"{spec.id} reads {checkpoint.window} tokens at most. Lower `window`.")
    model.checkpoint = checkpoint
    model.window = spec.window or checkpoint.window or WINDOW_IF_UNSTATED
    model.revision = chosen or (checkpoint.weights.commit if checkpoint.weights else spec.revision)
    return model


def libraries() -> str:
    return ", ".join(f"{name} {version(name)}" for name in ("torch", "transformers", "tokenizers"))


def devices() -> list[str]:
    """The kinds that this machine has, the fastest first."""
    if version("torch").endswith("+cpu"):
        return ["cpu"]  # Known without the seconds that the import takes.
    import torch

    accelerator = torch.accelerator.current_accelerator(check_available=True)
    return [accelerator.type, "cpu"] if accelerator else ["cpu"]
