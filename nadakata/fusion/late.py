"""Late fusion: a calibrated blend for each set of branches that a row may have.

Scores have the shape (branches, rows, outputs), and are NaN where a row lacks a branch.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from nadakata.core.target import Target
from nadakata.fusion.blend import Blend, fit_blend
from nadakata.fusion.grid import GridCorrection, Timeline

Subset = tuple[int, ...]
# Takes the calibrated scores of a subset's branches, then the targets, the shares and the subset.
Joiner = Callable[[np.ndarray, np.ndarray, np.ndarray | None, Subset], Blend]


@dataclass(frozen=True, eq=False)
class LateFusion:
    """`blends[(i,)]` is the calibration of branch i."""

    blends: Mapping[Subset, Blend]

    def alone(self, scores: np.ndarray) -> np.ndarray:
        """Each branch calibrated by itself."""
        return np.stack([self.blends[(i,)].apply(scores[i : i + 1]) for i in range(len(scores))])

    def fuse(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The fused scores, NaN for a row without any branch, and each branch's weight in each row."""
        fused, weights = np.full(scores.shape[1:], np.nan), np.zeros(scores.shape[:2])
        for subset, rows in subsets_in(scores):
            blend, cells = self.blends.get(subset) or self._mean(subset), np.ix_(np.array(subset), rows)
            fused[rows], weights[cells] = blend.apply(scores[cells]), blend.weights[:, None]
        return fused, weights

    def _mean(self, subset: Subset) -> Blend:
        """Of the calibrated branches, for a set that no blend was fitted to."""
        alone = [self.blends[(i,)] for i in subset]
        weights = np.concatenate([one.weights for one in alone]) / len(subset)
        return Blend(weights, np.mean([one.bias for one in alone], axis=0))


def subsets_in(scores: np.ndarray) -> Iterator[tuple[Subset, np.ndarray]]:
    """Each set of branches that some rows have, with those rows."""
    patterns, numbers = np.unique(~np.isnan(scores[:, :, 0].T), axis=0, return_inverse=True)
    for number, pattern in enumerate(patterns):
        if pattern.any():
            yield tuple(np.flatnonzero(pattern).tolist()), np.flatnonzero(numbers == number)


def fit_fusion(
    scores: np.ndarray,
    targets: np.ndarray,
    shares: np.ndarray | None,
    join: Joiner,
    subsets: Iterable[Subset],
) -> LateFusion:
    """Fit on out-of-fold `scores`. Each subset learns from all the rows that have its branches."""

    def rows_with(subset: Subset) -> tuple[np.ndarray, np.ndarray]:
        own = scores[list(subset)]
        rows = ~np.isnan(own[:, :, 0]).any(axis=0)
        return own[:, rows], targets[rows]

    blends: dict[Subset, Blend] = {
        (i,): fit_blend(*rows_with((i,)), shares, expected=1.0, penalty=0.02) for i in range(len(scores))
    }
    for subset in set(subsets) - set(blends):
        own, wanted = rows_with(subset)
        scales = np.concatenate([blends[(i,)].weights for i in subset])
        joined = join(own * scales[:, None, None], wanted, shares, subset)
        blends[subset] = Blend(joined.weights * scales, joined.bias)
    return LateFusion(blends)


@dataclass(frozen=True, eq=False)
class Fusion:
    """`priors` describes the training clips' labels. Numbers are fused in deviations from their mean."""

    target: Target
    late: LateFusion
    priors: np.ndarray
    grid: GridCorrection | None = None

    def stacked(self, raw: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The evidence of the branches' sum and of each alone, and each raw score's weight in the sum."""
        centre, unit = (0.0, 1.0) if self.target.classes else self.priors
        raw = (raw - centre) / unit
        fused, weights = self.late.fuse(raw)
        return np.concatenate([fused[None], self.late.alone(raw)]), weights / unit

    def corrected(self, stacked: np.ndarray, timelines: Sequence[Timeline | None]) -> np.ndarray:
        return (
            np.concatenate([self.grid.fuse(timelines, stacked)[None], stacked[1:]]) if self.grid else stacked
        )


def stack(scores: np.ndarray, targets: np.ndarray, shares: np.ndarray | None, subset: Subset) -> Blend:
    """Learn each branch's weight. With few rows it stays near the plain mean."""
    return fit_blend(scores, targets, shares, expected=1 / len(subset), penalty=1.0)


def weighted_mean(weights: np.ndarray) -> Joiner:
    """Keep the branches in the proportions of `weights`, and calibrate their mean."""

    def join(scores: np.ndarray, targets: np.ndarray, shares: np.ndarray | None, subset: Subset) -> Blend:
        own = weights[list(subset)] / weights[list(subset)].sum()
        mean = np.tensordot(own, scores, axes=1)[None]
        calibration = fit_blend(mean, targets, shares, expected=1.0, penalty=1.0)
        return Blend(own * calibration.weights, calibration.bias)

    return join
