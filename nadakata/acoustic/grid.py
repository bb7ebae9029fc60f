"""Putting what windows give on a clip's time grid, where frame i lies `i * step` into the clip."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nadakata.acoustic import extractors
from nadakata.acoustic.contours import STEP, Values, in_semitones
from nadakata.acoustic.speech import find_speech
from nadakata.core.audio import RATE, Audio


class Timed(NamedTuple):
    """What one window gave. `shift` turns the file's time into the clip's."""

    value: Any
    start: float
    seconds: float
    shift: float

    @classmethod
    def of(cls, value: Any, window: Audio, shift: float) -> "Timed":
        return cls(value, window.start, window.duration, shift)


def contour_frames(
    settings: extractors.Contours, windows: Sequence[Timed], seconds: float
) -> NDArray[np.float32]:
    """Where two sides speak at once, the louder is taken."""
    fine = np.full((count_frames(seconds, STEP), 3), np.nan)
    for side in find_speech([replace(one.value, start=one.value.start + one.shift) for one in windows]):
        pitch = in_semitones(side.pitch_hz) if settings.pitch == "semitones" else side.pitch_hz
        place = fine[round(side.start / STEP) :][: len(pitch)]
        own = np.column_stack([pitch, side.intensity_db, side.harmonicity_db])[: len(place)]
        louder = np.isnan(place[:, 1]) | (own[:, 1] > place[:, 1])
        place[louder] = own[louder]
    rows = np.floor(np.arange(len(fine)) * STEP / settings.step + 0.5 + 1e-6).astype(int)
    return _averaged([(rows, fine)], count_frames(seconds, settings.step))


def layer_frames(step: float, windows: Sequence[Timed], seconds: float) -> NDArray[np.float32]:
    """Each window's value is its frames. Where two sides speak at once, their mean is taken."""
    placed = [
        (round((one.start + one.shift) / step) + np.arange(len(one.value)), one.value) for one in windows
    ]
    return _averaged(placed, count_frames(seconds, step))


def count_frames(seconds: float, step: float) -> int:
    return -(-round(seconds * RATE) // round(step * RATE))


def _averaged(placed: Sequence[tuple[NDArray[np.intp], Values]], count: int) -> NDArray[np.float32]:
    """The mean of the values that are not NaN at each row. Each array of rows rises."""
    sums = np.zeros((count, placed[0][1].shape[1]), np.float32)
    counts = np.zeros(sums.shape, np.int16)
    for wanted, values in placed:
        rows, firsts = np.unique(np.minimum(wanted, count - 1), return_index=True)
        known = ~np.isnan(values)
        sums[rows] += np.add.reduceat(np.where(known, values, 0), firsts)
        counts[rows] += np.add.reduceat(known, firsts, dtype=np.int16)
    with np.errstate(invalid="ignore"):
        return np.divide(sums, counts, out=sums)
