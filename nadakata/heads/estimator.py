"""The scikit-learn base classes of the plain heads. A head adds only how its `Scorer` is learnt."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from nadakata.heads.scorers import Matrix, Scorer

_INPUT: dict[str, Any] = {"accept_sparse": "csr", "dtype": [np.float64, np.float32]}


class Head(BaseEstimator):
    """An estimator whose fitted state is a `Scorer`.

    `fit` takes each row's group (its speaker), which a head keeps apart when it chooses a setting.
    """

    scorer_: Scorer

    def _learn(self, X: Matrix, y: np.ndarray, weights: np.ndarray, groups: np.ndarray | None) -> Scorer:
        raise NotImplementedError

    def _scores(self, X: Matrix) -> np.ndarray:
        check_is_fitted(self)
        return self.scorer_.scores(validate_data(self, X, reset=False, **_INPUT))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


class ClassifierHead(ClassifierMixin, Head):
    """A head for classes. With `balance`, every class weighs the same however few its rows."""

    balance: bool

    def fit(self, X: Matrix, y: Any, groups: np.ndarray | None = None) -> Self:
        """Learn the classes `y` from `X`. `groups` holds each row's speaker."""
        X, y = validate_data(self, X, y, **_INPUT)
        check_classification_targets(y)
        self.classes_, y = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError("The training rows hold only one class.")
        self.scorer_ = self._learn(
            X, y, compute_sample_weight("balanced" if self.balance else None, y), groups
        )
        return self

    def decision_function(self, X: Matrix) -> np.ndarray:
        """Each class's score, or with two classes the second's lead over the first."""
        scores = self._scores(X)
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def predict(self, X: Matrix) -> np.ndarray:
        """The class with the highest score in each row."""
        best = self._scores(X).argmax(axis=1)
        return self.classes_[best]


class RegressorHead(RegressorMixin, Head):
    """A head for a number."""

    def fit(self, X: Matrix, y: Any, groups: np.ndarray | None = None) -> Self:
        """Learn the numbers `y` from `X`. `groups` holds each row's speaker."""
        X, y = validate_data(self, X, y, y_numeric=True, **_INPUT)
        self.scorer_ = self._learn(X, y.astype(np.float64), np.ones(len(y)), groups)
        return self

    def predict(self, X: Matrix) -> np.ndarray:
        """The predicted number of each row."""
        return self._scores(X)[:, 0]
