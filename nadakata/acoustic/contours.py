"""What is measured in one window, before any threshold that depends on the whole recording."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

STEP = 0.01  # seconds between frames
PITCH_FLOOR = 60.0
PITCH_CEILING = 800.0
_SEMITONE_REFERENCE_HZ = 27.5  # as in eGeMAPS
MAX_STEP_ST = 3.0  # no voice moves more semitones in one frame: the tracker has jumped

Values = NDArray[np.floating]
Mask = NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class Contours:
    """Frames `STEP` apart, the first at `start` seconds. NaN marks a frame without the measure.

    `perturbation` holds the window's jitter and shimmer by name, taken over `periods` glottal cycles.
    """

    start: float
    channel: int | None
    pitch_hz: Values
    intensity_db: Values
    harmonicity_db: Values
    periods: int
    perturbation: dict[str, float]


def in_semitones(hertz: Values) -> Values:
    return 12 * np.log2(hertz / _SEMITONE_REFERENCE_HZ)
