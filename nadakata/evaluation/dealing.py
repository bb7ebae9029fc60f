"""Deals whole groups into folds so that every class is spread evenly.

scikit-learn's StratifiedGroupKFold is too slow for tens of thousands of groups, and its shuffle only
breaks ties, so a few speakers fall into the same folds whatever the seed.
"""

import numpy as np
from numpy.typing import NDArray


def deal_groups(
    strata: NDArray[np.intp], groups: NDArray[np.intp], folds: int, random: np.random.Generator
) -> NDArray[np.intp]:
    """Each row's fold. `strata` and `groups` count from 0 without gaps."""
    sizes = np.bincount(groups)
    totals = np.bincount(strata)
    held = np.zeros((folds, len(totals)))
    fold_of_group = np.zeros(len(sizes), dtype=np.intp)

    shared = np.flatnonzero(sizes > 1)
    counts = np.zeros((len(shared), len(totals)), dtype=np.int32)
    in_shared = sizes[groups] > 1
    np.add.at(counts, (np.searchsorted(shared, groups[in_shared]), strata[in_shared]), 1)
    # Large groups first, since small ones can even things out; roughly, so that seeds differ.
    order = np.argsort(-sizes[shared] * random.uniform(0.2, 1, len(shared)))
    fold_of_group[shared[order]] = _deal_shared(counts[order], totals, held)

    alone = random.permutation(np.flatnonzero(~in_shared))
    for stratum in range(len(totals)):
        rows = alone[strata[alone] == stratum]
        fold_of_group[groups[rows]] = _top_up(held, stratum, len(rows))
    return fold_of_group[groups]


def _deal_shared(counts: NDArray[np.int32], totals: NDArray[np.intp], held: NDArray[np.float64]) -> list[int]:
    """Puts each group where it least raises the sum of the folds' squared shares of each class."""
    dealt = []
    confined = np.ones(len(totals), dtype=bool)
    spreading = True
    # The small constant breaks ties towards the smallest fold.
    for count, weights in zip(counts, counts / totals**2 + 1e-6 / totals.sum() ** 2, strict=True):
        cost = held @ weights
        if spreading:
            # A class that stayed in one fold would be missing from that fold's training side.
            cost += np.count_nonzero(held[:, confined & (count > 0)], axis=1)
        fold = int(cost.argmin())
        held[fold] += count
        dealt.append(fold)
        if spreading:
            confined = np.count_nonzero(held, axis=0) < 2
            spreading = bool(confined.any())
    return dealt


def _top_up(held: NDArray[np.float64], stratum: int, rows: int) -> NDArray[np.intp]:
    """Folds for single rows of one class: each goes where the class is scarcest, then to the smallest."""
    by_size = np.argsort(held.sum(axis=1), kind="stable")
    levels = held[by_size, stratum, None] + np.arange(rows)
    dealt = by_size[np.argsort(levels, axis=None, kind="stable")[:rows] // max(rows, 1)]
    held[:, stratum] += np.bincount(dealt, minlength=len(held))
    return dealt
