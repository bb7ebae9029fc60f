"""Means and deviations that can be taken a stretch at a time."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray


def moments(frames: NDArray[np.float32]) -> NDArray[np.float32]:
    """Shape (2, width): each column's mean and deviation."""
    shares = np.full(len(frames), 1 / len(frames), np.float32)  # Products are quicker than `mean` and `std`.
    offsets = frames - frames[0]
    mean = shares @ offsets
    offsets -= mean
    return np.array([frames[0] + mean, np.sqrt(shares @ np.square(offsets, out=offsets))])


def join_moments(parts: Sequence[NDArray[np.float32]], weights: Sequence[float]) -> NDArray[np.float32]:
    """The moments of the parts' frames together. Each part has shape (..., 2, width)."""
    if len(parts) == 1:
        return parts[0]
    means, deviations = np.moveaxis(np.array(parts, np.float64), -2, 0)
    mean = np.average(means, axis=0, weights=weights)
    variance = np.average(deviations**2 + (means - mean) ** 2, axis=0, weights=weights)
    return np.stack([mean, np.sqrt(variance)], axis=-2).astype(np.float32)
