"""Splits in which a model learns from the past and is tested on what came next, on other speakers."""

import numpy as np
from numpy.typing import NDArray

from nadakata.core.errors import UsageError
from nadakata.evaluation.splits import assign_folds

# Of the earlier rows, which a period's speakers may take with them before the period is tested in parts.
_MOST_LOST = 1 / 3


def forward_splits(
    times: NDArray[np.intp], groups: NDArray[np.intp], folds: int, seed: int
) -> list[tuple[NDArray[np.bool_], NDArray[np.bool_]]]:
    """Training and test masks for `folds` periods after the first. A time of -1 leaves its row out.

    Equal times stay in one period. Where the same people speak throughout, as a call centre's agents do,
    leaving out a period's speakers would leave no past. Then a few of them are tested at a time.
    """
    timed = times >= 0
    ordered = np.sort(times[timed])
    if not timed.any() or ordered[0] == ordered[-1]:
        raise UsageError(
            "Time-ordered validation needs rows from different times. Fill in the time column, or remove it "
            "to use the rows' order."
        )
    later = ordered[ordered > ordered[0]]
    starts = np.unique(np.maximum(ordered[len(ordered) * np.arange(1, folds + 1) // (folds + 1)], later[0]))
    periods = starts.searchsorted(times, side="right")
    splits = []
    for period in range(1, len(starts) + 1):
        past, rows = timed & (periods < period), np.flatnonzero(periods == period)
        parts = np.zeros(len(rows), dtype=np.intp)
        if np.isin(groups[past], groups[rows]).mean() > _MOST_LOST:
            parts = assign_folds(parts, groups[rows], folds=folds, seed=seed, stratify=False)
        for part in np.unique(parts):
            tested = np.isin(np.arange(len(times)), rows[parts == part])
            splits.append((past & ~np.isin(groups, groups[tested]), tested))
    return splits
