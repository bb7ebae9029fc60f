"""Hearing a recording through a narrower band, as a telephone line would carry it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from nadakata.core.audio import RATE, Audio, Samples

# The band that every line carries, with edges soft enough not to ring.
_EDGES_HZ, _GAINS = [150, 300, 3300, 3600], [0, 1, 1, 0]


def telephone_band(audio: Audio) -> Audio:
    return replace(audio, samples=filtered(audio.samples, _EDGES_HZ, _GAINS))


def filtered(samples: Samples, edges_hz: Sequence[float], gains: Sequence[float]) -> Samples:
    """The gain runs straight from each edge to the next. Nothing is delayed."""
    # With room, so that the end does not wrap into the start.
    size = 1 << (len(samples) + RATE // 10).bit_length()
    response = np.interp(np.fft.rfftfreq(size, 1 / RATE), edges_hz, gains)
    return np.fft.irfft(np.fft.rfft(samples, size) * response)[: len(samples)].astype(np.float32)
