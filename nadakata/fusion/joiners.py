"""The ways to weigh calibrated branches against each other."""

import numpy as np

from nadakata.fusion.blend import Blend, fit_blend
from nadakata.fusion.late import Joiner, Subset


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
