"""Decoded sound."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

RATE = 16_000

Samples = NDArray[np.float32]
AudioSource = Path


@dataclass(frozen=True, eq=False)
class Audio:
    """Mono samples at `RATE`, with their place in the file.

    `start` is in seconds from the file's beginning. `channel` counts from 1; None is a mix.
    """

    samples: Samples
    start: float = 0.0
    channel: int | None = None

    @property
    def duration(self) -> float:
        return len(self.samples) / RATE

    @property
    def end(self) -> float:
        return self.start + self.duration
