"""Hearing every recording as a telephone line would carry it."""

from dataclasses import replace

import numpy as np

from nadakata.core.audio import RATE, Audio

# The band that every line carries, with edges soft enough not to ring.
_EDGES_HZ, _GAINS = [150, 300, 3300, 3600], [0, 1, 1, 0]


def telephone_band(audio: Audio) -> Audio:
    length = len(audio.samples)
    size = 1 << (length + RATE // 10).bit_length()  # Room, so that the end does not wrap into the start.
    gains = np.interp(np.fft.rfftfreq(size, 1 / RATE), _EDGES_HZ, _GAINS)
    filtered = np.fft.irfft(np.fft.rfft(audio.samples, size) * gains)[:length]
    return replace(audio, samples=filtered.astype(np.float32))
