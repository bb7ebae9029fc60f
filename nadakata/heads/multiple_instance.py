"""Finding which of a row's stretches earned its label (multiple-instance learning).

Each labelled row has one unit of blame, at first shared evenly. A ridge model that never heard the row's
speaker scores its stretches, the blame moves to the highest, and so on in turn. Were the speaker heard, a
wrong guess would confirm itself.
"""

import numpy as np
from sklearn.utils.extmath import randomized_svd

from nadakata.heads.scorers import Matrix

_MOST_COMPONENTS = 500
_PARTS = 10
_ROUNDS = 15
# In a stretch's mean squared length, and in deviations of the harmless stretches' scores.
_PENALTY, _TEMPERATURE = 0.1, 0.5


class MultipleInstanceRidge:
    """`owners` are the stretches' rows, in order, and `groups` their speakers."""

    def __init__(self, X: Matrix, owners: np.ndarray, groups: np.ndarray) -> None:
        left, sizes, _ = randomized_svd(X, min(_MOST_COMPONENTS, *X.shape), n_iter=1, random_state=0)
        Z = (left * sizes).astype(np.float64)
        self._Z = Z = np.c_[Z / (np.sqrt((Z**2).sum(axis=1).mean()) or 1), np.ones(len(Z))]
        self._starts = np.flatnonzero(np.diff(owners, prepend=-1))
        self._rows = np.unique(owners, return_inverse=True)[1]
        speakers = np.unique(groups, return_inverse=True)[1]
        parts = (speakers if speakers.any() else self._rows) % _PARTS
        self._parts = [parts == part for part in np.unique(parts)]
        whole = Z.T @ Z + _PENALTY * np.eye(Z.shape[1])
        self._readers = [np.linalg.solve(whole - Z[own].T @ Z[own], Z[own].T).T for own in self._parts]

    def scores(self, targets: np.ndarray, background: int, classes: int) -> tuple[np.ndarray, np.ndarray]:
        """How far each stretch stands above the `background` class, in the first round and in the last."""
        harmless = targets == background
        labelled = np.eye(classes)[targets] * ~harmless[:, None]
        first = last = self._held_out(labelled * self._shares(np.zeros_like(labelled)), harmless)
        for _ in range(_ROUNDS):
            last = self._held_out(labelled * self._shares(last), harmless)
        return first, last

    def _shares(self, scores: np.ndarray) -> np.ndarray:
        """A softmax within each row."""
        weights = np.exp((scores - np.maximum.reduceat(scores, self._starts)[self._rows]) / _TEMPERATURE)
        return weights / np.add.reduceat(weights, self._starts)[self._rows]

    def _held_out(self, blame: np.ndarray, harmless: np.ndarray) -> np.ndarray:
        scores, total = np.empty_like(blame), self._Z.T @ blame
        for own, reader in zip(self._parts, self._readers, strict=True):
            scores[own] = reader @ (total - self._Z[own].T @ blame[own])
        usual = scores[harmless] if harmless.any() else scores
        return (scores - usual.mean(axis=0)) / usual.std(axis=0).clip(1e-9)
