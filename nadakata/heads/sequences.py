"""Rows of unequal length, as the networks read them."""

from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np


@dataclass(frozen=True, eq=False)
class Sequences:
    """Each row's `frames` (steps, width), its `tokens` (steps,), or both on one grid. A row may be empty.

    Tokens are below `vocabulary`, 0 is none, and `weights` scale their embeddings. `side` (rows, inputs) is
    read beside the pooled steps, and `offset` (rows, outputs) is added to the network's output.
    """

    frames: list[np.ndarray] | None = None
    tokens: list[np.ndarray] | None = None
    weights: list[np.ndarray] | None = None
    vocabulary: int = 0
    side: np.ndarray | None = None
    offset: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.frames or self.tokens or ())

    def __getitem__(self, rows: np.ndarray) -> Self:
        taken = {}
        for field in fields(self):
            value = getattr(self, field.name)
            if isinstance(value, list | np.ndarray):
                taken[field.name] = [value[row] for row in rows] if isinstance(value, list) else value[rows]
        return replace(self, **taken)  # type: ignore[arg-type]
