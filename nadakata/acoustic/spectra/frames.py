"""From the frames of a clip's pieces to its result. A vector keeps only a few numbers of each piece."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nadakata.acoustic.moments import join_moments, moments
from nadakata.acoustic.spectra.settings import STATISTICS, Framed
from nadakata.acoustic.spectra.spectral_set import MFCC, Spectral

Frames = NDArray[np.float32]

DELTA_REACH = 2  # frames on either side
_SOUNDING_DB = 35.0
_SILENT_DB = -99.0
_CLICK_FRAMES = 5


class Summary(NamedTuple):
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


def condense(extractor: Framed | Spectral, frames: Frames) -> Frames | Summary:
    if isinstance(extractor, Framed):
        return Summary(moments(frames), len(frames)) if extractor.summary else frames
    levels = frames[:, frames.shape[1] // 2 - 1]
    # The very loudest frames may be a click.
    loud_db = float(np.sort(levels)[-_CLICK_FRAMES if len(levels) > _CLICK_FRAMES else -1])
    sounding = frames[levels > loud_db - _SOUNDING_DB]
    return Summary(moments(sounding), len(sounding), loud_db)


def join_pieces(extractor: Framed | Spectral, pieces: Sequence) -> Frames:
    """The clip's result, from what `condense` made of each piece."""
    if isinstance(extractor, Spectral):
        return _spectral_set(pieces)
    if not extractor.summary:
        return np.concatenate(pieces)
    return _joined(pieces)[: len(STATISTICS[extractor.summary])].ravel()


def _spectral_set(pieces: Sequence[Summary]) -> Frames:
    loud_db = max(piece.loud_db for piece in pieces)
    mean, deviation = _joined([piece for piece in pieces if piece.loud_db > loud_db - _SOUNDING_DB])
    level = len(mean) // 2 - 1
    values = np.concatenate([mean[:level], deviation[:level], deviation[level + 1 :][: MFCC.coefficients]])
    return values if loud_db > _SILENT_DB else np.full_like(values, np.nan)


def _joined(pieces: Sequence[Summary]) -> Frames:
    return join_moments([piece.moments for piece in pieces], [piece.frames for piece in pieces])
