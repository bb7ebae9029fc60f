"""Merging neighbouring frames that are alike, so that the later layers have fewer rows to work on.

A merged frame is the mean of those that it stands for, and counts that many times in attention. Likeness
decides, and not a fixed share, so pauses and long vowels shrink while quick speech keeps its frames.
"""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from nadakata.pretrained.operators import Layer

_ROUNDS = 4  # Each can halve the rows.


@dataclass(frozen=True, eq=False)
class Frames:
    """A clip's `states` (rows, width) in order of time. Row i stands for `counts[i]` of Whisper's frames."""

    states: Tensor
    counts: NDArray[np.int64]

    @classmethod
    def unmerged(cls, states: Tensor) -> "Frames":
        """A row for each frame."""
        return cls(states, np.ones(len(states), np.int64))

    def __len__(self) -> int:
        return len(self.counts)

    def spread(self, attention: NDArray[np.float32]) -> NDArray[np.float32]:
        """The `attention` that the rows got, with any padding after it, shared out among their frames."""
        return np.repeat(attention[: len(self)] / self.counts.astype(np.float32), self.counts)


def merge(frames: Frames, norm: Layer, limit: float) -> Frames:
    """The clip with those neighbours joined whose `merging_costs` are under `limit`, the cheapest first."""
    for _ in range(_ROUNDS):
        costs = merging_costs(frames, norm)
        firsts, taken = list[int](), set[int]()
        for row in costs.argsort(kind="stable")[: np.count_nonzero(costs < limit)].tolist():
            if row not in taken and row + 1 not in taken:
                firsts.append(row)
                taken |= {row, row + 1}
        if not firsts:
            break
        frames = _joined(frames, np.array(firsts))
    return frames


def merging_costs(frames: Frames, norm: Layer) -> NDArray[np.float64]:
    """Ward's criterion for joining each row to the next, on their directions after `norm`."""
    directions = functional.normalize(norm(frames.states), dim=1)
    left, right = frames.counts[:-1], frames.counts[1:]
    return directions.diff(dim=0).square_().sum(1).numpy() * (left * right / (left + right))


def _joined(frames: Frames, firsts: NDArray[np.int64]) -> Frames:
    counts, kept = frames.counts.copy(), np.delete(np.arange(len(frames)), firsts + 1)
    counts[firsts] += counts[firsts + 1]
    shares = torch.from_numpy(frames.counts[firsts + 1] / counts[firsts]).float()[:, None]
    states = frames.states[kept]
    states[kept.searchsorted(firsts)] = frames.states[firsts].lerp_(frames.states[firsts + 1], shares)
    return Frames(states, counts[kept])
