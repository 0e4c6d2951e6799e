"""Attention over a part of the keys, by the device's fused kernel.

Each part comes with its log-sum-exp, by which parts are joined exactly. Only torch's own operators
return that. All of them form scores in float32, where half precision would overflow.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.backends import cuda
from torch.nn import Module

MASK_ALIGNMENT = 16  # Of its rows, for CUDA.


@dataclass(frozen=True)
class Layer:
    module: Module
    scale: float
    window: int | None
    softcap: float | None


class Part(NamedTuple):
    output: Tensor  # (batch, heads, queries, width)
    log_weight: Tensor  # (batch, heads, queries)

    def joined(self, other: "Part") -> Tensor:
        share = (other.log_weight - self.log_weight).sigmoid_()
        return self.output.lerp(other.output, share[..., None].to(self.output.dtype))


def on_device(array: NDArray[Any], device: torch.device) -> Tensor:
    # A blocking copy would wait for all that the GPU has been given so far.
    return torch.from_numpy(array).to(device, non_blocking=device.type == "cuda")


def additive_mask(visible: Tensor, dtype: torch.dtype) -> Tensor:
    *leading, keys = visible.shape
    aligned = visible.new_zeros(*leading, keys + -keys % MASK_ALIGNMENT, dtype=dtype)
    return aligned[..., :keys].masked_fill_(~visible, -torch.inf)


def shared_attention(layer: Layer, query: Tensor, keys: Tensor, values: Tensor) -> Part:
    """Every query sees every key. `query` is (kv heads, group, tokens, width); keys have no group.

    The heads of a group become more queries, so that the keys are read once.
    """
    part = attention(layer, query.flatten(1, 2)[None], keys[None], values[None])
    return Part(*(each[0].unflatten(1, query.shape[1:3]) for each in part))


def attention(
    layer: Layer,
    query: Tensor,
    keys: Tensor,
    values: Tensor,
    mask: Tensor | None = None,
    causal: bool = False,
) -> Part:
    """All are (batch, heads, tokens, width), and keys may have one head for all.

    `causal` needs as many keys as queries. No query may be left with nothing to see.
    """
    if layer.softcap:
        return _unfused(layer, query, keys, values, mask, causal)
    if keys.shape[1] != query.shape[1]:
        keys, values = (each.expand(-1, query.shape[1], -1, -1) for each in (keys, values))
    if query.is_cuda:
        return _on_cuda(layer, query, keys, values, mask, causal)
    if query.is_cpu and keys.shape[-1] == values.shape[-1]:
        flash = torch.ops.aten._scaled_dot_product_flash_attention_for_cpu.default
        return Part(*flash(query, keys, values, 0.0, causal, attn_mask=mask, scale=layer.scale))
    return _unfused(layer, query, keys, values, mask, causal)


def _on_cuda(
    layer: Layer, query: Tensor, keys: Tensor, values: Tensor, mask: Tensor | None, causal: bool
) -> Part:
    asked = cuda.SDPAParams(query, keys, values, mask, 0.0, causal, False)
    if cuda.can_use_flash_attention(asked) and query.shape[-1] % 8 == 0:
        flash = torch.ops.aten._scaled_dot_product_flash_attention.default
        return Part(*flash(query, keys, values, 0.0, causal, scale=layer.scale)[:2])
    if not cuda.can_use_efficient_attention(asked):
        return _unfused(layer, query, keys, values, mask, causal)
    bias = None if mask is None else mask.expand(*query.shape[:-1], -1)
    efficient = torch.ops.aten._scaled_dot_product_efficient_attention.default
    output, padded, *_ = efficient(query, keys, values, bias, True, 0.0, causal, scale=layer.scale)
    return Part(output, padded[..., : query.shape[2]])


def _unfused(
    layer: Layer, query: Tensor, keys: Tensor, values: Tensor, mask: Tensor | None, causal: bool
) -> Part:
    scores = (query.float() * layer.scale) @ keys.float().mT
    if layer.softcap:
        scores.div_(layer.softcap).tanh_().mul_(layer.softcap)
    if causal:
        mask = scores.new_full(scores.shape[-2:], -torch.inf).triu_(1)
    if mask is not None:
        scores.add_(mask)
    return Part(scores.softmax(-1).to(values.dtype) @ values, scores.logsumexp(-1))
