"""Choosing the columns to keep, for a recipe's `keep` and for the curve of score against features kept."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from nadakata.evaluation.dealing import deal_groups
from nadakata.heads.scorers import Matrix
from nadakata.ranking.forests import grow_forest
from nadakata.ranking.labels import Labels
from nadakata.ranking.matrices import moments, side_by_side
from nadakata.ranking.permutation import HeldOut, added_losses, draw_donors
from nadakata.ranking.screening import room_for, strongest_first

_FOLDS, _TREES = 3, 30
_ROWS_PERMUTED, _MOST_REPEATS = 2000, 5


def top_columns(
    X: Matrix, y: ArrayLike, groups: ArrayLike, k: int, *, classify: bool, seed: int
) -> NDArray[np.intp]:
    """The sorted indices of the `k` best columns of `X` (dense or CSR, without NaN), or of all if fewer.

    Pass training rows alone. `groups` are their speakers.
    """
    if k >= X.shape[1]:
        return np.arange(X.shape[1])
    if classify:
        names, targets = np.unique(y, return_inverse=True)
        labels = Labels(targets, len(names))
    else:
        labels = Labels(np.asarray(y, dtype=float), None)
    return np.sort(best_first(X, labels, np.asarray(groups), seed=seed, needed=k)[:k])


def best_first(X: Matrix, labels: Labels, groups: NDArray, *, seed: int, needed: int = 0) -> NDArray[np.intp]:
    """The columns that a forest misses on held-out speakers, and then the rest by their own strength.

    Where the first `needed` would hold all the forest's columns in any order, no forest is grown.
    """
    order = strongest_first(X, moments(X)[1], labels)
    given = order[: room_for(len(labels))]
    if needed < len(given):
        missed = _importance(side_by_side([X[:, given]]), labels, groups, np.random.default_rng(seed))
        order[: len(given)] = given[np.argsort(-missed.clip(0), kind="stable")]
    return order


def _importance(X: Matrix, labels: Labels, groups: NDArray, random: np.random.Generator) -> NDArray:
    names, members = np.unique(groups, return_inverse=True)
    if len(names) == 1:
        members = np.arange(len(groups))
    strata = np.unique(labels.targets, return_inverse=True)[1] if labels.classes else np.zeros_like(members)
    folds = deal_groups(strata, members, min(_FOLDS, int(members.max()) + 1), random)
    repeats = min(max(_ROWS_PERMUTED // len(labels), 1), _MOST_REPEATS)
    total, everyone = np.zeros(X.shape[1]), np.arange(len(labels))
    for fold in np.unique(folds):
        train, rows = everyone[folds != fold], everyone[folds == fold]
        forest = grow_forest(X[train], labels[train], _TREES, random)
        donors = draw_donors(len(rows), everyone, repeats, random)
        test = HeldOut(rows, labels.truth[rows], labels.weights[rows], donors, np.zeros_like(rows))
        total += added_losses(forest.scorer, X, test, [np.arange(X.shape[1])])[0][0]
    return total
