"""One fitted branch: its features, and the head that scores them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from nadakata.core.clip import Clip
from nadakata.heads.scorers import Matrix, Scorer
from nadakata.heads.sequences import Sequences
from nadakata.recipes.features.branch_input import BranchInput
from nadakata.recipes.features.protocol import Effects, Features


@dataclass(frozen=True, eq=False)
class Columns:
    """Fitted feature sets side by side. `kept` picks among their columns."""

    features: list[Features]
    kept: np.ndarray | None = None

    def of(self, prepared: list[Any]) -> Matrix:
        blocks = [part.transform(own) for part, own in zip(self.features, prepared, strict=True)]
        return self.narrow(blocks[0] if len(blocks) == 1 else _side_by_side(blocks))

    def narrow(self, X: Matrix) -> Matrix:
        return X if self.kept is None else X[:, self.kept]

    def name_effects(self, clip: Clip, effects: Matrix, row: int) -> Effects:
        columns, values = _cells(effects, row)
        columns = columns if self.kept is None else self.kept[columns]
        named: Effects = defaultdict(float)
        start = 0
        for part in self.features:
            own = (columns >= start) & (columns < start + part.width)
            for name, effect in part.name_effects(clip, columns[own] - start, values[own]).items():
                named[name] += effect
            start += part.width
        return named


@dataclass(frozen=True, eq=False)
class Branch:
    """`spread` turns the head's outputs into the task's: a class that it never saw gets no evidence."""

    columns: Columns
    scorer: Scorer
    spread: np.ndarray

    def scores(self, data: BranchInput, rows: np.ndarray) -> np.ndarray:
        """Uncalibrated, of shape (rows, outputs), and NaN for rows that lack the branch."""
        scores, present = np.full((len(rows), self.spread.shape[1]), np.nan), data.present[rows]
        if present.any():
            scores[present] = self.scorer.scores(self.columns.of(data.take(rows[present]))) @ self.spread
        return scores

    def effects(
        self, data: BranchInput, clips: Sequence[Clip], rows: np.ndarray, directions: np.ndarray
    ) -> list[Effects]:
        """For each of `rows`, which are the `clips`, what moved `scores @ direction`, by name."""
        effects = self.scorer.effects(self.columns.of(data.take(rows)), directions @ self.spread.T)
        return [self.columns.name_effects(clip, effects, place) for place, clip in enumerate(clips)]


def _side_by_side(blocks: list[Any]) -> Matrix:
    if isinstance(blocks[0], Sequences):
        rows = zip(*(block.frames for block in blocks), strict=True)
        return Sequences([np.hstack([one[: min(map(len, row))] for one in row]) for row in rows])
    if all(isinstance(block, np.ndarray) for block in blocks):
        return np.hstack(blocks)
    from scipy import sparse

    return sparse.hstack([sparse.csr_matrix(block) for block in blocks], format="csr")


def _cells(matrix: Matrix, row: int) -> tuple[np.ndarray, np.ndarray]:
    """One row's columns and values."""
    if isinstance(matrix, np.ndarray):
        return np.arange(matrix.shape[1]), matrix[row]
    own = slice(matrix.indptr[row], matrix.indptr[row + 1])
    return matrix.indices[own], matrix.data[own]
