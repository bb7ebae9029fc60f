"""Putting a filler in place of the samples inside cuts. No sample outside them is touched."""

import math
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import av
import numpy as np

from nadakata.censoring.cuts import Cut
from nadakata.censoring.fillers import Filler

_FADE_SECONDS = 0.005
_TYPES = {"u8": "u1", "s16": "i2", "s32": "i4", "s64": "i8", "flt": "f4", "dbl": "f8"}

Stretch = tuple[float, float]


class Cover:
    """The edit for one track, which has so many `channels`. `reached` is the last second that it saw."""

    def __init__(self, cuts: Sequence[Cut], channels: int, filler: Filler) -> None:
        self._filler, self.reached = filler, 0.0
        self._anywhere = _merged(cuts)
        self._by_channel = [
            _merged(cut for cut in cuts if cut.channel in (None, channel + 1)) for channel in range(channels)
        ]

    def __call__(self, second: float, frame: av.AudioFrame) -> av.AudioFrame:
        rate, count = frame.sample_rate, frame.layout.nb_channels
        first = round(second * rate)
        span = first / rate, (first + frame.samples) / rate
        self.reached = span[1]
        if not any(_touching(self._anywhere, *span)):
            return frame
        frame.make_writable()
        times = (first + np.arange(frame.samples)) / rate
        # In a stretch with another layout, such as a mono announcement, sides cannot be told apart.
        stretches = self._by_channel if count == len(self._by_channel) else [self._anywhere] * count
        for samples, own in zip(_channels(frame), stretches, strict=True):
            for start, end in _touching(own, *span):
                inside = slice(*np.searchsorted(times, [start, end]))
                samples[inside] = self._covered(samples[inside], times[inside] - start, end - start)
        return frame

    def _covered(self, samples: np.ndarray, seconds: np.ndarray, length: float) -> np.ndarray:
        from_edge = np.minimum(seconds, length - seconds) / min(_FADE_SECONDS, length / 2)
        share = np.sin(np.pi / 2 * np.minimum(from_edge, 1)) ** 2
        if samples.dtype.kind == "f":
            return (1 - share) * np.nan_to_num(samples) + share * self._filler(seconds)
        scale = 2.0 ** (8 * samples.itemsize - 1)
        zero = scale if samples.dtype.kind == "u" else 0
        return np.rint((1 - share) * samples + share * (zero + scale * self._filler(seconds)))


def _channels(frame: av.AudioFrame) -> list[np.ndarray]:
    """Views, through which the frame can be changed."""
    kind, count = _TYPES[frame.format.packed.name], frame.layout.nb_channels
    planes: Sequence[Any] = frame.planes
    if frame.format.is_planar:
        return [np.frombuffer(plane, kind, frame.samples) for plane in planes]
    return list(np.frombuffer(planes[0], kind, frame.samples * count).reshape(-1, count).T)


def _merged(cuts: Iterable[Cut]) -> list[Stretch]:
    """Cuts that meet become one, or the word would come through where one fades into the next."""
    stretches: list[Stretch] = []
    for cut in sorted(cuts, key=lambda cut: cut.start):
        if stretches and cut.start <= stretches[-1][1]:
            stretches[-1] = stretches[-1][0], max(cut.end, stretches[-1][1])
        else:
            stretches.append((cut.start, cut.end))
    return stretches


def _touching(stretches: Sequence[Stretch], start: float, end: float) -> Iterator[Stretch]:
    first = bisect_right(stretches, start, key=lambda stretch: stretch[1])
    yield from stretches[first : bisect_right(stretches, (end, -math.inf))]
