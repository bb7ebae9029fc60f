"""Feature selection: a univariate screening of wide sets, then permutation importance on other speakers."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from nadakata.evaluation.splits import stratified_group_kfold
from nadakata.heads.scorers import Matrix
from nadakata.heads.selection.forests import Labels, grow_forest
from nadakata.heads.selection.matrices import hstack_columns, moments
from nadakata.heads.selection.permutation import HeldOut, added_losses, draw_donors

_FOLDS, _TREES = 3, 30
_ROWS_PERMUTED, _MOST_REPEATS = 2000, 5
FEWEST_COLUMNS, MOST_COLUMNS = 500, 2000
KEPT_OF_EVERY_SET = 100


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
    given = order[: max_columns(len(labels))]
    if needed < len(given):
        missed = _importance(hstack_columns([X[:, given]]), labels, groups, np.random.default_rng(seed))
        order[: len(given)] = given[np.argsort(-missed.clip(0), kind="stable")]
    return order


def _importance(X: Matrix, labels: Labels, groups: NDArray, random: np.random.Generator) -> NDArray:
    names, members = np.unique(groups, return_inverse=True)
    if len(names) == 1:
        members = np.arange(len(groups))
    strata = np.unique(labels.targets, return_inverse=True)[1] if labels.classes else np.zeros_like(members)
    folds = stratified_group_kfold(strata, members, min(_FOLDS, int(members.max()) + 1), random)
    repeats = min(max(_ROWS_PERMUTED // len(labels), 1), _MOST_REPEATS)
    total, everyone = np.zeros(X.shape[1]), np.arange(len(labels))
    for fold in np.unique(folds):
        train, rows = everyone[folds != fold], everyone[folds == fold]
        forest = grow_forest(X[train], labels[train], _TREES, random)
        donors = draw_donors(len(rows), everyone, repeats, random)
        test = HeldOut(rows, labels.truth[rows], labels.weights[rows], donors, np.zeros_like(rows))
        total += added_losses(forest.scorer, X, test, [np.arange(X.shape[1])])[0][0]
    return total


def max_columns(rows: int) -> int:
    """How many columns a forest is given."""
    return min(max(rows, FEWEST_COLUMNS), MOST_COLUMNS)


def label_correlations(X: Matrix, scale: NDArray, labels: Labels) -> NDArray[np.float64]:
    """Pearson's r of each column with each class, or with the number. `scale` is from `moments(X)`."""
    mean, spread = moments(labels.truth)
    return X.T @ ((labels.truth - mean) * spread / len(labels)) * scale[:, None]


def strongest_first(X: Matrix, scale: NDArray, labels: Labels) -> NDArray[np.intp]:
    """The columns by how closely each follows the label by itself. Constant ones come last."""
    strength = (label_correlations(X, scale, labels) ** 2).sum(axis=1)
    return np.argsort(np.where(scale > 0, -strength, 1), kind="stable")


def columns_per_set(widths: Sequence[int], room: int) -> NDArray[np.intp]:
    """How many columns each set keeps: narrow sets all, and wide ones equal parts of what is left."""
    ranks = np.sort(np.concatenate([np.arange(width) for width in widths]))
    most = ranks[room] if room < len(ranks) else len(ranks)
    return np.minimum(widths, max(most, KEPT_OF_EVERY_SET))
