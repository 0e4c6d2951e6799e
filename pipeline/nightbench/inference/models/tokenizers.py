"""Loading a checkpoint's tokenizer, without the slower imports that its weights need."""

from typing import Any

import transformers

from nightbench.errors import ModelError, UnloadableError, describe
from nightbench.inference.models.checkpoints import TEMPLATE, Checkpoint
from nightbench.suite.models import ModelSpec

transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()


def load_tokenizer(spec: ModelSpec, checkpoint: Checkpoint) -> Any:
    folder = checkpoint.tokenizer.folder()
    options: dict[str, object] = {"trust_remote_code": spec.trust_remote_code}
    if checkpoint.head.kind == "encoder":
        options["add_prefix_space"] = True  # BERTScore spells a first word as it does the others.
    template = checkpoint.template.folder() / TEMPLATE if checkpoint.template else None
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(folder, **options)
        if template:
            tokenizer.chat_template = template.read_text()
    except Exception as error:
        raise unloadable(spec, "tokenizer", error) from error
    return tokenizer


def unloadable(spec: ModelSpec, part: str, error: Exception) -> ModelError:
    return UnloadableError(
        f"The {part} of {spec.id} did not load ({describe(error)}). "
        "Check that its files are complete."
    )
