"""One fitted branch: its features, and the head that scores them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from nadakata.core.clip import ClipFeatures
from nadakata.heads.inputs import Sequences
from nadakata.heads.scorers import Matrix, Scorer, row_blocks
from nadakata.model.features.branch_input import BranchInput
from nadakata.model.features.protocol import Effects, Features

_EXPLAINED_CELLS = 1_000_000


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

    def name_effects(self, clip: ClipFeatures, effects: Matrix, row: int) -> Effects:
        columns, values = _cells(effects, row)
        columns = columns if self.kept is None else self.kept[columns]
        if len(self.features) == 1:
            return self.features[0].name_effects(clip, columns, values)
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

    def read(self, data: BranchInput, rows: np.ndarray, allowed: np.ndarray | bool = True) -> "Reading":
        present = data.present[rows] & allowed
        return Reading(self, present, self.columns.of(data.take(rows[present])) if present.any() else None)


@dataclass(frozen=True, eq=False)
class Reading:
    """What a branch makes of some rows. `X` has a line for each in which the branch is `present`."""

    branch: Branch
    present: np.ndarray
    X: Matrix

    def scores(self) -> np.ndarray:
        """Uncalibrated, of shape (rows, outputs), and NaN for rows that lack the branch."""
        scores = np.full((len(self.present), self.branch.spread.shape[1]), np.nan)
        if self.present.any():
            scores[self.present] = self.branch.scorer.scores(self.X) @ self.branch.spread
        return scores

    def effects(self, clips: Sequence[ClipFeatures], directions: np.ndarray) -> Iterator[tuple[int, Effects]]:
        """Each row's place and, by name, what moved its `scores @ direction`, unless that direction is 0."""
        branch, lines = self.branch, np.cumsum(self.present) - 1
        asked = np.flatnonzero(self.present & directions.any(axis=1))
        size = _EXPLAINED_CELLS // self.X.shape[1] if isinstance(self.X, np.ndarray) else len(asked)
        for block in row_blocks(len(asked), size):
            places = asked[block]
            effects = branch.scorer.attributions(self.X[lines[places]], directions[places] @ branch.spread.T)
            for line, place in enumerate(places.tolist()):
                yield place, branch.columns.name_effects(clips[place], effects, line)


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
