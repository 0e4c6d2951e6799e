"""How much work goes to the device at once."""

from dataclasses import dataclass

import torch


@dataclass(frozen=True)
class Sizes:
    chunk: int  # Tokens in one forward pass.
    block: int  # Tokens attended at once; smaller blocks visit less of other branches.
    rows: int  # Sequences generated at once,
    row_bytes: int  # as far as their keys and values fit in this.

    @classmethod
    def for_device(cls, device: torch.device) -> "Sizes":
        if device.type == "cuda":
            free, _ = torch.cuda.mem_get_info(device)
            return cls(chunk=8192, block=2048, rows=256, row_bytes=free // 2)
        return cls(chunk=1024, block=128, rows=64, row_bytes=2**30)

    def halved(self) -> "Sizes":
        return Sizes(*(max(1, size // 2) for size in vars(self).values()))
