"""Which stretches of labelled long rows to learn from.

A label can hold all through a recording, as a language does, or be earned in one moment, as abuse is. Then
only that moment, the **witness**, is an example of its class. Scores from fits in which every stretch had its
row's label show which is the case, and where the witnesses are.
"""

import numpy as np

from nadakata.recipes.task import Task, is_harmless

# Stretches that tell their row's label this well each carry it.
_SPREAD_AUC = 0.8
_PEAK_ALLOWANCE = 0.02


def find_witnesses(
    raw: np.ndarray, owners: np.ndarray, targets: np.ndarray, task: Task
) -> tuple[tuple[int, ...], np.ndarray]:
    """The classes that count at their peak, and a mask of the stretches to learn from.

    `raw` holds each branch's out-of-fold scores of the training stretches, and `owners` their rows, in order.
    """
    everything = np.ones(len(owners), dtype=bool)
    if task.classes is None:
        return (), everything
    starts = np.flatnonzero(np.diff(owners, prepend=-1))
    counts, labels = np.diff(starts, append=len(owners)), targets[starts]
    long = counts > 1
    candidates = []
    for background in _backgrounds(task):
        for above in _views(raw - raw[:, :, [background]], targets == background):
            in_long = np.repeat(long, counts)
            spread = _auc(above[in_long], targets[in_long], background)
            mean = _auc((np.add.reduceat(above, starts) / counts[:, None])[long], labels[long], background)
            peak = _auc(np.maximum.reduceat(above, starts)[long], labels[long], background)
            # Short rows are examples as they stand, and choose the branch where long ones cannot.
            short = _auc(above[~in_long], targets[~in_long], background)
            candidates.append((peak, short, mean, spread, background, above))
    peak, _, _, _, background, above = max(candidates, key=lambda candidate: candidate[:2])
    best_mean, best_spread = (max(candidate[i] for candidate in candidates) for i in (2, 3))
    if best_spread >= _SPREAD_AUC or peak < best_mean - _PEAK_ALLOWANCE:
        return (), everything
    kept, own = targets == background, above[np.arange(len(owners)), targets]
    kept[
        [start + own[start : start + count].argmax() for start, count in zip(starts, counts, strict=True)]
    ] = True
    return tuple(c for c in range(task.outputs) if c != background), kept


def _views(margins: np.ndarray, harmless: np.ndarray) -> list[np.ndarray]:
    """Each branch by itself, all together, and whichever stands out: in deviations of the `harmless` ones."""
    known = np.ma.masked_invalid(margins)
    usual = known[:, harmless]
    scaled = ((known - usual.mean(axis=1)[:, None]) / usual.std(axis=1)[:, None]).filled(0)
    return [*scaled, scaled.mean(axis=0), scaled.max(axis=0)]


def _backgrounds(task: Task) -> list[int]:
    """The classes that may mean that nothing happened."""
    possible = [c for c in range(task.outputs) if c != task.flagged]
    return [c for c in possible if task.classes and is_harmless(task.classes[c])] or possible


def _auc(above: np.ndarray, labels: np.ndarray, background: int) -> float:
    """The mean over classes of how well each is told from the background. 0.5 where that cannot be seen."""
    from sklearn.metrics import roc_auc_score

    others = set(labels.tolist()) - {background} if (labels == background).any() else set()
    pairs = ((c, np.isin(labels, (c, background))) for c in others)
    return float(np.mean([roc_auc_score(labels[own] == c, above[own, c]) for c, own in pairs] or [0.5]))
