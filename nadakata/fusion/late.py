"""Late fusion: a calibrated blend for each set of branches that a row may have.

Scores have the shape (branches, rows, outputs), and are NaN where a row lacks a branch.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from nadakata.core.target import Loss, LossOf, Target
from nadakata.fusion.blend import Blend, fit_blend
from nadakata.fusion.grid import GridCorrection, Timeline

Subset = tuple[int, ...]
# Takes the calibrated scores of a subset's branches, then the loss over those rows and the subset.
Joiner = Callable[[np.ndarray, Loss, Subset], Blend]


@dataclass(frozen=True, eq=False)
class Fusion:
    """A model's fitted fusion: the late fusion of its branches, and any correction by a grid network.

    `priors` are those of the training clips. Numbers are fused in deviations from their mean.
    """

    target: Target
    late: "LateFusion"
    priors: np.ndarray
    grid: GridCorrection | None = None

    def stacked(self, raw: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The logits of the branches' sum and then of each alone, and each raw score's weight in the sum."""
        raw = self.target.standardise(raw, self.priors)
        fused, weights = self.late.fuse(raw)
        return np.concatenate([fused[None], self.late.alone(raw)]), weights / self.target.unit(self.priors)

    def corrected(self, stacked: np.ndarray, timelines: Sequence[Timeline | None]) -> np.ndarray:
        """The `stacked` logits, with the grid network's correction to the first if there is one."""
        return (
            np.concatenate([self.grid.fuse(timelines, stacked)[None], stacked[1:]]) if self.grid else stacked
        )


@dataclass(frozen=True, eq=False)
class LateFusion:
    """A blend for each set of branches. `blends[(i,)]` is the calibration of branch i."""

    blends: Mapping[Subset, Blend]

    def alone(self, scores: np.ndarray) -> np.ndarray:
        """The logits of each branch, calibrated by itself."""
        return np.stack([self.blends[(i,)].apply(scores[i : i + 1]) for i in range(len(scores))])

    def fuse(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The fused scores, NaN for a row without any branch, and each branch's weight in each row."""
        fused, weights = np.full(scores.shape[1:], np.nan), np.zeros(scores.shape[:2])
        for subset, rows in subsets_in(scores):
            blend, cells = self.blends.get(subset) or self._mean(subset), np.ix_(np.array(subset), rows)
            fused[rows], weights[cells] = blend.apply(scores[cells]), blend.weights[:, None]
        return fused, weights

    def _mean(self, subset: Subset) -> Blend:
        """The mean of the calibrated branches, for a set that no blend was fitted to."""
        alone = [self.blends[(i,)] for i in subset]
        weights = np.concatenate([one.weights for one in alone]) / len(subset)
        return Blend(weights, np.mean([one.bias for one in alone], axis=0))


def subsets_in(scores: np.ndarray) -> Iterator[tuple[Subset, np.ndarray]]:
    """Each set of branches that some rows have, with those rows."""
    present = ~np.isnan(scores[:, :, 0].T)
    if (present == present[:1]).all():  # As is usual, and sorting would take longer than fusing one row.
        patterns, numbers = present[:1], np.zeros(len(present), int)
    else:
        patterns, numbers = np.unique(present, axis=0, return_inverse=True)
    for number, pattern in enumerate(patterns):
        if pattern.any():
            yield tuple(np.flatnonzero(pattern).tolist()), np.flatnonzero(numbers == number)


def fit_fusion(
    scores: np.ndarray,
    targets: np.ndarray,
    loss_of: LossOf,
    join: Joiner,
    subsets: Iterable[Subset],
) -> LateFusion:
    """The late fusion fitted to out-of-fold `scores`. A subset learns from all the rows with its branches."""

    def rows_with(subset: Subset) -> tuple[np.ndarray, Loss]:
        own = scores[list(subset)]
        rows = ~np.isnan(own[:, :, 0]).any(axis=0)
        return own[:, rows], loss_of(targets[rows])

    blends: dict[Subset, Blend] = {
        (i,): fit_blend(*rows_with((i,)), expected=1.0, penalty=0.02) for i in range(len(scores))
    }
    for subset in set(subsets) - set(blends):
        own, loss = rows_with(subset)
        scales = np.concatenate([blends[(i,)].weights for i in subset])
        joined = join(own * scales[:, None, None], loss, subset)
        blends[subset] = Blend(joined.weights * scales, joined.bias)
    return LateFusion(blends)


def stack(scores: np.ndarray, loss: Loss, subset: Subset) -> Blend:
    """Stacking: a learnt weight for each branch. With few rows it stays near the plain mean."""
    return fit_blend(scores, loss, expected=1 / len(subset), penalty=1.0)


def weighted_mean(weights: np.ndarray) -> Joiner:
    """A joiner that keeps the branches in the proportions of `weights`, and calibrates their mean."""

    def join(scores: np.ndarray, loss: Loss, subset: Subset) -> Blend:
        own = weights[list(subset)] / weights[list(subset)].sum()
        mean = np.tensordot(own, scores, axes=1)[None]
        calibration = fit_blend(mean, loss, expected=1.0, penalty=1.0)
        return Blend(own * calibration.weights, calibration.bias)

    return join
