"""Blocks of decoded samples with all their channels, and the regrouping of them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np

from nadakata.core.audio import RATE, Samples

MINUTE = 60 * RATE
_FADE = RATE // 100


@dataclass(frozen=True, eq=False)
class Block:
    """Decoded `samples` of shape (channels, n). `first` counts samples from the recording's beginning."""

    samples: Samples
    first: int
    surround: bool

    def between(self, first: int, last: int | None) -> "Block":
        """What it holds from the recording's sample `first` up to `last`."""
        skipped = max(first - self.first, 0)
        samples = self.samples[:, skipped : None if last is None else max(last - self.first, 0)]
        return Block(samples, self.first + skipped, self.surround)

    def only(self, intervals: Sequence[tuple[float, float]]) -> "Block":
        """The block with silence outside some `intervals` of seconds, which fade in and out."""
        count = self.samples.shape[1]
        gains = np.zeros(count, np.float32)
        for start, end in intervals:
            first, last = round(start * RATE) - self.first, round(end * RATE) - self.first
            at = np.arange(max(first, 0), min(last, count))
            gains[at] = np.maximum(gains[at], np.minimum(np.minimum(at - first, last - at) / _FADE, 1))
        return replace(self, samples=self.samples * gains)


def gathered(pieces: Iterable[Block], *, on_the_minute: bool = False) -> Iterator[Block]:
    """Consecutive pieces in blocks of a minute. With `on_the_minute`, they end at the recording's minutes."""
    for (_, surround), run in groupby(pieces, lambda piece: (len(piece.samples), piece.surround)):
        held: list[Samples] = []
        count = end = 0
        for piece in run:
            if length := piece.samples.shape[1]:
                held.append(piece.samples)
                count, end = count + length, piece.first + length
            while count >= (size := MINUTE - on_the_minute * ((end - count) % MINUTE)):
                joined = np.concatenate(held, axis=1)
                yield Block(joined[:, :size], end - count, surround)
                held, count = [joined[:, size:]], count - size
        if count:
            yield Block(np.concatenate(held, axis=1), end - count, surround)
