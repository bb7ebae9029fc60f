"""Changing tempo and pitch, each without the other."""

import numpy as np
from scipy import fft

from nadakata.core.audio import Samples

_HOP = 256
_SEARCH = 136  # on either side: together, a period of the lowest voice
_WINDOW = (np.sin(np.pi * (np.arange(2 * _HOP) + 0.5) / (2 * _HOP)) ** 2).astype(np.float32)


def warp(samples: Samples, longer: float, higher: float) -> Samples:
    """Both are ratios. The formants move with the pitch, as they would in a smaller speaker."""
    length = max(round(len(samples) * longer), 1)
    stretched = _stretch(samples, longer * higher)
    if higher == 1:
        return stretched[:length]
    # Sizes with small factors keep the transforms quick, and miss the ratio only slightly.
    size = fft.next_fast_len(len(stretched) + _HOP)
    pairs = []
    for _ in range(24):
        other = fft.next_fast_len(int(size / higher))
        pairs.append((abs(size / other - higher), size, other))
        size = fft.next_fast_len(size + 1)
    _, size, other = min(pairs)
    return fft.irfft(fft.rfft(stretched, size), other)[:length] * np.float32(other / size)


def _stretch(samples: Samples, ratio: float) -> Samples:
    """Overlap-add of frames, each moved to where it best continues the last (Verhelst and Roelands 1993)."""
    count = int(len(samples) * ratio) // _HOP + 2
    padded = np.pad(samples, (_HOP + _SEARCH, int(2 * _HOP / ratio) + 4 * _HOP + _SEARCH))
    places = [_SEARCH]
    for frame in range(1, count):
        earliest, natural = round(frame * _HOP / ratio), places[-1] + _HOP
        likeness = np.correlate(
            padded[earliest : earliest + _HOP + 2 * _SEARCH], padded[natural : natural + _HOP]
        )
        places.append(earliest + int(likeness.argmax()))
    frames = padded[np.array(places)[:, None] + np.arange(2 * _HOP)] * _WINDOW
    return (frames[:-1, _HOP:] + frames[1:, :_HOP]).ravel()
