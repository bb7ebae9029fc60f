"""Pooling what windows give into a clip's features: means and deviations, or frames on a time grid.

On a clip's grid, frame i lies `i * step` seconds into the clip.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nadakata.acoustic.contours import STEP, Values, find_speech, in_semitones
from nadakata.acoustic.settings import Contours
from nadakata.core.audio import RATE, Audio

if TYPE_CHECKING:
    from torch import Tensor


class Timed(NamedTuple):
    """The `value` that one window gave, with its time. `shift` turns the file's time into the clip's."""

    value: Any
    start: float
    seconds: float
    shift: float

    @classmethod
    def of(cls, value: Any, window: Audio, shift: float) -> "Timed":
        """`value`, with the start and the length of `window`."""
        return cls(value, window.start, window.duration, shift)


def contour_frames(settings: Contours, windows: Sequence[Timed], seconds: float) -> NDArray[np.float32]:
    """Pitch, intensity and harmonicity on the clip's grid: (frames, 3).

    Where two channels speak at once, the louder is taken.
    """
    fine = np.full((count_frames(seconds, STEP), 3), np.nan)
    for speech in find_speech([replace(one.value, start=one.value.start + one.shift) for one in windows]):
        pitch = in_semitones(speech.pitch_hz) if settings.pitch == "semitones" else speech.pitch_hz
        target = fine[round(speech.start / STEP) :][: len(pitch)]
        values = np.column_stack([pitch, speech.intensity_db, speech.harmonicity_db])[: len(target)]
        louder = np.isnan(target[:, 1]) | (values[:, 1] > target[:, 1])
        target[louder] = values[louder]
    rows = np.floor(np.arange(len(fine)) * STEP / settings.step + 0.5 + 1e-6).astype(int)
    return _averaged([(rows, fine)], count_frames(seconds, settings.step))


def layer_frames(step: float, windows: Sequence[Timed], seconds: float) -> NDArray[np.float32]:
    """The windows' frames of a speech model's states on the clip's grid: (frames, width).

    Where two channels speak at once, their mean is taken.
    """
    placed = [
        (round((one.start + one.shift) / step) + np.arange(len(one.value)), one.value) for one in windows
    ]
    return _averaged(placed, count_frames(seconds, step))


def count_frames(seconds: float, step: float) -> int:
    """The number of frames in a clip of `seconds`."""
    return -(-round(seconds * RATE) // round(step * RATE))


def _averaged(placed: Sequence[tuple[NDArray[np.intp], Values]], count: int) -> NDArray[np.float32]:
    """The mean of the values that are not NaN at each row. Each array of rows is ascending."""
    sums = np.zeros((count, placed[0][1].shape[1]), np.float32)
    counts = np.zeros(sums.shape, np.int16)
    for wanted, values in placed:
        rows, firsts = np.unique(np.minimum(wanted, count - 1), return_index=True)
        known = ~np.isnan(values)
        sums[rows] += np.add.reduceat(np.where(known, values, 0), firsts)
        counts[rows] += np.add.reduceat(known, firsts, dtype=np.int16)
    with np.errstate(invalid="ignore"):
        return np.divide(sums, counts, out=sums)


def pool_chosen(
    states: "Sequence[Tensor]", layers: Sequence[int] | None, step: float | None, frames_a_second: float
) -> NDArray[np.float32]:
    """One window's hidden states, pooled as a feature's `layers` and `step` ask."""
    chosen = [states[layer - 1] for layer in layers] if layers else states
    return pool_steps(chosen, step * frames_a_second) if step else pool_layers(chosen)


def pool_layers(layers: "Sequence[Tensor]") -> NDArray[np.float32]:
    """Each unit's mean and deviation, (layers, 2, width), from each layer's states: (frames, width)."""
    import torch

    pooled = []
    for layer in layers:
        states = layer.float()
        mean = states.mean(0)
        pooled += [mean, (states - mean).square_().mean(0).sqrt_()]
    return torch.stack(pooled).view(len(layers), 2, -1).cpu().numpy()  # One wait for a GPU.


def pool_steps(layers: "Sequence[Tensor]", frames_a_step: float) -> NDArray[np.float32]:
    """The mean of the frames around each step: (steps, layers * width)."""
    import torch

    steps = (torch.arange(len(layers[0])) + 0.5) / max(frames_a_step, 1)
    members = torch.nn.functional.one_hot((steps + 0.499).long()).T.float().to(layers[0].device)
    members = members[members.any(1)]
    members /= members.sum(1, keepdim=True)
    return torch.cat([members @ layer.float() for layer in layers], dim=1).cpu().numpy()


def moments(frames: NDArray[np.float32]) -> NDArray[np.float32]:
    """Each column's mean and deviation: (2, width)."""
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
