"""Harmonics-to-noise ratio (Boersma 1993) where the pitch is already known.

Praat's own command searches every frame for its period again, which costs about as much as all the other
measures together. Here the full-band autocorrelation is only followed from the known period to its peak.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from nadakata.acoustic.contours import PITCH_FLOOR, Values
from nadakata.core.audio import RATE

_PERIODS = 4.5  # in a window, as in Praat; with fewer, a low voice never reads as clear
_SHORTEST = 0.03 * RATE
_LONGEST = round(_PERIODS * RATE / PITCH_FLOOR)
_FFT_SIZE = 1536  # holds the longest window and its period without wrapping round
_OMEGA = (2 * np.pi * np.fft.rfftfreq(_FFT_SIZE)).astype(np.float32)
_FRAMES_IN_CACHE = 64
_HALF_LAG = np.cos(_OMEGA / 2), np.sin(_OMEGA / 2)
_LIMITS = (0.01, 0.9999)  # -20 and 40 dB


def harmonicity_at(samples: Values, times: Values, pitch_hz: Values) -> Values:
    """Decibels at `times`, each at least half a window inside `samples`; NaN where `pitch_hz` is."""
    voiced = np.isfinite(pitch_hz)
    lags = (RATE / pitch_hz[voiced]).astype(np.float32)
    widths = np.clip(_PERIODS * lags, _SHORTEST, _LONGEST)
    samples, times, peak = samples.astype(np.float32), times[voiced], np.empty_like(lags)
    for first in range(0, len(lags), _FRAMES_IN_CACHE):
        some = slice(first, first + _FRAMES_IN_CACHE)
        peak[some] = _peak_correlation(
            _power_spectra(samples, times[some], widths[some]), lags[some], widths[some]
        )
    # A changing amplitude can carry the peak over 1; Praat reflects it.
    periodic = np.clip(np.minimum(peak, 1 / np.maximum(peak, 1)), *_LIMITS)
    decibels = np.full(len(voiced), np.nan)
    decibels[voiced] = 10 * np.log10(periodic / (1 - periodic))
    return decibels


def _power_spectra(samples: Values, times: Values, widths: Values) -> Values:
    """One row a time, under a Hann window of that time's width."""
    half = min(int(widths.max()) // 2 + 1, _LONGEST // 2)
    firsts = np.rint(times * RATE).astype(int) - half
    frames = sliding_window_view(samples, 2 * half)[firsts]
    windows = np.arange(-half, half, dtype=np.float32) * (np.pi / widths[:, None])
    windows = np.square(
        np.cos(np.clip(windows, -np.pi / 2, np.pi / 2, out=windows), out=windows), out=windows
    )
    frames -= (np.einsum("ft,ft->f", frames, windows) / windows.sum(axis=1))[:, None]
    # With a norm, NumPy stays in single precision, which is several times as fast.
    spectra = np.fft.rfft(frames * windows, _FFT_SIZE, norm="ortho")
    return spectra.real**2 + spectra.imag**2


def _peak_correlation(power: Values, lags: Values, widths: Values) -> Values:
    """The top of the parabola through each frame's normalised autocorrelation around its lag."""
    total = np.maximum(power.sum(axis=1), np.finfo(np.float32).tiny)
    angles = lags[:, None] * _OMEGA
    cosines, sines = power * np.cos(angles), power * np.sin(angles)
    even, odd = cosines @ _HALF_LAG[0], sines @ _HALF_LAG[1]
    windowed = np.array([even + odd, cosines.sum(axis=1), even - odd]) / total
    before, middle, after = windowed / _hann_correlation(
        (lags + np.array([[-0.5], [0], [0.5]], np.float32)) / widths
    )
    slope, bend = (after - before) / 2, np.minimum(before - 2 * middle + after, -1e-9)
    step = np.clip(-slope / bend, -2, 2)
    return middle + slope * step + bend * step**2 / 2


def _hann_correlation(share: Values) -> Values:
    """The window's own autocorrelation at a lag of this share of its width."""
    angle = 2 * np.pi * share
    return (1 - share) * (2 + np.cos(angle)) / 3 + np.sin(angle) / (2 * np.pi)
