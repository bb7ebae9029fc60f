"""Cutting a stream into pieces that can be measured apart, and give the frames of the whole."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from nadakata.core.audio import RATE, Samples

_LENGTH = 30 * RATE
_CONTEXT = 2 * RATE  # More than the longest window and its deltas reach.


@dataclass(frozen=True, eq=False)
class Piece:
    """Stands for the clip's samples from `first` up to `end`. `samples` begin earlier, at `origin`."""

    samples: Samples
    origin: int
    first: int
    end: int

    @property
    def seconds(self) -> float:
        return (self.end - self.first) / RATE


def cut_pieces(blocks: Iterable[Samples]) -> Iterator[Piece]:
    held, origin, first = np.empty(0, np.float32), 0, 0
    for block in blocks:
        held = np.concatenate([held, block]) if len(held) else block
        while origin + len(held) >= first + _LENGTH + _CONTEXT:
            end = first + _LENGTH
            yield Piece(held[: end + _CONTEXT - origin], origin, first, end)
            held, origin, first = held[end - _CONTEXT - origin :], end - _CONTEXT, end
    yield Piece(held, origin, first, origin + len(held))
