"""The one small model that both calibrates a branch and joins several."""

from dataclasses import dataclass

import numpy as np

from nadakata.core.target import log_softmax

# Penalties are in log-likelihood, so they fade as rows are added. This one is firm because a bias learnt
# from a few speakers is mostly their own habit.
_BIAS_PENALTY = 5.0


@dataclass(frozen=True, eq=False)
class Blend:
    """A weight of at least zero for each branch, and a bias for each output.

    For classes its result is *evidence*: add the log of the classes' shares, and the softmax is a
    calibrated probability. For a number it is the prediction.
    """

    weights: np.ndarray
    bias: np.ndarray

    def apply(self, scores: np.ndarray) -> np.ndarray:
        """From (branches, rows, outputs) to (rows, outputs)."""
        # Not a BLAS product, which makes 0 of a zero weight times NaN.
        return np.einsum("b,bro->ro", self.weights, scores) + self.bias


def fit_blend(
    scores: np.ndarray, targets: np.ndarray, shares: np.ndarray | None, *, expected: float, penalty: float
) -> Blend:
    """The likeliest blend of out-of-fold `scores`, its weights drawn towards `expected`.

    `targets` are class indices, or numbers of about unit spread when `shares` is None.
    """
    from scipy.optimize import minimize

    branches, rows, outputs = scores.shape
    # One imagined row, shared among the classes, keeps the weights finite when no row is wrong.
    wanted = targets[:, None] if shares is None else (np.eye(outputs)[targets] * rows + shares) / (rows + 1)
    centre = np.r_[np.full(branches, expected), np.zeros(outputs)]
    penalties = np.r_[np.full(branches, penalty), np.full(outputs, _BIAS_PENALTY)]

    def loss(values: np.ndarray) -> tuple[float, np.ndarray]:
        result = Blend(values[:branches], values[branches:]).apply(scores)
        if shares is None:
            errors = result - wanted
            misfit = (errors**2).sum() / 2
        else:
            logs = log_softmax(result + np.log(shares))
            errors, misfit = np.exp(logs) - wanted, -(wanted * logs).sum()
        pull = penalties * (values - centre)
        slope = np.r_[np.tensordot(scores, errors, axes=2), errors.sum(axis=0)] + pull
        return misfit + pull @ (values - centre) / 2, slope

    bounds = [(0, None)] * branches + [(None, None)] * outputs
    best = minimize(loss, centre, jac=True, method="L-BFGS-B", bounds=bounds).x
    return Blend(best[:branches], best[branches:])
