"""Rows of unequal length, cut into windows and padded into batches of like length."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from nadakata.heads.inputs import Sequences
from nadakata.heads.scorers import Matrix

# The values that the widest layer may hold for one batch.
_MOST_CELLS = 2**25
_SCORING_ROWS = 128
_TYPES = {"frames": torch.float32, "tokens": torch.int64, "weights": torch.float32}


@dataclass(frozen=True)
class Shape:
    """The sizes of a network's inputs and output. 0 is an input that it does not have."""

    width: int
    vocabulary: int
    side: int
    offset: int
    outputs: int

    @classmethod
    def of(cls, X: Matrix | Sequences, outputs: int) -> "Shape":
        """The shape of a network that reads `X`."""
        if not isinstance(X, Sequences):
            return cls(X.shape[1], 0, 0, 0, outputs)
        side, offset = (0 if part is None else part.shape[1] for part in (X.side, X.offset))
        width = X.frames[0].shape[1] if X.frames else 0
        return cls(width, int(X.vocabulary) if X.tokens else 0, side, offset, outputs)


@dataclass(frozen=True)
class PaddedBatch:
    """The windows of some `rows`, padded to one length, on the device.

    Steps past a row's length are zero. `noise` draws dropout and masks, and is None outside training.
    """

    rows: np.ndarray
    lengths: Tensor
    frames: Tensor | None = None
    tokens: Tensor | None = None
    weights: Tensor | None = None
    side: Tensor | None = None
    offset: Tensor | None = None
    noise: torch.Generator | None = None


class BatchLoader:
    """Cuts rows into windows and serves them as padded batches.

    A row of a matrix is one step, and so is an empty row. No window is longer than `max_steps`.

    `step_cells` is the network's memory for a step. `resident` keeps the rows on the device where they fit.
    """

    def __init__(
        self,
        X: Matrix | Sequences,
        device: torch.device,
        *,
        max_steps: int,
        step_cells: int,
        resident: bool = False,
    ) -> None:
        self._X, self._device, self._max_steps = X, device, max_steps
        self._most_steps = max(1, _MOST_CELLS // step_cells)
        self._stepped: dict[str, list[Any]] = {}
        if isinstance(X, Sequences):
            self._stepped = {name: rows for name in _TYPES if (rows := getattr(X, name))}
            self.lengths = np.array([max(1, len(row)) for row in X.frames or X.tokens or ()])
        else:
            self.lengths = np.ones(X.shape[0], dtype=int)
        self._ragged = self.lengths.min() < self.lengths.max()
        if resident and device.type == "cuda" and _fits(self._stepped, device):
            self._stepped = {
                name: [torch.from_numpy(row.copy()).to(device) for row in rows]
                for name, rows in self._stepped.items()
            }

    def windows(self, rows: np.ndarray) -> np.ndarray:
        """How many windows each row is read in."""
        return -(-self.lengths[rows] // self._max_steps)

    def whole(self, rows: np.ndarray) -> Iterator[PaddedBatch]:
        """Every step of `rows`. A long row comes as several windows of equal length, in their order."""
        counts = self.windows(rows)
        rows, window_counts = np.repeat(rows, counts), np.repeat(counts, counts)
        index = np.arange(len(rows)) - np.repeat(np.cumsum(counts) - counts, counts)
        starts, ends = (self.lengths[rows] * edge // window_counts for edge in (index, index + 1))
        order = np.argsort(self.lengths[rows] // window_counts, kind="stable")
        for chosen in self._cut(order, ends - starts, _SCORING_ROWS):
            yield self.take(rows[chosen], starts[chosen], (ends - starts)[chosen])

    def shuffled(self, rows: np.ndarray, size: int, random: np.random.Generator) -> list[tuple[Any, ...]]:
        """The plan of one epoch, as arguments for `take`. A long row gives one window, at a random place."""
        lengths = np.minimum(self.lengths[rows], self._max_steps)
        starts = random.integers(self.lengths[rows] - lengths + 1)
        # Only roughly by length, so that a row meets other rows in each epoch.
        order = np.argsort(lengths * random.uniform(1, 1.5, len(rows)))
        plan = [(rows[chosen], starts[chosen], lengths[chosen]) for chosen in self._cut(order, lengths, size)]
        return [plan[index] for index in random.permutation(len(plan))]

    def _cut(self, order: np.ndarray, lengths: np.ndarray, size: int) -> Iterator[np.ndarray]:
        for part in np.array_split(order, -(-len(order) // size)):
            most = max(1, self._most_steps // int(lengths[part].max()))
            yield from np.array_split(part, -(-len(part) // most))

    def take(self, rows: np.ndarray, starts: np.ndarray, lengths: np.ndarray) -> PaddedBatch:
        """The batch of the windows of `rows` that have these `starts` and `lengths`."""
        X, parts = self._X, {}
        if isinstance(X, Sequences):
            steps = _round_up(int(lengths.max())) if self._ragged else int(lengths.max())
            for name, stored in self._stepped.items():
                spans = zip(rows.tolist(), starts.tolist(), lengths.tolist(), strict=True)
                parts[name] = _padded([stored[row][at : at + length] for row, at, length in spans], steps)
            parts |= {
                name: all_[rows] for name in ("side", "offset") if (all_ := getattr(X, name)) is not None
            }
        else:
            parts["frames"] = (X[rows] if isinstance(X, np.ndarray) else X[rows].toarray())[:, None]
        tensors: dict[str, Any] = {
            name: torch.as_tensor(part, dtype=_TYPES.get(name, torch.float32), device=self._device)
            for name, part in parts.items()
        }
        return PaddedBatch(rows, torch.as_tensor(lengths, device=self._device), **tensors)


def _round_up(steps: int) -> int:
    """Round up to one of four lengths an octave, since kernels are compiled for each shape."""
    unit = 2 ** max(2, steps.bit_length() - 3)
    return -(-steps // unit) * unit


def _padded(rows: list[Any], steps: int) -> Any:
    first = rows[0]
    shape = (len(rows), steps, *first.shape[1:])
    padded = first.new_zeros(shape) if isinstance(first, Tensor) else np.zeros(shape, first.dtype)
    for index, row in enumerate(rows):
        padded[index, : len(row)] = row
    return padded


def _fits(stepped: dict[str, list[np.ndarray]], device: torch.device) -> bool:
    size = sum(row.nbytes for rows in stepped.values() for row in rows)
    return size < torch.cuda.mem_get_info(device)[0] / 4
