"""Calibration: the one small linear model that both calibrates a branch and fuses several."""

from dataclasses import dataclass

import numpy as np

from nadakata.core.target import Loss

# Penalties are in log-likelihood, so they fade as rows are added. This one is firm because a bias learnt
# from a few speakers is mostly their own habit.
_BIAS_PENALTY = 5.0


@dataclass(frozen=True, eq=False)
class Blend:
    """A weighted sum of branches: a weight of at least zero for each, and a bias for each output.

    Its result is logits, which the target's link turns into calibrated probabilities or a number.
    """

    weights: np.ndarray
    bias: np.ndarray

    def apply(self, scores: np.ndarray) -> np.ndarray:
        """The logits, of shape (rows, outputs), for `scores` of shape (branches, rows, outputs)."""
        # Not a BLAS product, which makes 0 of a zero weight times NaN.
        return np.einsum("b,bro->ro", self.weights, scores) + self.bias


def fit_blend(scores: np.ndarray, loss: Loss, *, expected: float, penalty: float) -> Blend:
    """The blend of out-of-fold `scores` with the least `loss`, its weights drawn towards `expected`."""
    from scipy.optimize import minimize

    branches, _, outputs = scores.shape
    centre = np.r_[np.full(branches, expected), np.zeros(outputs)]
    penalties = np.r_[np.full(branches, penalty), np.full(outputs, _BIAS_PENALTY)]

    def objective(values: np.ndarray) -> tuple[float, np.ndarray]:
        misfit, errors = loss(Blend(values[:branches], values[branches:]).apply(scores))
        pull = penalties * (values - centre)
        slope = np.r_[np.tensordot(scores, errors, axes=2), errors.sum(axis=0)] + pull
        return misfit + pull @ (values - centre) / 2, slope

    bounds = [(0, None)] * branches + [(None, None)] * outputs
    best = minimize(objective, centre, jac=True, method="L-BFGS-B", bounds=bounds).x
    return Blend(best[:branches], best[branches:])
