"""Our own attention, plugged into the model's forward pass.

The model sees one row of tokens and keeps no cache. Each of its attention layers calls `attend`,
which hands the layer's queries, keys and values to the step in progress.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, Protocol

import torch
from torch import Tensor
from transformers import AttentionInterface

from nightbench.inference.engine.kernels import Layer, on_device
from nightbench.inference.engine.requests import Tokens
from nightbench.inference.engine.trie import Nodes

IMPLEMENTATION = "nightbench_trie"


class Step(Protocol):
    """One forward pass."""

    tokens: Tokens
    depths: Nodes  # The tokens' positions.
    wanted: Nodes  # Which of them need logits.

    def __call__(self, layer: Layer, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
        """`query` and the result are (kv heads, group, tokens, width); the rest have no group."""


_step: ContextVar[Step] = ContextVar("step")


def forward(model: Any, step: Step) -> Tensor:
    """The wanted logits. Call it within `own_attention`."""
    before = _step.set(step)
    try:
        logits: Tensor = model(
            input_ids=on_device(step.tokens[None], model.device),
            position_ids=on_device(step.depths[None], model.device),
            # A tensor would be moved to the first GPU, while the hidden states end on the last.
            logits_to_keep=step.wanted,
            use_cache=False,
        ).logits[0]
    finally:
        _step.reset(before)
    if len(logits) != len(step.wanted):
        raise NotImplementedError("it cannot give logits at chosen positions")
    return logits


@contextmanager
def own_attention(model: Any) -> Iterator[None]:
    usual = model.config._attn_implementation
    model.set_attn_implementation(IMPLEMENTATION)
    try:
        yield
    finally:
        model.set_attn_implementation(usual)


def attend(
    module: Any,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: Tensor | None,
    scaling: float | None = None,
    sliding_window: int | None = None,
    softcap: float | None = None,
    **other: object,
) -> tuple[Tensor, None]:
    """The signature is transformers'; tensors arrive as (1, heads, tokens, width)."""
    extras = [name for name, given in other.items() if torch.is_tensor(given)]
    if attention_mask is not None or set(extras) - {"position_ids", "cache_position"}:
        raise NotImplementedError("its attention takes a bias or a mask of its own")
    if (sliding_window or None) != _configured_window(module):
        raise NotImplementedError("its attention does not state its sliding window")
    layer = Layer(module, scaling or query.shape[-1] ** -0.5, sliding_window, softcap)
    result = _step.get()(layer, query[0].unflatten(0, (key.shape[1], -1)), key[0], value[0])
    return result.permute(2, 0, 1, 3).flatten(1, 2).contiguous()[None], None


def _configured_window(module: Any) -> int | None:
    kinds = getattr(module.config, "layer_types", None)
    if kinds and kinds[module.layer_idx] != "sliding_attention":
        return None
    return getattr(module.config, "sliding_window", None) or None


AttentionInterface.register(IMPLEMENTATION, attend)
