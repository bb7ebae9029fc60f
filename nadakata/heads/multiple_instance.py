"""Multiple-instance learning: finding the segments that earned a row its label.

A row is a bag and its segments are the instances. Each labelled bag has one unit of weight, at first shared
evenly. A ridge model that was not trained on the bag's speaker scores its instances, the weight moves to the
highest, and so on in turn. Were the speaker in the training rows, a wrong guess would confirm itself.
"""

import numpy as np
from sklearn.utils.extmath import randomized_svd

from nadakata.heads.scorers import Matrix

_MOST_COMPONENTS = 500
_FOLDS = 10
_ROUNDS = 15
# In an instance's mean squared length, and in deviations of the harmless instances' scores.
_PENALTY, _TEMPERATURE = 0.1, 0.5


class MultipleInstanceRidge:
    """Cross-fitted ridge models that score instances from the labels of their bags.

    `X` has a row an instance. `bags` holds each instance's bag, in order, and `groups` its speaker.
    """

    def __init__(self, X: Matrix, bags: np.ndarray, groups: np.ndarray) -> None:
        left, sizes, _ = randomized_svd(X, min(_MOST_COMPONENTS, *X.shape), n_iter=1, random_state=0)
        Z = (left * sizes).astype(np.float64)
        self._Z = Z = np.c_[Z / (np.sqrt((Z**2).sum(axis=1).mean()) or 1), np.ones(len(Z))]
        self._starts = np.flatnonzero(np.diff(bags, prepend=-1))
        self._bags = np.unique(bags, return_inverse=True)[1]
        speakers = np.unique(groups, return_inverse=True)[1]
        folds = (speakers if speakers.any() else self._bags) % _FOLDS
        self._folds = [folds == fold for fold in np.unique(folds)]
        whole = Z.T @ Z + _PENALTY * np.eye(Z.shape[1])
        self._projections = [
            np.linalg.solve(whole - Z[members].T @ Z[members], Z[members].T).T for members in self._folds
        ]

    def scores(self, targets: np.ndarray, background: int, classes: int) -> tuple[np.ndarray, np.ndarray]:
        """How far each instance stands above the `background` class, in the first round and the last.

        Both have the shape (instances, classes), in deviations of the background instances' scores.
        """
        harmless = targets == background
        labelled = np.eye(classes)[targets] * ~harmless[:, None]
        first = last = self._held_out(labelled * self._shares(np.zeros_like(labelled)), harmless)
        for _ in range(_ROUNDS):
            last = self._held_out(labelled * self._shares(last), harmless)
        return first, last

    def _shares(self, scores: np.ndarray) -> np.ndarray:
        """A softmax within each bag."""
        weights = np.exp((scores - np.maximum.reduceat(scores, self._starts)[self._bags]) / _TEMPERATURE)
        return weights / np.add.reduceat(weights, self._starts)[self._bags]

    def _held_out(self, weights: np.ndarray, harmless: np.ndarray) -> np.ndarray:
        scores, total = np.empty_like(weights), self._Z.T @ weights
        for members, projection in zip(self._folds, self._projections, strict=True):
            scores[members] = projection @ (total - self._Z[members].T @ weights[members])
        reference = scores[harmless] if harmless.any() else scores
        return (scores - reference.mean(axis=0)) / reference.std(axis=0).clip(1e-9)
