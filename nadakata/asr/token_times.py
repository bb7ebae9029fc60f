"""When each token was said, from the frames that the decoder attended to as it wrote it."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from nadakata.core.audio import RATE
from nadakata.pretrained.whisper_encoder import FRAME_SAMPLES

FRAME_SECONDS = FRAME_SAMPLES / RATE
_SPILL_FRAMES = 3


def locate_tokens(attention: NDArray[np.float32]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Each token's centre of attention, and the time at which attention turned to it, in seconds.

    `attention` has shape (tokens, frames).
    """
    attention = np.pad(attention, ((0, 0), (0, max(0, len(attention) - attention.shape[1])))) + 1e-6
    edges = share_frames(np.log(attention))
    frames, centres = np.arange(attention.shape[1]), []
    for row, (first, end) in zip(attention, pairwise(edges), strict=True):
        near = slice(max(0, first - _SPILL_FRAMES), end + _SPILL_FRAMES)
        centres.append(np.average(frames[near], weights=row[near] ** 2))
    return np.array(centres) * FRAME_SECONDS, np.array(edges[:-1]) * FRAME_SECONDS


def token_starts(
    centres: NDArray[np.float64], turns: NDArray[np.float64], letters: Sequence[int]
) -> NDArray[np.float64]:
    """The mean of three estimates whose errors differ.

    Attention turns to a token before it begins and centres on it after. The third divides the time
    between two centres by the tokens' lengths.
    """
    lengths = np.array(letters) + 1
    divided = centres[:-1] + np.diff(centres) * lengths[:-1] / (lengths[:-1] + lengths[1:])
    return np.concatenate([[0.0], (turns[1:] + centres[1:] + divided) / 3])


def share_frames(scores: NDArray[np.floating]) -> list[int]:
    """Give each token, in order, a run of one frame or more, for the highest total of `scores`.

    `scores` has shape (tokens, frames). Token i gets the frames from `edges[i]` to `edges[i + 1]`.
    """
    totals = np.pad(scores.cumsum(1, dtype=np.float64), ((0, 0), (1, 0)))
    frames = np.arange(totals.shape[1])
    best = np.where(frames == 0, 0.0, -np.inf)  # By the frame at which the tokens so far end.
    starts = []
    for total in totals:
        gain = best - total
        highest = np.maximum.accumulate(gain)
        starts.append(np.maximum.accumulate(np.where(gain == highest, frames, 0)))
        best = np.concatenate([[-np.inf], highest[:-1] + total[1:]])
    edges = [int(frames[-1])]
    for start in reversed(starts):
        edges.append(int(start[edges[-1] - 1]))
    return edges[::-1]
