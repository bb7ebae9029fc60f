"""Harmonics-to-noise ratio (Boersma 1993) where the pitch is already known.

Praat's own command searches every frame for its period again, at more than the cost of all the other
measures together. Here the full-band autocorrelation is only followed from the known period to its peak.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from nadakata.acoustic.contours import PITCH_FLOOR, Values
from nadakata.core.audio import RATE

_WIDTH = round(3 * RATE / PITCH_FLOOR)
_FFT_SIZE = 1152  # holds the window and the longest period without wrapping round
_WINDOW = np.hanning(_WIDTH).astype(np.float32)
_WINDOW_CORRELATION = np.correlate(_WINDOW, _WINDOW, "full")[_WIDTH - 1 :] / (_WINDOW @ _WINDOW)
_OMEGA = (2 * np.pi * np.fft.rfftfreq(_FFT_SIZE)).astype(np.float32)
_MOST = 1 - 1e-5  # 50 dB, beyond which single precision says nothing


def harmonicity_at(samples: Values, times: Values, pitch_hz: Values) -> Values:
    """Decibels at `times`, each at least half a window inside `samples`; NaN where `pitch_hz` is."""
    voiced = np.isfinite(pitch_hz)
    firsts = np.rint(times[voiced] * RATE).astype(int) - _WIDTH // 2
    frames = sliding_window_view(samples.astype(np.float32), _WIDTH)[firsts]
    spectra = np.fft.rfft((frames - frames.mean(axis=1, keepdims=True)) * _WINDOW, _FFT_SIZE)
    power = spectra.real**2 + spectra.imag**2
    periodic = np.clip(_peak_correlation(power, RATE / pitch_hz[voiced]), 1 - _MOST, _MOST)
    decibels = np.full(len(times), np.nan)
    decibels[voiced] = 10 * np.log10(periodic / (1 - periodic))
    return decibels


def _peak_correlation(power: Values, lags: Values) -> Values:
    """The top of the parabola through each frame's normalised autocorrelation around its lag."""
    total = np.maximum(power.sum(axis=1), np.finfo(np.float32).tiny)

    def correlation(at: Values) -> Values:
        cosines = np.cos(at.astype(np.float32)[:, None] * _OMEGA)
        window = np.interp(at, np.arange(_WIDTH), _WINDOW_CORRELATION)
        return np.einsum("fk,fk->f", power, cosines) / total / window

    before, middle, after = (correlation(lags + shift) for shift in (-0.5, 0, 0.5))
    slope, bend = (after - before) / 2, np.minimum(before - 2 * middle + after, -1e-9)
    step = np.clip(-slope / bend, -2, 2)
    return middle + slope * step + bend * step**2 / 2
