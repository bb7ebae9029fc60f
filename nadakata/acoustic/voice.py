"""The voice as a speech model's lower layers hear it: each unit's mean and deviation over time."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from torch import Tensor


def pool_layers(layers: "Sequence[Tensor]") -> NDArray[np.float32]:
    """Shape (layers, 2, width), from each layer's states over one window: (frames, width)."""
    pooled = []
    for layer in layers:
        states = layer.float()
        mean = states.mean(0)
        pooled.append([mean.cpu().numpy(), (states - mean).square_().mean(0).sqrt_().cpu().numpy()])
    return np.array(pooled)


def join_windows(pooled: Sequence[NDArray[np.float32]], seconds: Sequence[float]) -> NDArray[np.float32]:
    """What `pool_layers` would give for the windows' frames together."""
    means, deviations = np.moveaxis(np.array(pooled, np.float64), 2, 0)
    mean = np.average(means, axis=0, weights=seconds)
    variance = np.average(deviations**2 + (means - mean) ** 2, axis=0, weights=seconds)
    return np.stack([mean, np.sqrt(variance)], axis=1).astype(np.float32)
