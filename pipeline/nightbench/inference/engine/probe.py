"""Whether the trie is right for a model: what rules it out, and a trial beside the plain path."""

from typing import Any

import numpy as np
import torch

from nightbench.inference.engine.decoding import Vocabulary
from nightbench.inference.engine.fast import TriePath
from nightbench.inference.engine.plain import PlainPath
from nightbench.inference.engine.requests import Request
from nightbench.inference.engine.sizes import Sizes

# The sequences branch, and span chunks, blocks and pages of these sizes.
STEM = [11, 12, 13, 14, 15]
BRANCHES = [[21, 22, 23, 24], [21, 25, 26, 27], [31, 32, 33, 34]]
SMALL = Sizes(chunk=12, block=4, rows=4, row_bytes=2**40, page=4)
WRITTEN = 3
NUMBERS = Vocabulary(lambda tokens: "".join(f"{token} " for token in tokens), end_tokens=())
# The mean difference in a log-probability, over its size, in roundings of the number format.
ROUNDINGS, LEAST_TOLERANCE = 2, 1e-4


def obstacle(model: Any, config: Any) -> str | None:
    """What the short trial might not show."""
    kinds = set(getattr(config, "layer_types", None) or ())
    if model.config.is_encoder_decoder:
        return "it is an encoder-decoder"
    if not model.is_backend_compatible():
        return "its attention cannot be replaced"
    if other := kinds - {"full_attention", "sliding_attention"}:
        return f"it has layers of kind {', '.join(sorted(other))}"
    if getattr(model, "_is_stateful", False):
        return "it has recurrent layers"
    if positions_depend_on_length(config):
        return "its rotary positions depend on the length of the input"
    return None


def positions_depend_on_length(config: Any) -> bool:
    rope = getattr(config, "rope_parameters", None) or {}
    per_layer_kind = [value for value in rope.values() if isinstance(value, dict)]
    return any(each.get("rope_type") in ("dynamic", "longrope") for each in [rope, *per_layer_kind])


@torch.inference_mode()
def disagreement(trie: TriePath, plain: PlainPath, sizes: Sizes) -> str | None:
    """The trie scores and writes, and the plain path scores all of it again."""
    scoring = [Request(np.array(STEM + branch), scored=len(branch)) for branch in BRANCHES]
    writing = [Request(request.tokens, max_tokens=WRITTEN) for request in scoring]
    try:
        found = dict(trie.score(scoring, SMALL))
        written = dict(TriePath(trie.model, NUMBERS).generate(writing, SMALL))
    except Exception as error:  # Any architecture may turn up here, and plain serves them all.
        return f"the trie cannot run it: {error}"
    for request, response in written.items():
        tokens = [*request.tokens, *map(int, (response.text or "0 " * WRITTEN).split())]
        found[Request(np.array(tokens), scored=WRITTEN)] = response
    expected = dict(plain.score(list(found), sizes))
    sums = np.array([(found[each].logprob, expected[each].logprob) for each in found], float)
    if not np.isfinite(sums).all():
        return "it gave NaN or infinity in the parity check"
    ours, theirs = sums.T
    tolerance = max(LEAST_TOLERANCE, ROUNDINGS * torch.finfo(trie.model.dtype).eps)
    if np.abs(ours - theirs).mean() > tolerance * np.abs(theirs).mean():
        return "the trie disagreed with a plain pass in the parity check"
    return None
