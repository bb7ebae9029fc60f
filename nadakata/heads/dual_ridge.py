"""Ridge in its dual form: one eigendecomposition gives every alpha and every held-out error."""

import numpy as np
from sklearn.utils.extmath import safe_sparse_dot

from nadakata.heads.scorers import LinearScorer, Matrix

# Multiples of a centred row's mean squared length, so the choice is the same in any unit.
_ALPHAS = np.logspace(-2.5, 2, 10)
_PARTS = 5


class DualRidge:
    """Weighted least squares with a free intercept, for `targets` of shape (rows, outputs).

    It does not hold `X`, so it is small enough to keep for another alpha.
    """

    def __init__(self, X: Matrix, targets: np.ndarray, weights: np.ndarray) -> None:
        self._shares = weights / weights.sum()
        self._roots = np.sqrt(weights)
        self._target_mean = self._shares @ targets
        self._mean = X.T @ self._shares.astype(X.dtype)
        X = self._centred(X)
        kernel = safe_sparse_dot(X, X.T, dense_output=True).astype(np.float64)
        means = kernel @ self._shares
        kernel += means @ self._shares - means - means[:, None]
        kernel *= np.outer(self._roots, self._roots)
        total = max(float(np.trace(kernel)), 1e-12)
        self._unit = total / len(kernel)
        # The intercept is the direction of `roots`. Made the largest, it is the last and can be cut off.
        values, vectors = np.linalg.eigh(
            kernel + 2 * total * np.outer(self._roots, self._roots) / weights.sum()
        )
        self._values, self._vectors = values[:-1].clip(0), vectors[:, :-1]
        self._projected = self._vectors.T @ (self._roots[:, None] * (targets - self._target_mean))

    def choose_alpha(self, groups: np.ndarray) -> float:
        """The alpha with the least squared error on groups that were left out."""
        parts = _deal(groups)
        if len(parts) < 2:
            return self._unit
        return float(min(_ALPHAS * self._unit, key=lambda alpha: self._held_out_error(alpha, parts)))

    def solve(self, X: Matrix, alpha: float) -> LinearScorer:
        duals = self._roots[:, None] * self._duals(alpha)
        weights = self._centred(X).T @ duals.astype(X.dtype)
        return LinearScorer(weights, self._target_mean - self._mean @ weights)

    def _centred(self, X: Matrix) -> Matrix:
        """Dense rows are centred first to save precision. Centring the kernel serves sparse ones."""
        return X - self._mean if isinstance(X, np.ndarray) else X

    def _duals(self, alpha: float) -> np.ndarray:
        return self._vectors @ (self._projected / (self._values + alpha)[:, None])

    def _held_out_error(self, alpha: float, parts: list[np.ndarray]) -> float:
        """With H = (kernel + alpha)⁻¹, a left-out part's residuals are H[part, part]⁻¹ duals[part]."""
        duals, scaled = self._duals(alpha), self._vectors / np.sqrt(self._values + alpha)
        blocks = ((scaled[part], duals[part]) for part in parts)
        return sum(float((np.linalg.solve(block @ block.T, own) ** 2).sum()) for block, own in blocks)


def _deal(groups: np.ndarray) -> list[np.ndarray]:
    """The rows of up to `_PARTS` parts that share no group. One group alone is split by rows."""
    names, numbers = np.unique(groups, return_inverse=True)
    if len(names) < 2:
        numbers = np.arange(len(groups))
    part = np.random.default_rng(0).permutation(numbers.max() + 1)[numbers] % _PARTS
    return [np.flatnonzero(part == number) for number in np.unique(part)]
