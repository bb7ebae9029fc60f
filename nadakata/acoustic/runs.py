"""Stretches of consecutive frames."""

import numpy as np
from numpy.typing import NDArray

from nadakata.acoustic.contours import STEP, Mask


def runs(mask: Mask) -> NDArray[np.intp]:
    """The (first, past the last) index of each stretch of True, with shape (stretches, 2)."""
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)


def run_seconds(mask: Mask) -> NDArray[np.floating]:
    return np.diff(runs(mask)).ravel() * STEP


def without_short_runs(mask: Mask, seconds: float) -> Mask:
    lengths = np.diff(runs(mask)).ravel()
    kept = mask.copy()
    kept[mask] = np.repeat(lengths >= round(seconds / STEP), lengths)
    return kept
