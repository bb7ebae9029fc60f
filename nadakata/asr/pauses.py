"""The quiet stretches of a clip, at whose edges words begin and end."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from nadakata.core.audio import RATE, Samples
from nadakata.pretrained.vad import FRAME

_STEP = 0.01
_HOP, _WINDOW = round(_STEP * RATE), 320
_BAND_EDGES = [2, 6, 10, 16, 24, 34, 48, 66, 90, 120]  # In bins of 50 Hz.
# Longer than the closure of a stop consonant.
_SHORTEST = 0.15
_DEEPEST_DB = 55
_QUIET_SHARE = 0.25
_NO_SPEECH = 0.15
_SLACK = 0.08


class Pauses:
    """Where it is quiet, or the voice detector's `speech` is plainly absent."""

    def __init__(self, samples: Samples, speech: Samples) -> None:
        frames = sliding_window_view(np.pad(samples, _WINDOW // 2), _WINDOW)[::_HOP]
        power = np.abs(np.fft.rfft(frames * np.hanning(_WINDOW).astype(np.float32))) ** 2
        bands = np.add.reduceat(power, _BAND_EDGES, axis=1) + 1e-20
        # A mean over bands in decibels, so that a weak "s" counts as much as a vowel.
        level = 10 * np.log10(np.maximum(bands, bands.max() * 10 ** (-_DEEPEST_DB / 10))).mean(1)
        # Digital silence would hide the level of the room.
        floor, top = np.percentile(level[power.any(1)] if power.any() else level, [3, 97])
        # Widened, since the detector is slow to notice a word's beginning.
        near_speech = sliding_window_view(np.pad(speech, 2, "edge"), 5).max(1) >= _NO_SPEECH
        speaking = near_speech[np.minimum(np.arange(len(level)) * _HOP // FRAME, len(speech) - 1)]
        quiet = np.pad((level < floor + _QUIET_SHARE * (top - floor)) | ~speaking, 1)
        runs = np.flatnonzero(np.diff(quiet)).reshape(-1, 2)
        at_an_end = (runs[:, 0] == 0) | (runs[:, 1] == len(level))
        self._starts, self._ends = runs[(np.diff(runs)[:, 0] * _STEP >= _SHORTEST) | at_an_end].T * _STEP

    def true_start(self, start: float, inside: float) -> float:
        """Where a word begins that seems to begin at `start` and holds the time `inside`."""
        near = (self._starts < inside) & (self._ends > start - _SLACK) & (self._ends < inside + 2 * _SLACK)
        return float(self._ends[near][-1]) if near.any() else start

    def true_end(self, inside: float, end: float) -> float:
        """Where a word ends that holds the time `inside` and seems to end at `end`."""
        near = (self._starts > inside - _SLACK) & (self._starts < end + _SLACK)
        return float(self._starts[near][0]) if near.any() else end
