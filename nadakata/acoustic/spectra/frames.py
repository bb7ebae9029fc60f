"""Cutting a stream into chunks whose spectra can be computed apart, and joining their frames.

A feature that is a vector keeps only a few numbers of each chunk.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nadakata.acoustic.pooling import join_moments, moments
from nadakata.acoustic.settings import MFCC, STATISTICS, Framed, Spectral
from nadakata.core.audio import RATE, Samples

_LENGTH = 30 * RATE
_CONTEXT = 2 * RATE  # More than the longest window and its deltas reach.

Frames = NDArray[np.float32]

DELTA_REACH = 2  # frames on either side
_SOUNDING_DB = 35.0
_SILENT_DB = -99.0
_CLICK_FRAMES = 5


@dataclass(frozen=True, eq=False)
class SpectralChunk:
    """The clip's samples from `first` up to `end`, with context: `samples` begin at `origin`."""

    samples: Samples
    origin: int
    first: int
    end: int

    @property
    def seconds(self) -> float:
        """The length without the context."""
        return (self.end - self.first) / RATE


class ChunkSummary(NamedTuple):
    """The mean and deviation of a chunk's `frames`, and the level of its loud ones."""

    moments: Frames
    frames: int
    loud_db: float = 0.0


def cut_spectral_chunks(blocks: Iterable[Samples]) -> Iterator[SpectralChunk]:
    """Chunks of about 30 s, whose frames together are those of the whole stream."""
    held, origin, first = np.empty(0, np.float32), 0, 0
    for block in blocks:
        held = np.concatenate([held, block]) if len(held) else block
        while origin + len(held) >= first + _LENGTH + _CONTEXT:
            end = first + _LENGTH
            yield SpectralChunk(held[: end + _CONTEXT - origin], origin, first, end)
            held, origin, first = held[end - _CONTEXT - origin :], end - _CONTEXT, end
    yield SpectralChunk(held, origin, first, origin + len(held))


def delta_order(feature: Framed | Spectral) -> int:
    """How many orders of deltas the feature's frames get."""
    return 1 if isinstance(feature, Spectral) else feature.deltas


def with_deltas(frames: Frames, order: int) -> Frames:
    """Beside the frames, their least-squares slope over five frames, and its slope. The ends repeat."""
    parts = [frames]
    for _ in range(order):
        x = parts[-1]
        x = np.concatenate([x[:1], x[:1], x, x[-1:], x[-1:]])
        parts.append((x[3:-1] - x[1:-3]) * 0.1 + (x[4:] - x[:-4]) * 0.2)
    return np.concatenate(parts, axis=1) if order else frames


def condense(feature: Framed | Spectral, frames: Frames) -> Frames | ChunkSummary:
    """What is kept of a chunk's frames: all of them, or their summary if the feature is a vector."""
    if isinstance(feature, Framed):
        return ChunkSummary(moments(frames), len(frames)) if feature.summary else frames
    levels = frames[:, frames.shape[1] // 2 - 1]
    # The very loudest frames may be a click.
    loud_db = float(np.sort(levels)[-_CLICK_FRAMES if len(levels) > _CLICK_FRAMES else -1])
    sounding = frames[levels > loud_db - _SOUNDING_DB]
    return ChunkSummary(moments(sounding), len(sounding), loud_db)


def join_chunks(feature: Framed | Spectral, chunks: Sequence) -> Frames:
    """The clip's result, from what `condense` made of each chunk."""
    if isinstance(feature, Spectral):
        return _spectral_set(chunks)
    if not feature.summary:
        return np.concatenate(chunks)
    return _joined(chunks)[: len(STATISTICS[feature.summary])].ravel()


def _spectral_set(chunks: Sequence[ChunkSummary]) -> Frames:
    loud_db = max(chunk.loud_db for chunk in chunks)
    mean, deviation = _joined([chunk for chunk in chunks if chunk.loud_db > loud_db - _SOUNDING_DB])
    level = len(mean) // 2 - 1
    values = np.concatenate([mean[:level], deviation[:level], deviation[level + 1 :][: MFCC.coefficients]])
    return values if loud_db > _SILENT_DB else np.full_like(values, np.nan)


def _joined(chunks: Sequence[ChunkSummary]) -> Frames:
    return join_moments([chunk.moments for chunk in chunks], [chunk.frames for chunk in chunks])
