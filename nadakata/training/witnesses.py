"""Which stretches of labelled long rows to learn from.

A label can hold all through a recording, as a language does, or be earned in one moment, as abuse is. Then
only that moment, the **witness**, is an example of its class.
"""

from collections.abc import Sequence

import numpy as np

from nadakata.heads.scorers import Matrix
from nadakata.model.target import Target, is_harmless

# Stretches that tell their row's label this well each carry it.
_SPREAD_AUC = 0.8
_PEAK_ALLOWANCE = 0.02


def find_witnesses(
    branches: Sequence[tuple[Matrix, np.ndarray]],
    owners: np.ndarray,
    targets: np.ndarray,
    groups: np.ndarray,
    target: Target,
) -> tuple[tuple[int, ...], np.ndarray]:
    """The classes that count at their peak, and a mask of the stretches to learn from.

    `branches` hold the features of the training stretches that have them, and a mask of those stretches.
    `owners` are the stretches' rows, in order.
    """
    from nadakata.heads.multiple_instance import MultipleInstanceRidge

    starts = np.flatnonzero(np.diff(owners, prepend=-1))
    counts, labels = np.diff(starts, append=len(owners)), targets[starts]
    long = counts > 1
    in_long = np.repeat(long, counts)
    blamers = [
        (MultipleInstanceRidge(X, owners[present], groups[present]), present) for X, present in branches
    ]
    peaks, spread, mean = [], 0.5, 0.5
    for background in _backgrounds(target):
        # Before and after the blame has settled on single stretches.
        first, last = np.zeros((2, len(blamers), len(owners), target.outputs))
        for place, (blamer, present) in enumerate(blamers):
            first[place, present], last[place, present] = blamer.scores(
                targets[present], background, target.outputs
            )
        for above in first:
            spread = max(spread, _auc(above[in_long], targets[in_long], background))
            means = np.add.reduceat(above, starts) / counts[:, None]
            mean = max(mean, _auc(means[long], labels[long], background))
        for above in [*last, last.mean(axis=0), last.max(axis=0)]:
            peak = _auc(np.maximum.reduceat(above, starts)[long], labels[long], background)
            # Short rows are examples as they stand, and choose the branch where long ones cannot.
            peaks.append((peak, _auc(above[~in_long], targets[~in_long], background), background, above))
    peak, _, background, above = max(peaks, key=lambda candidate: candidate[:2])
    if spread >= _SPREAD_AUC or peak < mean - _PEAK_ALLOWANCE:
        return (), np.ones(len(owners), dtype=bool)
    kept, own = targets == background, above[np.arange(len(owners)), targets]
    kept[
        [start + own[start : start + count].argmax() for start, count in zip(starts, counts, strict=True)]
    ] = True
    return tuple(c for c in range(target.outputs) if c != background), kept


def _backgrounds(target: Target) -> list[int]:
    """The classes that may mean that nothing happened."""
    possible = [c for c in range(target.outputs) if c != target.flagged]
    return [c for c in possible if target.classes and is_harmless(target.classes[c])] or possible


def _auc(above: np.ndarray, labels: np.ndarray, background: int) -> float:
    """The mean over classes of how well each is told from the background. 0.5 where that cannot be seen."""
    from sklearn.metrics import roc_auc_score

    others = set(labels.tolist()) - {background} if (labels == background).any() else set()
    pairs = ((c, np.isin(labels, (c, background))) for c in others)
    return float(np.mean([roc_auc_score(labels[own] == c, above[own, c]) for c, own in pairs] or [0.5]))
