"""Ridge in its dual form: one eigendecomposition gives every alpha and every held-out error."""

import numpy as np
from numpy.typing import DTypeLike
from scipy import linalg
from sklearn.utils.extmath import safe_sparse_dot

from nadakata.heads.scorers import LinearScorer, Matrix

# Multiples of a centred row's mean squared length, so the choice is the same in any unit.
_ALPHAS = np.logspace(-2.5, 2, 10)
_PARTS = 5


class DualRidge:
    """Weighted least squares with a free intercept, for `targets` of shape (rows, outputs).

    It does not hold `X`, so it is small enough to keep for another alpha. A `precision` of float32 halves the
    time, and is enough for choosing one.
    """

    def __init__(
        self, X: Matrix, targets: np.ndarray, weights: np.ndarray, precision: DTypeLike = np.float64
    ) -> None:
        self._shares = weights / weights.sum()
        self._roots = np.sqrt(weights)
        self._target_mean = self._shares @ targets
        self._mean = X.T @ self._shares.astype(X.dtype)
        X = self._centred(X)
        kernel = safe_sparse_dot(X, X.T, dense_output=True).astype(precision, copy=False)
        means, roots = kernel @ self._shares.astype(precision), self._roots.astype(precision)
        kernel -= means - float(means @ self._shares)
        kernel -= means[:, None]
        kernel *= np.outer(roots, roots)
        total = max(float(np.trace(kernel, dtype=np.float64)), 1e-12)
        self._unit = total / len(kernel)
        # The intercept is the direction of `roots`. Made the largest, it is the last and can be cut off.
        kernel += np.outer(2 * total / float(weights.sum()) * roots, roots)
        values, vectors = linalg.eigh(kernel.T, driver="evd", overwrite_a=True)
        self._values, self._vectors = values[:-1].clip(0), vectors[:, :-1]
        wanted = self._roots[:, None] * (targets - self._target_mean)
        self._projected = self._vectors.T @ wanted.astype(precision)

    def choose_alpha(self, groups: np.ndarray) -> float:
        """The alpha with the least squared error on groups that were left out."""
        parts = _deal(groups)
        if len(parts) < 2:
            return self._unit
        alphas = _ALPHAS * self._unit
        return float(alphas[self._held_out_errors(alphas, parts).argmin()])

    def solve(self, X: Matrix, alpha: float) -> LinearScorer:
        duals = self._roots[:, None] * (self._vectors @ (self._projected / (self._values + alpha)[:, None]))
        weights = self._centred(X).T @ duals.astype(X.dtype)
        return LinearScorer(weights, self._target_mean - self._mean @ weights)

    def _centred(self, X: Matrix) -> Matrix:
        """Dense rows are centred first to save precision. Centring the kernel serves sparse ones."""
        return X - self._mean if isinstance(X, np.ndarray) else X

    def _held_out_errors(self, alphas: np.ndarray, parts: list[np.ndarray]) -> np.ndarray:
        """With H = (kernel + alpha)⁻¹, a left-out part's residuals are H[part, part]⁻¹ duals[part]."""
        errors = np.zeros(len(alphas))
        for part in parts:
            vectors = self._vectors[part]
            for place, alpha in enumerate(alphas.tolist()):
                roots = np.sqrt(self._values + alpha)
                scaled = vectors / roots
                duals = scaled @ (self._projected / roots[:, None])
                errors[place] += (np.linalg.solve(scaled @ scaled.T, duals) ** 2).sum()
        return errors


def _deal(groups: np.ndarray) -> list[np.ndarray]:
    """The rows of up to `_PARTS` parts that share no group. One group alone is split by rows."""
    names, numbers = np.unique(groups, return_inverse=True)
    if len(names) < 2:
        numbers = np.arange(len(groups))
    part = np.random.default_rng(0).permutation(numbers.max() + 1)[numbers] % _PARTS
    return [np.flatnonzero(part == number) for number in np.unique(part)]
