"""Whether a checkpoint can load, and on how many GPUs. These run where the workers do."""

import math

from nightbench.errors import ModelError, describe
from nightbench.inference.models.checkpoints import (
    Checkpoint,
    configuration,
    quantization_settings,
    weight_patterns,
)
from nightbench.inference.models.files import total_bytes
from nightbench.inference.models.model import Model

BYTES = {"float32": 4, "int8": 4, "bfloat16": 2, "float16": 2}  # int8 is loaded as float32.
SHARE_FOR_WEIGHTS = 0.75  # Of the GPUs' memory. The rest is for keys, values and a pass's tensors.
SHARE_AT_A_PINCH = 0.9  # Where there are no more GPUs to add.


def check_loadable(model: Model) -> None:
    from transformers import __version__
    from transformers.models.auto.auto_mappings import CONFIG_MAPPING_NAMES

    assert model.checkpoint
    config = configuration(model.checkpoint)
    kind = config.get("model_type")
    if kind not in CONFIG_MAPPING_NAMES and "auto_map" not in config:
        raise ModelError(
            f"{model.spec.id} has the architecture {kind!r}, which transformers {__version__} "
            "does not know. Use `engine: vllm` if vLLM does, or serve it for `backend: openai`."
        )
    if settings := quantization_settings(config):
        from transformers.quantizers import AutoHfQuantizer

        try:
            quantizer = AutoHfQuantizer.from_config(settings, pre_quantized=True)
            quantizer.validate_environment(device_map={"": model.device})
        except Exception as error:  # Each quantizer raises what it likes.
            raise ModelError(
                f"{model.spec.id} is quantized as {model.checkpoint.quantization}, which the "
                f"workers cannot load ({describe(error)}). Install what that names, or use "
                "`engine: vllm`."
            ) from None


def gpu_memory() -> list[int]:
    """In bytes, of each GPU that a worker sees."""
    import torch

    gpus = range(torch.cuda.device_count())
    return [torch.cuda.get_device_properties(gpu).total_memory for gpu in gpus]


def weight_bytes(model: Model) -> float:
    """Once it is loaded."""
    checkpoint = model.checkpoint
    assert checkpoint
    assert checkpoint.weights
    stored = total_bytes(checkpoint.weights, weight_patterns(model.spec))
    if checkpoint.quantization:
        return stored
    return stored * BYTES[str(model.spec.dtype)] / BYTES[own_dtype(checkpoint)]


def own_dtype(checkpoint: Checkpoint) -> str:
    return checkpoint.dtype if checkpoint.dtype in ("bfloat16", "float16") else "float32"


def gpus_needed(size: float, memory: list[int]) -> int:
    """A power of two where there are enough, since vLLM divides the heads evenly among them."""
    if size > SHARE_AT_A_PINCH * sum(memory):
        raise ModelError(
            f"its weights take {size / 1e9:.1f} GB, and a worker's GPUs have "
            f"{sum(memory) / 1e9:.1f}. Use a narrower `dtype`, more GPUs or `device: cpu`."
        )
    least = max(1, math.ceil(size / (SHARE_FOR_WEIGHTS * min(memory))))
    return min(1 << (least - 1).bit_length(), len(memory))
