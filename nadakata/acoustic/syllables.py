"""Syllable nuclei: voiced peaks of intensity (de Jong and Wempe 2009)."""

import numpy as np

from nadakata.acoustic.contours import Mask, Values

_MIN_DIP_DB = 2.0


def count_syllables(intensity_db: Values, voiced: Mask) -> int:
    return int(voiced[intensity_peaks(intensity_db)].sum())


def intensity_peaks(intensity_db: Values) -> list[int]:
    """The frames that stand 2 dB above the dips on both sides. NaN and the two ends count as silence.

    This is `scipy.signal.find_peaks` with a prominence, without the second that its import takes.
    """
    levels = np.nan_to_num(np.concatenate([[np.nan], intensity_db, [np.nan]]), nan=-1000)
    turns = np.flatnonzero(np.diff(np.diff(levels) > 0, append=True)) + 1
    peaks = []
    top, extreme, climbing = 0, -1000.0, False
    for index, level in zip(turns.tolist(), levels[turns].tolist(), strict=True):
        change = level - extreme if climbing else extreme - level
        if change <= -_MIN_DIP_DB:
            if climbing:
                peaks.append(top - 1)
            climbing = not climbing
        elif change <= 0:
            continue
        top, extreme = index, level
    return peaks
