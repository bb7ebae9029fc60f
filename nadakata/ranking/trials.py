"""What one forest finds out on one fold. Test rows are only predicted."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from nadakata.heads.scorers import Matrix
from nadakata.ranking.folds import Design, Fold
from nadakata.ranking.forests import grow_forest
from nadakata.ranking.labels import Labels
from nadakata.ranking.matrices import side_by_side
from nadakata.ranking.permutation import UNMOVED, HeldOut, added_losses
from nadakata.ranking.selection import best_first
from nadakata.ranking.twins import correlated_groups

Indices = NDArray[np.intp]


@dataclass(frozen=True, eq=False)
class Losses:
    """The loss that permuting adds in each bin of test rows: `alone` by feature, `together` by group."""

    features: Indices
    groups: Indices
    alone: NDArray
    together: NDArray
    impurity: NDArray


def permute(
    fold: Fold, design: Design, labels: Labels, test: HeldOut, trees: int, random: np.random.Generator
) -> Losses:
    trained = design.matrix[fold.train]
    forest = grow_forest(trained, labels[fold.train], trees, random)
    features, units = np.unique(design.features, return_inverse=True)
    groups = correlated_groups(trained, units)
    lone = np.bincount(groups)[groups] == 1
    # A group of one is not permuted twice.
    alone, several = added_losses(
        forest.scorer, design.matrix, test, [units, np.where(lone, UNMOVED, groups)[units]]
    )
    together = np.zeros((len(alone), groups.max() + 1))
    together[:, : several.shape[1]] = several
    together[:, groups[lone]] = alone[:, lone]
    return Losses(features, groups, alone, together, np.bincount(units, forest.impurity))


def predict(fold: Fold, X: Matrix, labels: Labels, trees: int, random: np.random.Generator) -> NDArray:
    return grow_forest(X[fold.train], labels[fold.train], trees, random).scorer.scores(X[fold.test])


def predict_from_best(
    fold: Fold, design: Design, labels: Labels, speakers: Indices, sizes: list[int], trees: int, seed: int
) -> list[NDArray]:
    """For each of `sizes`, from that many features as the training rows choose them."""
    X, random = design.matrix, np.random.default_rng(seed)
    columns = best_first(X[fold.train], labels[fold.train], speakers[fold.train], seed=seed)
    best = list(dict.fromkeys(design.features[columns].tolist()))
    kept = (np.flatnonzero(np.isin(design.features, best[:size])) for size in sizes)
    return [predict(fold, side_by_side([X[:, own]]), labels, trees, random) for own in kept]
