"""One fold's columns, and what a forest that is grown on them finds. Test rows are only predicted."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from nadakata.heads.scorers import Matrix
from nadakata.heads.selection.columns import best_first, columns_per_set, max_columns, strongest_first
from nadakata.heads.selection.forests import Labels, grow_forest
from nadakata.heads.selection.matrices import hstack_columns, moments
from nadakata.heads.selection.permutation import UNMOVED, HeldOut, added_losses
from nadakata.ranking.correlated import correlated_groups
from nadakata.ranking.sources import FeatureSource

Indices = NDArray[np.intp]


class ColumnLayout:
    """Numbers the columns, and the features, of all sources end to end."""

    def __init__(self, sources: Sequence[FeatureSource]) -> None:
        self.sources = sources
        own = [source.features for source in sources]
        self.first_columns = np.cumsum([0, *map(len, own)])
        self.first_features = np.cumsum([0, *(features[-1] + 1 for features in own)])
        self.feature_of = np.concatenate([a + b for a, b in zip(own, self.first_features, strict=False)])
        self.features = int(self.first_features[-1])


@dataclass(frozen=True, eq=False)
class DesignMatrix:
    """What a forest is given: all rows of some `columns`, and the `features` that those belong to."""

    matrix: Matrix
    columns: NDArray[np.intp]
    features: NDArray[np.intp]


@dataclass(frozen=True, eq=False)
class _SourceColumns:
    """One source's columns in a fold: for all rows, for the training rows, and 1 over their deviation."""

    matrix: Matrix
    trained: Matrix
    scale: NDArray
    columns: NDArray[np.intp]


class Fold:
    """A fold's training and test rows, and the encoded columns that all its forests share."""

    def __init__(self, layout: ColumnLayout, train: NDArray[np.intp], test: NDArray[np.intp]) -> None:
        self.train, self.test, self._layout, self._parts = train, test, layout, []
        for source, first in zip(layout.sources, layout.first_columns, strict=False):
            block = source.encode(train)
            if len(block.columns):
                trained = block.matrix[train]
                self._parts.append(
                    _SourceColumns(block.matrix, trained, moments(trained)[1], block.columns + first)
                )

    def design(self, labels: Labels, allowed: NDArray[np.bool_] | None = None) -> DesignMatrix:
        """The `allowed` features that vary, with wide sets cut down by the training rows' `labels`."""
        feature_of, parts, columns = self._layout.feature_of, [], []
        allowed = np.ones(self._layout.features, dtype=bool) if allowed is None else allowed
        usable = [(part.scale > 0) & allowed[feature_of[part.columns]] for part in self._parts]
        if not any(mask.any() for mask in usable):
            # A forest that is given nothing answers with the average.
            nothing = np.zeros(1, dtype=np.intp)
            return DesignMatrix(np.zeros((len(labels), 1), dtype=np.float32), nothing, nothing)
        rooms = columns_per_set([mask.sum() for mask in usable], max_columns(len(self.train)))
        for part, mask, room in zip(self._parts, usable, rooms, strict=True):
            kept = np.flatnonzero(mask)
            if room < len(kept):
                order = strongest_first(part.trained, part.scale, labels[self.train])
                kept = np.sort(order[mask[order]][:room])
            parts.append(part.matrix[:, kept])
            columns.append(part.columns[kept])
        return DesignMatrix(
            hstack_columns(parts), np.concatenate(columns), feature_of[np.concatenate(columns)]
        )


@dataclass(frozen=True, eq=False)
class Losses:
    """The loss that permuting adds in each bin of test rows: `alone` by feature, `together` by group."""

    features: Indices
    groups: Indices
    alone: NDArray
    together: NDArray
    impurity: NDArray


def permute(
    fold: Fold, design: DesignMatrix, labels: Labels, test: HeldOut, trees: int, random: np.random.Generator
) -> Losses:
    """Grow a forest on the fold's training rows, and permute each feature and each group in `test`."""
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
    """The test rows' scores from a forest of the training rows."""
    return grow_forest(X[fold.train], labels[fold.train], trees, random).scorer.scores(X[fold.test])


def predict_from_best(
    fold: Fold,
    design: DesignMatrix,
    labels: Labels,
    speakers: Indices,
    sizes: list[int],
    trees: int,
    seed: int,
) -> list[NDArray]:
    """The test rows' scores for each of `sizes`, from that many features as the training rows choose them."""
    X, random = design.matrix, np.random.default_rng(seed)
    columns = best_first(X[fold.train], labels[fold.train], speakers[fold.train], seed=seed)
    best = list(dict.fromkeys(design.features[columns].tolist()))
    kept = (np.flatnonzero(np.isin(design.features, best[:size])) for size in sizes)
    return [predict(fold, hstack_columns([X[:, own]]), labels, trees, random) for own in kept]
