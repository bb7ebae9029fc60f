"""Logistic regression."""

import numpy as np
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression

from nadakata.heads.estimator import ClassifierHead
from nadakata.heads.scorers import LinearScorer, Matrix


class LogisticHead(ClassifierHead):
    """Logistic regression. `c` is the inverse strength of the L2 penalty, as scikit-learn's `C`."""

    def __init__(self, c: float = 1.0, *, balance: bool = True) -> None:
        self.c = c
        self.balance = balance

    def predict_proba(self, X: Matrix) -> np.ndarray:
        """Each class's probability: (rows, classes)."""
        return softmax(self._scores(X), axis=1)

    def _learn(
        self, X: Matrix, y: np.ndarray, weights: np.ndarray, groups: np.ndarray | None
    ) -> LinearScorer:
        fitted = LogisticRegression(C=self.c, solver="newton-cg").fit(X, y, weights)
        scorer = LinearScorer(fitted.coef_.T, fitted.intercept_)
        return scorer.for_two_classes(0.5) if len(self.classes_) == 2 else scorer
