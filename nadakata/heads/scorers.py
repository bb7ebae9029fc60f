"""Fitted heads as plain arrays. They are what a model stores, and they need no scikit-learn."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

# A NumPy array or a SciPy CSR matrix, a row a clip.
Matrix = Any

_DENSE_CELLS = 4_000_000


class Scorer(Protocol):
    """A dataclass of arrays, so that `vars(scorer)` saves it and its constructor restores it."""

    def scores(self, X: Matrix) -> np.ndarray:
        """Shape (rows, outputs): a column a class, or one column for a number."""

    def effects(self, X: Matrix, directions: np.ndarray) -> Matrix:
        """Each feature's part of `(scores * directions).sum(1)`, in the shape of `X`.

        A row's parts add up to its distance from a score that is the same for all rows.
        """


@dataclass(frozen=True, eq=False)
class LinearScorer:
    weights: np.ndarray  # (features, outputs)
    bias: np.ndarray

    def scores(self, X: Matrix) -> np.ndarray:
        # In float64, so that a row's score does not depend on the rows beside it.
        return X @ self.weights.astype(np.float64, copy=False) + self.bias

    def effects(self, X: Matrix, directions: np.ndarray) -> Matrix:
        if isinstance(X, np.ndarray):
            return X * (directions @ self.weights.T)
        effects = X.astype(np.float64)
        rows = np.repeat(np.arange(X.shape[0]), np.diff(effects.indptr))
        effects.data *= np.einsum("ij,ij->i", self.weights[effects.indices], directions[rows])
        return effects


@dataclass(frozen=True, eq=False)
class TreeScorer:
    """The nodes of all trees end to end. A leaf has the feature -1; children come after their parent."""

    roots: np.ndarray
    feature: np.ndarray
    threshold: np.ndarray
    children: np.ndarray  # (nodes, 2): at most the threshold, above it
    value: np.ndarray  # (nodes, outputs)

    def __post_init__(self) -> None:
        splits = np.flatnonzero(self.feature >= 0)
        if (self.children[splits] <= splits[:, None]).any():
            raise ValueError("a tree leads back to one of its own nodes")

    def scores(self, X: Matrix) -> np.ndarray:
        size = max(1, _DENSE_CELLS // max(X.shape[1], len(self.roots)))
        blocks = (self._descend(X[at : at + size])[0] for at in range(0, X.shape[0], size))
        return np.concatenate([self.value[leaves].mean(axis=1) for leaves in blocks])

    def effects(self, X: Matrix, directions: np.ndarray) -> Matrix:
        """Every step down a tree changes the score, and is credited to the feature that decided it."""
        from scipy import sparse

        effects = sparse.csr_matrix(X.shape)
        size = max(1, _DENSE_CELLS // max(X.shape[1], len(self.roots)))
        for at in range(0, X.shape[0], size):
            for rows, parents, nodes in self._descend(X[at : at + size])[1]:
                change = ((self.value[nodes] - self.value[parents]) * directions[rows + at]).sum(axis=1)
                effects += sparse.csr_matrix((change, (rows + at, self.feature[parents])), X.shape)
        return effects / len(self.roots)

    def _descend(self, X: Matrix) -> tuple[np.ndarray, list[tuple[np.ndarray, ...]]]:
        """The leaf of each row in each tree, and the steps that led there as (rows, from, to)."""
        # scikit-learn's trees compare float32 values.
        X = (X if isinstance(X, np.ndarray) else X.toarray()).astype(np.float32, copy=False)
        nodes = np.tile(self.roots, len(X))
        moving = np.flatnonzero(self.feature[nodes] >= 0)
        steps: list[tuple[np.ndarray, ...]] = []
        while len(moving):
            rows, parents = moving // len(self.roots), nodes[moving]
            above = X[rows, self.feature[parents]] > self.threshold[parents]
            nodes[moving] = reached = self.children[parents, above.astype(np.intp)]
            steps.append((rows, parents, reached))
            moving = moving[self.feature[reached] >= 0]
        return nodes.reshape(len(X), -1), steps
