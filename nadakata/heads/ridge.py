"""Ridge regression, on numbers or on classes coded as +1 and -1."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import sparse
from sklearn.linear_model import Ridge

from nadakata.heads.estimator import ClassifierHead, RegressorHead
from nadakata.heads.ridge_solvers import DualRidge, solve_ridge
from nadakata.heads.scorers import LinearScorer, Matrix

# The dual form costs the cube of the rows. The best alpha hardly depends on their number.
_DUAL_ROWS = 1500

Reuse = Callable[[Callable[[], DualRidge]], DualRidge]


class _Reusing:
    """Lets fits of the same rows share one decomposition."""

    # Set by a caller that fits the same rows with many alphas. It gives their decomposition, or makes it.
    reuse: Reuse | None = None


class RidgeClassifierHead(_Reusing, ClassifierHead):
    """Ridge regression on classes coded as +1 and -1.

    Without `alpha`, it is chosen inside the training rows with their groups kept apart.
    """

    def __init__(self, alpha: float | None = None, *, balance: bool = True) -> None:
        self.alpha = alpha
        self.balance = balance

    def _learn(
        self, X: Matrix, y: np.ndarray, weights: np.ndarray, groups: np.ndarray | None
    ) -> LinearScorer:
        signs = 2 * np.eye(len(self.classes_))[y] - 1
        # Of two classes, the first's score is the second's negated.
        two = len(self.classes_) == 2
        scorer, self.alpha_ = _fit(X, signs[:, 1:] if two else signs, weights, groups, self.alpha, self.reuse)
        return scorer.for_two_classes(1.0) if two else scorer


class RidgeRegressorHead(_Reusing, RegressorHead):
    """Ridge regression on a number.

    Without `alpha`, it is chosen inside the training rows with their groups kept apart.
    """

    def __init__(self, alpha: float | None = None) -> None:
        self.alpha = alpha

    def _learn(
        self, X: Matrix, y: np.ndarray, weights: np.ndarray, groups: np.ndarray | None
    ) -> LinearScorer:
        scorer, self.alpha_ = _fit(X, y[:, None], weights, groups, self.alpha, self.reuse)
        return scorer


def _fit(
    X: Matrix,
    targets: np.ndarray,
    weights: np.ndarray,
    groups: np.ndarray | None,
    alpha: float | None,
    reuse: Reuse | None,
) -> tuple[LinearScorer, float]:
    """The fitted scorer and its alpha, by the solver that suits the size of `X`."""
    rows = X.shape[0]
    groups = np.arange(rows) if groups is None else np.asarray(groups)
    if rows <= _DUAL_ROWS:
        decompose = partial(DualRidge, X, targets, weights)
        dual = reuse(decompose) if reuse else decompose()
        alpha = alpha or dual.choose_alpha(groups)
        return dual.solve(X, alpha), alpha
    if alpha is None:
        some = np.sort(np.random.default_rng(0).choice(rows, _DUAL_ROWS, replace=False))
        alpha = DualRidge(X[some], targets[some], weights[some], np.float32).choose_alpha(groups[some])
    if not sparse.issparse(X):
        return solve_ridge(X, targets, weights, alpha), alpha
    ridge = Ridge(alpha, solver="sparse_cg").fit(X, targets, weights)
    return LinearScorer(np.atleast_2d(ridge.coef_).T, np.atleast_1d(ridge.intercept_)), alpha
