"""Praat's autocorrelation pitch (Boersma 1993) with its default costs, for all frames at once.

Praat's own command spends most of its time searching for the top of each candidate's peak. Here one product
interpolates every frame's autocorrelation on a fine grid. The tests hold the two to the same track.
"""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from nadakata.acoustic.contours import PITCH_CEILING, PITCH_FLOOR, STEP, Values

LOW_RATE = 4000
_HOP = round(STEP * LOW_RATE)
_PERIOD = int(LOW_RATE / PITCH_FLOOR)
_HALF = 3 * LOW_RATE // int(PITCH_FLOOR) // 2 - 1  # of a window of three periods
_LAGS = 2 * _HALF // 3 + 2
_WINDOW = np.hanning(2 * _HALF + 2)[1:-1].astype(np.float32)
_WINDOW_CORRELATION = np.correlate(_WINDOW, _WINDOW, "full")[2 * _HALF - 1 : 3 * _HALF] / (_WINDOW @ _WINDOW)
_FFT_SIZE = 320
_SINC_DEPTH = 70
_FINE = 16  # points to a lag
_MOST_CANDIDATES = 14
_VOICING, _OCTAVE_COST, _JUMP_COST, _SWITCH_COST = 0.45, 0.01, 0.35, 0.14


def find_pitch(samples: Values, silence: float) -> Values:
    """Hz, or 0 where unvoiced, every `STEP` around the middle of samples at `LOW_RATE`."""
    count = (len(samples) - 2 * _HALF - 2) // _HOP + 1
    first = (len(samples) - (count - 1) * _HOP) // 2 - _HALF
    frames = sliding_window_view(samples.astype(np.float32), 2 * _HALF)[first::_HOP][:count]
    frames = (frames - frames[:, _HALF - _PERIOD : _HALF + _PERIOD].mean(1, keepdims=True)) * _WINDOW
    peaks = np.abs(frames[:, _HALF - _PERIOD // 2 - 1 : _HALF + _PERIOD // 2 + 1]).max(1)
    loudness = np.minimum(peaks / np.abs(samples - samples.mean()).max(), 1)
    hertz, scores = _candidates(_correlations(frames))
    scores[:, 0] = _VOICING + np.maximum(0, 2 - loudness * (1 + _VOICING) / silence)
    return hertz[np.arange(count), _best_path(hertz, scores)]


def _correlations(frames: Values) -> Values:
    frames /= np.maximum(np.abs(frames).max(1, keepdims=True), np.finfo(np.float32).tiny)
    spectra = np.fft.rfft(frames, _FFT_SIZE, norm="ortho")
    products = np.fft.irfft(spectra.real**2 + spectra.imag**2, norm="ortho")[:, : _HALF + 1]
    return products / (np.maximum(products[:, :1], 1e-20) * _WINDOW_CORRELATION)


def _candidates(correlations: Values) -> tuple[Values, Values]:
    """The pitch and the score of each frame's peaks. The first column stands for no voice."""
    before, middle, after = (correlations[:, lag : _LAGS - 2 + lag] for lag in (1, 2, 3))
    rows, places = np.nonzero((middle > _VOICING / 2) & (middle > before) & (middle >= after))
    fine = sliding_window_view(correlations @ _interpolation(), 2 * _FINE + 1, axis=1)[rows, places * _FINE]
    top = fine[:, 1:-1].argmax(1) + 1
    left, centre, right = (fine[np.arange(len(top)), top + side].astype(np.float64) for side in (-1, 0, 1))
    shift = np.clip((right - left) / np.maximum(2 * (2 * centre - left - right), 1e-12), -1, 1)
    found = LOW_RATE / (places + 1 + (top + shift) / _FINE)
    strength = centre + (right - left) * shift / 4
    score = np.minimum(strength, 1 / strength) - _OCTAVE_COST * np.log2(PITCH_CEILING / found)

    order = np.lexsort((-score, rows))
    columns = np.empty_like(rows)
    columns[order] = np.arange(len(rows)) - np.searchsorted(rows, rows) + 1
    kept = (columns <= _MOST_CANDIDATES) & (found < PITCH_CEILING)
    hertz = np.zeros((len(correlations), columns[kept].max(initial=0) + 1))
    scores = np.full(hertz.shape, -np.inf)
    hertz[rows[kept], columns[kept]], scores[rows[kept], columns[kept]] = found[kept], score[kept]
    return hertz, scores


@cache
def _interpolation() -> Values:
    """From an autocorrelation to its values on the fine grid from lag 1 on, by Praat's tapered sinc."""
    at, lags = 1 + np.arange((_LAGS - 1) * _FINE + 1) / _FINE, np.arange(-_HALF, _HALF + 1)[:, None]
    below = np.floor(at)
    depth = np.minimum(_SINC_DEPTH, _HALF - below)
    reach = np.where(lags <= below, at - below + depth, below + 1 + depth - at)
    weights = np.sinc(at - lags) * (1 + np.cos(np.pi * (at - lags) / reach)) / 2
    weights *= (lags > below - depth) & (lags <= below + depth)
    weights[_HALF + 1 :] += weights[_HALF - 1 :: -1]
    return weights[_HALF:].astype(np.float32)


def _best_path(hertz: Values, scores: Values) -> list[int]:
    octaves = np.log2(np.maximum(hertz, 1)).astype(np.float32)
    costs = _JUMP_COST * np.abs(octaves[1:, :, None] - octaves[:-1, None])
    costs[:, 0, 1:] = costs[:, 1:, 0] = _SWITCH_COST
    gains, total = scores[1:, :, None] - costs, scores[0]
    for gain in gains:
        gain += total  # In place: the way back reads the totals.
        total = np.maximum.reduce(gain, 1)
    path = [int(total.argmax())]
    for sources in gains.argmax(2)[::-1].tolist():
        path.append(sources[path[-1]])
    return path[::-1]
