"""Random forests, grown by scikit-learn and kept as arrays."""

from typing import Any

import numpy as np
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

from nadakata.heads.estimator import ClassifierHead, RegressorHead
from nadakata.heads.scorers import Matrix, TreeScorer


class ForestClassifierHead(ClassifierHead):
    """A random forest for classes. `min_leaf` is the fewest rows in a leaf."""

    def __init__(
        self,
        trees: int = 200,
        *,
        max_depth: int | None = None,
        min_leaf: int = 1,
        balance: bool = True,
        random_state: int | None = 0,
    ) -> None:
        self.trees = trees
        self.max_depth = max_depth
        self.min_leaf = min_leaf
        self.balance = balance
        self.random_state = random_state

    def predict_proba(self, X: Matrix) -> np.ndarray:
        """Each class's probability, averaged over the trees: (rows, classes)."""
        return self._scores(X)

    def _learn(self, X: Matrix, y: np.ndarray, weights: np.ndarray, groups: np.ndarray | None) -> TreeScorer:
        return as_arrays(_unfitted(RandomForestClassifier, self).fit(X, y, weights))


class ForestRegressorHead(RegressorHead):
    """A random forest for a number. `min_leaf` is the fewest rows in a leaf."""

    def __init__(
        self,
        trees: int = 200,
        *,
        max_depth: int | None = None,
        min_leaf: int = 1,
        random_state: int | None = 0,
    ) -> None:
        self.trees = trees
        self.max_depth = max_depth
        self.min_leaf = min_leaf
        self.random_state = random_state

    def _learn(self, X: Matrix, y: np.ndarray, weights: np.ndarray, groups: np.ndarray | None) -> TreeScorer:
        return as_arrays(_unfitted(RandomForestRegressor, self).fit(X, y))


def as_arrays(forest: RandomForestClassifier | RandomForestRegressor) -> TreeScorer:
    """A scorer that predicts exactly as the fitted `forest` does."""
    trees = [estimator.tree_ for estimator in forest.estimators_]
    roots = np.cumsum([0] + [tree.node_count for tree in trees[:-1]])
    children = [np.column_stack([tree.children_left, tree.children_right]) for tree in trees]
    return TreeScorer(
        roots=roots.astype(np.int32),
        feature=np.concatenate([tree.feature for tree in trees]).clip(-1).astype(np.int32),
        threshold=np.concatenate([tree.threshold for tree in trees]),
        children=np.concatenate([c + root for c, root in zip(children, roots, strict=True)]).astype(np.int32),
        value=np.concatenate([tree.value[:, 0] for tree in trees]),
    )


def _unfitted(kind: type, head: ForestClassifierHead | ForestRegressorHead) -> Any:
    return kind(
        head.trees,
        max_depth=head.max_depth,
        min_samples_leaf=head.min_leaf,
        max_features="sqrt",
        random_state=head.random_state,
    )
