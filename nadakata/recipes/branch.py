"""One branch: its features prepared for some clips, fitted on any of their rows, and applied."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np

from nadakata.core.clip import Clip
from nadakata.heads.scorers import Matrix, Scorer
from nadakata.recipes.catalogue import Logistic
from nadakata.recipes.features import Effects, Features, has_source
from nadakata.recipes.recipe import BranchRecipe
from nadakata.recipes.task import Task


def has_branch(clips: Sequence[Clip], recipe: BranchRecipe) -> np.ndarray:
    sources = recipe.sources
    return np.array([all(has_source(clip, source) for source in sources) for clip in clips], dtype=bool)


class BranchInput:
    """The part of a branch's work that learns nothing. `present` marks the clips that have the branch."""

    def __init__(self, recipe: BranchRecipe, clips: Sequence[Clip]) -> None:
        self.recipe = recipe
        self.present = has_branch(clips, recipe)
        self._places = np.cumsum(self.present) - 1
        own = list(compress(clips, self.present))
        self._prepared = [features.build().prepare(own) for features in recipe.features] if own else []

    def take(self, rows: np.ndarray) -> list[Any]:
        """Each feature set's share of `rows`, which must all be present."""
        return [prepared[self._places[rows]] for prepared in self._prepared]


@dataclass(frozen=True, eq=False)
class Branch:
    """`spread` turns the head's outputs into the task's: a class that it never saw gets no evidence."""

    features: list[Features]
    scorer: Scorer
    spread: np.ndarray

    def scores(self, data: BranchInput, rows: np.ndarray) -> np.ndarray:
        """Uncalibrated, of shape (rows, outputs), and NaN for rows that lack the branch."""
        scores, present = np.full((len(rows), self.spread.shape[1]), np.nan), data.present[rows]
        if present.any():
            scores[present] = (
                self.scorer.scores(_matrix(self.features, data.take(rows[present]))) @ self.spread
            )
        return scores

    def effects(
        self, data: BranchInput, clips: Sequence[Clip], rows: np.ndarray, directions: np.ndarray
    ) -> list[Effects]:
        """For each of `rows`, what moved `scores @ direction`, by name."""
        effects = self.scorer.effects(_matrix(self.features, data.take(rows)), directions @ self.spread.T)
        named: list[Effects] = [defaultdict(float) for _ in rows]
        start = 0
        for features in self.features:
            block = effects[:, start : start + features.width]
            start += features.width
            for place, row in enumerate(rows):
                for name, effect in features.name_effects(clips[row], *_cells(block, place)).items():
                    named[place][name] += effect
        return named


def can_learn(targets: np.ndarray) -> bool:
    return len(np.unique(targets)) > 1


def fit_branch(
    data: BranchInput,
    rows: np.ndarray,
    targets: np.ndarray,
    groups: np.ndarray,
    task: Task,
    *,
    balance: bool,
    seed: int,
) -> Branch | None:
    """Learn from those of `rows` that have the branch, and from nothing else. None if they cannot teach."""
    rows = rows[data.present[rows]]
    if not can_learn(targets[rows]):
        return None
    features, prepared = [part.build() for part in data.recipe.features], data.take(rows)
    for part, own in zip(features, prepared, strict=True):
        part.fit(own)
    X, head = _matrix(features, prepared), data.recipe.head
    if task.classes is None:
        assert not isinstance(head, Logistic)
        return Branch(
            features, head.regressor(seed=seed).fit(X, targets[rows], groups[rows]).scorer_, np.eye(1)
        )
    fitted = head.classifier(balance=balance, seed=seed).fit(X, targets[rows], groups[rows])
    placing = np.eye(task.outputs)[fitted.classes_]
    return Branch(features, fitted.scorer_, placing - placing.mean(axis=0))


def _matrix(features: list[Features], prepared: list[Any]) -> Matrix:
    blocks = [part.transform(own) for part, own in zip(features, prepared, strict=True)]
    if len(blocks) == 1:
        return blocks[0]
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
