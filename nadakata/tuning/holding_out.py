"""Setting speakers aside before a search, for the one test that it cannot flatter."""

from collections.abc import Iterator

import numpy as np

from nadakata.core.errors import UsageError
from nadakata.evaluation.intervals import MIN_GROUPS
from nadakata.evaluation.splits import assign_folds

_DEALS = 5


def hold_out(
    targets: np.ndarray, groups: np.ndarray, testable: np.ndarray, *, stratify: bool, seed: int
) -> np.ndarray:
    """Marks whole groups of `testable` rows: a quarter of them, or a third where a quarter gives no interval.

    The rest can be cross-validated. Of several deals, the best tests the most classes, has groups enough
    for an interval, and is nearest to that share. So the choice goes by counts alone.
    """

    def merit(held: np.ndarray) -> tuple[int, bool, float]:
        return (
            _count(targets[held]) * stratify,
            _count(groups[held]) >= MIN_GROUPS,
            -abs(held.sum() / testable.sum() - 1 / parts),
        )

    def leaves_enough(held: np.ndarray) -> bool:
        return _count(targets[held]) > 1 and can_search(targets, groups, ~held, stratify=stratify)

    def candidates(parts: int) -> Iterator[np.ndarray]:
        for deal in range(_DEALS):
            folds = np.full(len(groups), -1)
            folds[testable] = assign_folds(
                targets[testable], groups[testable], folds=parts, seed=seed + deal, stratify=stratify
            )
            yield from (folds == fold for fold in range(folds.max() + 1))

    # Few speakers of one class may forbid a large share.
    for parts in (4 if _count(groups[testable]) >= 4 * MIN_GROUPS else 3, 10):
        if sound := list(filter(leaves_enough, candidates(parts))):
            return max(sound, key=merit)
    raise UsageError(
        f"Tuning needs at least three speakers{' in each class' * stratify}: two to search with, and one "
        f"that the search never sees. These rows have {_count(groups)} in all. Add speakers, or use train."
    )


def can_search(targets: np.ndarray, groups: np.ndarray, rows: np.ndarray, *, stratify: bool) -> bool:
    """Whether the mask `rows` can be cross-validated with its groups apart."""
    parts = [rows & (targets == one) for one in np.unique(targets)] if stratify else [rows]
    return _count(targets[rows]) > 1 and all(_count(groups[part]) > 1 for part in parts)


def _count(values: np.ndarray) -> int:
    return len(np.unique(values))
