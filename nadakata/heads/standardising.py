"""Bringing every column to a mean of 0 and a deviation of 1."""

from collections.abc import Iterable

import numpy as np

# One wild measure, such as a pitch read an octave off, must not decide a row.
LIMIT_IN_DEVIATIONS = 5


def learn_scales(blocks: Iterable[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Each column's mean and inverse deviation, over the finite values in all the (lines, columns) `blocks`.

    A column that never varied gets the scale 0, and so counts for nothing.
    """
    counts = sums = squares = np.zeros(1)
    for block in blocks:
        values, known = block.astype(np.float64), np.isfinite(block)
        if known.all():
            counts = counts + len(block)
        else:
            counts = counts + known.sum(axis=0)
            values[~known] = 0
        sums = sums + values.sum(axis=0)
        squares = squares + np.einsum("ij,ij->j", values, values)
    mean = sums / counts.clip(1)
    deviation = np.sqrt((squares / counts.clip(1) - mean**2).clip(0))
    scale = np.divide(1, deviation, out=np.zeros_like(mean), where=deviation > 1e-5 * np.abs(mean))
    return mean.astype(np.float32), scale.astype(np.float32)


def standardise(
    values: np.ndarray, mean: np.ndarray, scale: np.ndarray, limit: float = LIMIT_IN_DEVIATIONS
) -> np.ndarray:
    """A new array, within `limit` of zero. A value that could not be measured counts as the mean."""
    with np.errstate(invalid="ignore"):
        scaled = values - mean
        scaled *= scale
    if not (known := np.isfinite(scaled)).all():
        scaled[~known] = 0
    return scaled.clip(-limit, limit, out=scaled)
