"""How much work goes to the device at once."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import torch

SHARE_OF_FREE_MEMORY = 0.7  # For keys and values; the rest is for a pass's own tensors.


@dataclass(frozen=True)
class Sizes:
    chunk: int  # Tokens in one forward pass.
    block: int  # Tokens attended at once; smaller blocks visit less of other branches.
    rows: int  # Sequences generated at once,
    row_bytes: int  # as far as their keys and values fit in this.
    page: int  # Tokens by which a sequence's memory grows.

    @classmethod
    def for_devices(cls, devices: Collection[torch.device]) -> "Sizes":
        gpus = [device for device in devices if device.type == "cuda"]
        if not gpus:
            return cls(chunk=1024, block=128, rows=64, row_bytes=2**31, page=64)
        free = min(map(_free_bytes, gpus)) * len(gpus)
        row_bytes = int(free * SHARE_OF_FREE_MEMORY)
        return cls(chunk=8192, block=2048, rows=512, row_bytes=row_bytes, page=256)

    def halved(self) -> "Sizes":
        amounts = ("chunk", "block", "rows", "row_bytes")
        return replace(self, **{name: max(1, getattr(self, name) // 2) for name in amounts})


def _free_bytes(gpu: torch.device) -> int:
    free, _ = torch.cuda.mem_get_info(gpu)
    return free + torch.cuda.memory_reserved(gpu) - torch.cuda.memory_allocated(gpu)
