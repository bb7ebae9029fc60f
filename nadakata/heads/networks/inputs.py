"""What a caller gives a network, checked and brought to one form."""

from dataclasses import replace
from typing import Any

import numpy as np

from nadakata.heads.sequences import Sequences


def as_sequences(X: Any) -> Sequences | None:
    """`Sequences`, a 3-D array or a list of (steps, width) arrays, checked. None for anything else."""
    if not isinstance(X, Sequences):
        is_list = isinstance(X, list | tuple) or (isinstance(X, np.ndarray) and X.ndim in (1, 3))
        if not (is_list and len(X) and getattr(X[0], "ndim", 0) == 2):
            return None
        X = Sequences(frames=list(X))
    if not len(X):
        raise ValueError("There are no rows.")
    X = replace(
        X,
        frames=_typed(X.frames, np.float32),
        tokens=_typed(X.tokens, np.int64),
        weights=_typed(X.weights, np.float32),
    )
    if len({tuple(map(len, rows)) for rows in (X.frames, X.tokens, X.weights) if rows}) > 1:
        raise ValueError("Frames, tokens and weights must have the same number of steps in each row.")
    if X.frames and (X.frames[0].ndim != 2 or len({row.shape[1:] for row in X.frames}) > 1):
        raise ValueError("The frames of every row must have the shape (steps, width), with one width.")
    if X.tokens and not all(0 <= row.min() <= row.max() < X.vocabulary for row in X.tokens if len(row)):
        raise ValueError(f"Tokens must be from 0 to below the vocabulary's size, {X.vocabulary}.")
    beside = [own for own in (X.side, X.offset) if own is not None]
    if any(own.ndim != 2 or len(own) != len(X) for own in beside):
        raise ValueError("side and offset must be matrices with a row for each sequence.")
    if not all(np.isfinite(own).all() for own in (*(X.frames or ()), *(X.weights or ()), *beside)):
        raise ValueError("The sequences hold NaN or infinity.")
    return X


def _typed(rows: list[np.ndarray] | None, dtype: type) -> list[np.ndarray] | None:
    return [np.asarray(row, dtype=dtype) for row in rows] if rows else None
