"""Cutting a stream into pieces that can be measured apart, and give the frames of the whole."""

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


@dataclass(frozen=True, eq=False)
class SpectralChunk:
    """Stands for the clip's samples from `first` up to `end`. `samples` begin earlier, at `origin`."""

    samples: Samples
    origin: int
    first: int
    end: int

    @property
    def seconds(self) -> float:
        return (self.end - self.first) / RATE


def cut_spectral_chunks(blocks: Iterable[Samples]) -> Iterator[SpectralChunk]:
    held, origin, first = np.empty(0, np.float32), 0, 0
    for block in blocks:
        held = np.concatenate([held, block]) if len(held) else block
        while origin + len(held) >= first + _LENGTH + _CONTEXT:
            end = first + _LENGTH
            yield SpectralChunk(held[: end + _CONTEXT - origin], origin, first, end)
            held, origin, first = held[end - _CONTEXT - origin :], end - _CONTEXT, end
    yield SpectralChunk(held, origin, first, origin + len(held))


Frames = NDArray[np.float32]

DELTA_REACH = 2  # frames on either side
_SOUNDING_DB = 35.0
_SILENT_DB = -99.0
_CLICK_FRAMES = 5


class ChunkSummary(NamedTuple):
    moments: Frames
    frames: int
    loud_db: float = 0.0


def delta_order(extractor: Framed | Spectral) -> int:
    return 1 if isinstance(extractor, Spectral) else extractor.deltas


def with_deltas(frames: Frames, order: int) -> Frames:
    """Beside the frames, their least-squares slope over five frames, and its slope. The ends repeat."""
    parts = [frames]
    for _ in range(order):
        x = parts[-1]
        x = np.concatenate([x[:1], x[:1], x, x[-1:], x[-1:]])
        parts.append((x[3:-1] - x[1:-3]) * 0.1 + (x[4:] - x[:-4]) * 0.2)
    return np.concatenate(parts, axis=1) if order else frames


def condense(extractor: Framed | Spectral, frames: Frames) -> Frames | ChunkSummary:
    if isinstance(extractor, Framed):
        return ChunkSummary(moments(frames), len(frames)) if extractor.summary else frames
    levels = frames[:, frames.shape[1] // 2 - 1]
    # The very loudest frames may be a click.
    loud_db = float(np.sort(levels)[-_CLICK_FRAMES if len(levels) > _CLICK_FRAMES else -1])
    sounding = frames[levels > loud_db - _SOUNDING_DB]
    return ChunkSummary(moments(sounding), len(sounding), loud_db)


def join_chunks(extractor: Framed | Spectral, pieces: Sequence) -> Frames:
    """The clip's result, from what `condense` made of each piece."""
    if isinstance(extractor, Spectral):
        return _spectral_set(pieces)
    if not extractor.summary:
        return np.concatenate(pieces)
    return _joined(pieces)[: len(STATISTICS[extractor.summary])].ravel()


def _spectral_set(pieces: Sequence[ChunkSummary]) -> Frames:
    loud_db = max(piece.loud_db for piece in pieces)
    mean, deviation = _joined([piece for piece in pieces if piece.loud_db > loud_db - _SOUNDING_DB])
    level = len(mean) // 2 - 1
    values = np.concatenate([mean[:level], deviation[:level], deviation[level + 1 :][: MFCC.coefficients]])
    return values if loud_db > _SILENT_DB else np.full_like(values, np.nan)


def _joined(pieces: Sequence[ChunkSummary]) -> Frames:
    return join_moments([piece.moments for piece in pieces], [piece.frames for piece in pieces])
