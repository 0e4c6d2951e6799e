"""From logits to tokens and their log-probabilities, on the logits' device."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from nightbench.inference.engine.decoding import Draft
from nightbench.inference.engine.kernels import on_device
from nightbench.inference.engine.requests import Tokens
from nightbench.inference.engine.trie import Nodes

# Logits are too many to copy whole, and a CPU is quickest with as many as its cache holds.
AT_ONCE = {"cpu": 2**19, "cuda": 2**27}
LIKELY_NUCLEUS = 256  # Finding this many of the likeliest is far quicker than sorting them all.
LEAST_TEMPERATURE = 1e-30  # Lower ones are 0 in float32.


def extend(drafts: Sequence[Draft], logits: Tensor) -> None:
    """Adds a token to each draft; `logits` is (drafts, vocabulary)."""
    size = _rows_at_once(logits)
    for start in range(0, len(drafts), size):
        some = drafts[start : start + size]
        tokens, logprobs = _choose(some, logits[start : start + size])
        for draft, token, logprob in zip(some, tokens.tolist(), logprobs.tolist(), strict=True):
            draft.add(token, logprob)


def rate(logits: Tensor, rows: Nodes, tokens: Tokens) -> tuple[list[float], list[bool]]:
    """Each token's log-probability in its row of `logits`, and whether it is the likeliest."""
    if not len(rows):
        return [], []
    row, token = on_device(np.stack([rows, tokens], dtype=np.int64), logits.device)
    # Upcast first: half-precision rounding can turn two close choices into a tie. And not
    # logsumexp, which rounds differently from the log_softmax that other harnesses use.
    parts = logits.split(_rows_at_once(logits))
    top = torch.cat([part.log_softmax(-1, dtype=torch.float32).amax(-1) for part in parts])[row]
    below = logits[row, token].float() - logits.amax(-1)[row].float()
    return (top + below).tolist(), (below == 0).tolist()


def _rows_at_once(logits: Tensor) -> int:
    return max(1, AT_ONCE.get(logits.device.type, AT_ONCE["cpu"]) // logits.shape[-1])


def _choose(drafts: Sequence[Draft], logits: Tensor) -> tuple[Tensor, Tensor]:
    logprobs = logits.log_softmax(-1, dtype=torch.float32)
    sampling = [row for row, draft in enumerate(drafts) if draft.request.temperature]
    if len(sampling) == len(drafts):
        tokens = _sample(drafts, logprobs)
    else:
        tokens = logits.max(-1).indices
        if sampling:
            tokens[sampling] = _sample([drafts[row] for row in sampling], logprobs[sampling])
    return tokens, logprobs.gather(-1, tokens[:, None])[:, 0]


def _sample(drafts: Sequence[Draft], logprobs: Tensor) -> Tensor:
    """One draw from each request's own stream, so batch neighbours and devices do not matter."""
    settings = [
        (max(it.request.temperature, LEAST_TEMPERATURE), it.request.top_p or 1, it.random.random())
        for it in drafts
    ]
    columns = on_device(np.array(settings, np.float32), logprobs.device)
    temperature, top_p, draw = columns.split(1, dim=1)
    shares = (logprobs / temperature).softmax(-1)
    if any(limit < 1 for _, limit, _ in settings):
        shares *= _nucleus(shares, top_p) | (top_p == 1)
    mass = shares.cumsum(-1)
    total = mass[:, -1:]
    # Rounding must not carry a draw past the last token that has any share.
    point = torch.minimum(draw * total, total * (1 - torch.finfo(mass.dtype).eps))
    return torch.searchsorted(mass, point, right=True)[:, 0].clamp(max=mass.shape[-1] - 1)


def _nucleus(shares: Tensor, top_p: Tensor) -> Tensor:
    """The fewest likeliest tokens that hold `top_p`. Of equal ones, the first are taken."""
    falling = shares.topk(min(LIKELY_NUCLEUS, shares.shape[-1])).values
    if ((falling.sum(-1, keepdim=True) < top_p) & (top_p < 1)).any():
        falling = shares.sort(descending=True).values
    inside = falling.cumsum(-1) - falling < top_p
    least = torch.where(inside, falling, torch.inf).amin(-1, keepdim=True)
    places = (inside & (falling == least)).sum(-1, keepdim=True)
    tied = shares == least
    return (shares > least) | (tied & (tied.cumsum(-1, dtype=torch.int32) <= places))
