"""Which of the training rows are kept aside to say when training stops."""

import numpy as np

from nadakata.evaluation.dealing import deal_groups

_FEWEST_ROWS = 4


def hold_out(strata: np.ndarray, groups: np.ndarray, share: float, random: np.random.Generator) -> np.ndarray:
    """The rows of whole groups, about `share` of all. Empty if no groups can be spared.

    Every class stays among the other rows, and the rows that are held out show more than one.
    """
    none = np.array([], dtype=np.intp)
    folds = min(round(1 / share), groups.max() + 1) if share else 0
    if folds < 2:
        return none
    fold = deal_groups(strata, groups, folds, random)
    counts = np.zeros((folds, strata.max() + 1), dtype=int)
    np.add.at(counts, (fold, strata), 1)
    sizes, classes = counts.sum(axis=1), np.count_nonzero(counts, axis=1)
    usable = np.flatnonzero(
        (counts < counts.sum(axis=0)).all(axis=1)
        & (classes >= min(2, counts.shape[1]))
        & (sizes >= _FEWEST_ROWS)
        & (sizes <= 0.6 * len(strata))
    )
    if not len(usable):
        return none
    best = min(usable, key=lambda own: (-classes[own], abs(sizes[own] - share * len(strata))))
    return np.flatnonzero(fold == best)
