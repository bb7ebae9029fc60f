"""Grows every forest that a ranking needs, a fold at a time and on all cores."""

import warnings
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from nadakata.core.progress import track
from nadakata.heads.selection.columns import label_correlations, max_columns
from nadakata.heads.selection.forests import Labels, shuffle_by_speaker
from nadakata.heads.selection.matrices import moments
from nadakata.heads.selection.permutation import HeldOut, draw_donors
from nadakata.ranking import folds
from nadakata.ranking.folds import ColumnLayout, Fold
from nadakata.workers.pool import ordered_map

Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]
_Job = tuple[Hashable, Callable[[], Any]]

# More speakers are bundled at random, which bounds the tables that intervals come from.
_MOST_BINS = 200
# Among fewer held-out speakers, permuting would hardly change a trait of speakers, such as their pitch.
ENOUGH_DONORS = 10
_SMALL_CORPUS = 2000
# Threads share the interpreter between trees, and each holds a forest's columns.
_MOST_THREADS = 16


@dataclass(frozen=True)
class Effort:
    """The trees of the ranked forests, of those that are compared, and of those on shuffled labels.

    Fewer trees and repeats make chance importances larger, so the line errs on the high side.
    """

    trees: int
    compared_trees: int
    shuffled_trees: int
    repeats: int
    shuffled_repeats: int
    shuffles: int

    @classmethod
    def of(cls, rows: int, trees: int | None, shuffles: int) -> Self:
        """The effort for a corpus of `rows` rows. `trees` and `shuffles` are the user's."""
        small = rows <= _SMALL_CORPUS
        trees = trees or (300 if small else 100)
        compared, chance = (max(trees // part, min(trees, 10)) for part in (3, 10 if small else 5))
        return cls(trees, compared, chance, 10 if small else 2, 3 if small else 1, shuffles)


@dataclass(frozen=True, eq=False)
class StudyResults:
    """What a study's forests found.

    All but `correlations`, which is (columns, outputs), are about the tested rows, fold after fold.
    """

    losses: list[folds.Losses]
    correlations: NDArray
    shuffled: list[tuple[Labels, list[folds.Losses]]]
    predictions: dict[Hashable, NDArray]
    curve: dict[int, NDArray]


class PermutationStudy:
    """All the forests of a ranking. `splits` are each fold's training and test rows."""

    def __init__(
        self,
        layout: ColumnLayout,
        labels: Labels,
        speakers: Indices,
        splits: Sequence[tuple[Indices, Indices]],
        effort: Effort,
        seed: int,
    ) -> None:
        self.layout, self.labels, self.speakers = layout, labels, speakers
        self.effort, self.seed = effort, seed
        self._splits = splits
        self.tested = np.concatenate([test for _, test in splits])
        random = np.random.default_rng(seed)
        names, members = np.unique(speakers[self.tested], return_inverse=True)
        self.bins = (random.permutation(len(names)) % _MOST_BINS)[members]
        self._shuffled = [shuffle_by_speaker(labels, speakers, random) for _ in range(effort.shuffles)]
        self.room = min(layout.features, max_columns(min(len(train) for train, _ in splits)))
        sizes = (1, 2, 4, 8, 16, 32) if self.room <= 64 else (1, 3, 10, 30, 100, 300)
        self._sizes = [size for size in sizes if size < self.room]

    def run(self, subsets: Mapping[Hashable, Mask], *, cores: int, progress: bool) -> StudyResults:
        """Grow every forest. The test rows are also predicted from each mask of features in `subsets`."""
        distinct = {mask.tobytes(): mask for mask in subsets.values()}
        found: defaultdict[Hashable, list[Any]] = defaultdict(list)
        total, cores = (
            len(self._splits) * (2 + len(distinct) + len(self._shuffled)),
            min(cores, _MOST_THREADS),
        )
        # scikit-learn swaps the warning filters for a moment, and threads may leave them swapped.
        with warnings.catch_warnings(), threadpool_limits(1), ThreadPoolExecutor(cores) as threads:
            # Far enough ahead that the short tasks fill the other cores while a long one runs.
            ahead = total // len(self._splits) + cores
            done = ordered_map(threads, lambda task: (task[0], task[1]()), self._tasks(distinct), ahead=ahead)
            for key, result in track(done, "Growing forests", total=total, show=progress):
                found[key].append(result)
        correlations = np.zeros((len(self.layout.feature_of), self.labels.classes or 1))
        for _, columns, values in found["ranked"]:
            correlations[columns] = values
        return StudyResults(
            [losses for losses, _, _ in found["ranked"]],
            correlations,
            [(labels[self.tested], found[turn]) for turn, labels in enumerate(self._shuffled)],
            {name: np.concatenate(found[mask.tobytes()]) for name, mask in subsets.items()},
            dict(zip(self._sizes, map(np.concatenate, zip(*found["curve"], strict=True)), strict=True)),
        )

    def _tasks(self, subsets: Mapping[bytes, Mask]) -> Iterator[_Job]:
        """The work, fold by fold. Each task has its own random numbers, so the cores change no result."""
        ends = np.cumsum([len(test) for _, test in self._splits])
        for number, (train, test) in enumerate(self._splits):
            fold, indices = Fold(self.layout, train, test), np.arange(ends[number] - len(test), ends[number])
            ranked, compared, *chance = np.random.SeedSequence([self.seed, number]).spawn(
                2 + len(self._shuffled)
            )
            yield "ranked", partial(self._rank, fold, indices, np.random.default_rng(ranked))
            yield "curve", partial(self._curve, fold)
            for key, mask in subsets.items():
                yield key, partial(self._predict, fold, mask, np.random.default_rng(compared))
            for turn, (labels, seed) in enumerate(zip(self._shuffled, chance, strict=True)):
                yield turn, partial(self._by_chance, fold, indices, labels, np.random.default_rng(seed))

    def _rank(
        self, fold: Fold, indices: Indices, random: np.random.Generator
    ) -> tuple[folds.Losses, Indices, NDArray]:
        design = fold.design(self.labels)
        test = self._held_out(indices, self.labels, self.effort.repeats, self.bins[indices], random)
        losses = folds.permute(fold, design, self.labels, test, self.effort.trees, random)
        correlations = label_correlations(design.matrix, moments(design.matrix)[1], self.labels)
        return losses, design.columns, correlations

    def _by_chance(
        self, fold: Fold, indices: Indices, labels: Labels, random: np.random.Generator
    ) -> folds.Losses:
        test = self._held_out(indices, labels, self.effort.shuffled_repeats, np.zeros_like(indices), random)
        return folds.permute(fold, fold.design(labels), labels, test, self.effort.shuffled_trees, random)

    def _predict(self, fold: Fold, allowed: Mask, random: np.random.Generator) -> NDArray:
        X = fold.design(self.labels, allowed).matrix
        return folds.predict(fold, X, self.labels, self.effort.compared_trees, random)

    def _curve(self, fold: Fold) -> list[NDArray]:
        design, trees = fold.design(self.labels), self.effort.compared_trees
        return folds.predict_from_best(
            fold, design, self.labels, self.speakers, self._sizes, trees, self.seed
        )

    def _held_out(
        self, indices: Indices, labels: Labels, repeats: int, bins: Indices, random: np.random.Generator
    ) -> HeldOut:
        """A fold's test rows with their donors. `indices` are theirs among all the tested rows."""
        rows, tested = self.tested[indices], labels[self.tested]
        pool = rows if len(np.unique(self.speakers[rows])) >= ENOUGH_DONORS else np.arange(len(labels))
        donors = draw_donors(len(rows), pool, repeats, random)
        return HeldOut(rows, tested.truth[indices], tested.weights[indices], donors, bins)
