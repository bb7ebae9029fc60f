"""Filters of 16 kHz samples: a narrower band, such as a telephone's, and a Wiener filter for steady noise."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from nadakata.core.audio import RATE, Audio, Samples

# The band that every line carries, with edges soft enough not to ring.
_EDGES_HZ, _GAINS = [150, 300, 3300, 3600], [0, 1, 1, 0]

_HOP = 256
_WINDOW = np.sin(np.pi * (np.arange(2 * _HOP) + 0.5) / (2 * _HOP)).astype(np.float32)
_QUIETEST_SHARE = 0.1
_OVERESTIMATE = 1.5
_LEAST_GAIN = 0.1  # Taking out more leaves chirps.


def telephone_band(audio: Audio) -> Audio:
    """The audio as a telephone line would carry it."""
    return replace(audio, samples=filtered(audio.samples, _EDGES_HZ, _GAINS))


def filtered(samples: Samples, edges_hz: Sequence[float], gains: Sequence[float]) -> Samples:
    """The samples through a zero-phase filter.

    The gain runs straight from each edge to the next.
    """
    # With room, so that the end does not wrap into the start.
    size = 1 << (len(samples) + RATE // 10).bit_length()
    response = np.interp(np.fft.rfftfreq(size, 1 / RATE), edges_hz, gains)
    return np.fft.irfft(np.fft.rfft(samples, size) * response)[: len(samples)].astype(np.float32)


def reduce_noise(samples: Samples) -> np.ndarray:
    """The samples with less steady noise, by a Wiener filter.

    The noise is what the quietest tenth of the frames hold, digital silence apart.
    """
    padded = np.pad(samples, (_HOP, _HOP + -len(samples) % _HOP))
    spectra = np.fft.rfft(sliding_window_view(padded, 2 * _HOP)[::_HOP] * _WINDOW, norm="ortho")
    power = spectra.real**2 + spectra.imag**2
    totals = power[1:-2].sum(axis=1)  # The outer frames are partly padding.
    sounding = np.flatnonzero(totals)
    if len(sounding) < 1 / _QUIETEST_SHARE:
        return samples
    quietest = 1 + sounding[np.argsort(totals[sounding])[: round(_QUIETEST_SHARE * len(sounding))]]
    noise = _blurred(power[quietest].mean(axis=0))
    local = _blurred(_blurred(power).T).T + np.float32(1e-20)
    spectra *= np.maximum(1 - _OVERESTIMATE * noise / local, _LEAST_GAIN)
    frames = np.fft.irfft(spectra, norm="ortho") * _WINDOW
    return (frames[:-1, _HOP:] + frames[1:, :_HOP]).ravel()[: len(samples)]


def _blurred(values: np.ndarray) -> np.ndarray:
    """Each row averaged with its neighbours."""
    padded = np.concatenate([values[:1], values, values[-1:]])
    return (padded[:-2] + values + padded[2:]) / 3
