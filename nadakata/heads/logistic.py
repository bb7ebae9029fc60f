"""Logistic regression."""

import numpy as np
from scipy import sparse
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression

from nadakata.heads.estimator import ClassifierHead
from nadakata.heads.multinomial import fit_multinomial
from nadakata.heads.scorers import LinearScorer, Matrix

# Where sparse products take nearly all of scikit-learn's time, and are slow.
_MANY_VALUES, _FEW_CLASSES = 1_000_000, (3, 4, 5)


class LogisticHead(ClassifierHead):
    """`c` is the inverse strength of the L2 penalty, as scikit-learn's `C`."""

    def __init__(self, c: float = 1.0, *, balance: bool = True) -> None:
        self.c = c
        self.balance = balance

    def predict_proba(self, X: Matrix) -> np.ndarray:
        return softmax(self._scores(X), axis=1)

    def _learn(
        self, X: Matrix, y: np.ndarray, weights: np.ndarray, groups: np.ndarray | None
    ) -> LinearScorer:
        if sparse.issparse(X) and X.nnz > _MANY_VALUES and len(self.classes_) in _FEW_CLASSES:
            return fit_multinomial(X, y, weights, self.c)
        fitted = LogisticRegression(C=self.c, solver="newton-cg").fit(X, y, weights)
        scorer = LinearScorer(fitted.coef_.T, fitted.intercept_)
        return scorer.for_two_classes(0.5) if len(self.classes_) == 2 else scorer
