"""From the folds' losses to importances, with their intervals, their ranks and the line that chance draws."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from scipy.stats import rankdata

from nadakata.evaluation.intervals import LEVEL, Bootstrap, ratio
from nadakata.ranking.correlated import agreed_groups, majority_groups
from nadakata.ranking.folds import Losses
from nadakata.ranking.study import PermutationStudy, StudyResults

LINE_PERCENTILE = 95
# With fewer, even the largest of them is passed by chance more than one time in twenty.
FEWEST_SHUFFLES = 19
TOP = 5


@dataclass(frozen=True, eq=False)
class Importances:
    """The importance of each feature and each group, and the `line` that chance reaches.

    `features` is indexed by the features that any fold had, and its `group` by the index of `groups`.
    """

    features: pd.DataFrame
    groups: pd.DataFrame
    line: float


@dataclass(frozen=True, eq=False)
class _PooledLosses:
    """The folds' `Losses` added up, by the groups that most folds agree on."""

    features: NDArray[np.intp]
    groups: NDArray[np.intp]
    alone: NDArray
    together: NDArray
    impurity: NDArray


def importances(study: PermutationStudy, results: StudyResults) -> Importances:
    """Pool the folds' losses into importances.

    An importance is the rise in squared error, as a share of the error of always guessing the average.
    """
    largest = []
    for labels, folds in results.shuffled:
        chance, guessing = _pool(folds), labels.guessing_losses.sum()
        largest.append(max(chance.alone.max(), chance.together.max()) / guessing if guessing > 1e-20 else 0)
    line = max(float(np.sort(largest)[math.ceil(LINE_PERCENTILE * (len(largest) + 1) / 100) - 1]), 0)

    pooled, resampler = _pool(results.losses), _Resampler(study)
    features, groups = resampler.describe(pooled.alone, line), resampler.describe(pooled.together, line)
    features = features.assign(gini=pooled.impurity, group=pooled.groups).set_axis(pooled.features)
    return Importances(features, groups.assign(gini=np.bincount(pooled.groups, pooled.impurity)), line)


def _pool(folds: Sequence[Losses]) -> _PooledLosses:
    """The losses of all folds together.

    A feature that a fold did not have was not missed there, and so counts as 0.
    """
    features = np.unique(np.concatenate([fold.features for fold in folds]))
    indices = [np.searchsorted(features, fold.features) for fold in folds]
    groups = agreed_groups(indices, [fold.groups for fold in folds], len(features))
    bins = max(len(fold.alone) for fold in folds)
    alone, together = np.zeros((bins, len(features))), np.zeros((bins, groups.max() + 1))
    impurity = np.zeros(len(features))
    for fold, own in zip(folds, indices, strict=True):
        alone[: len(fold.alone), own] += fold.alone
        impurity[own] += fold.impurity / len(folds)
        passing = sparse.identity(together.shape[1], format="csr")[majority_groups(fold.groups, groups[own])]
        together[: len(fold.alone)] += fold.together @ passing
    # A group of one is its feature, also in the folds that joined it to others.
    lone = np.bincount(groups)[groups] == 1
    together[:, groups[lone]] = alone[:, lone]
    return _PooledLosses(features, groups, alone, together, impurity)


class _Resampler:
    """Resamples the bins of speakers, the same way for every feature, so that ranks can be compared."""

    def __init__(self, study: PermutationStudy) -> None:
        tested, bins = study.labels[study.tested], np.arange(study.bins.max() + 1)
        bootstrap, every = Bootstrap(bins, study.seed), np.ones(len(bins), dtype=bool)
        self._times_drawn = bootstrap.sums(every, 1.0, bins, len(bins))
        self._guessing = self._times_drawn @ np.bincount(study.bins, tested.guessing_losses)[:, None]
        self._reach = bootstrap.sample_size(every, np.bincount(study.bins, tested.weights)).reach

    def describe(self, losses: NDArray, line: float) -> pd.DataFrame:
        series = np.nan_to_num(ratio(self._times_drawn @ losses, self._guessing), copy=False)
        value, margin = series[0], series[1:].std(axis=0) * self._reach
        table = pd.DataFrame({"importance": value, "low": value - margin, "high": value + margin})
        table["claimed"] = (value > line) & ~(table["low"] <= 0)
        table["rank"] = rankdata(-value, "min")
        if math.isnan(self._reach):
            return table.assign(rank_low=np.nan, rank_high=np.nan, top5_share=np.nan)
        # Widened as the intervals are, since resamples of few speakers differ too little.
        widened = value + (series[1:] - value) * (self._reach / NormalDist().inv_cdf((1 + LEVEL) / 2))
        ranks = np.empty(widened.shape, dtype=np.int32)
        np.put_along_axis(ranks, np.argsort(-widened), np.arange(1, len(value) + 1, dtype=np.int32), axis=1)
        low, high = np.quantile(ranks, [(1 - LEVEL) / 2, (1 + LEVEL) / 2], axis=0, method="nearest")
        return table.assign(
            rank_low=np.minimum(low, table["rank"]),
            rank_high=np.maximum(high, table["rank"]),
            top5_share=(ranks <= TOP).mean(axis=0),
        )
