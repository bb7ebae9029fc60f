"""Growing many of scikit-learn's trees on one matrix.

Its checks of the input cost four times what a small tree does, and hold the GIL. So its private builder is
called directly, if in the installed version that gives the same trees as the public way.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from nadakata.heads.scorers import Matrix

MIN_LEAF = 2
_ANY_DEPTH = np.iinfo(np.int32).max

# From float32 columns, class indices from 0 or numbers, the number of classes, and each tree's row weights.
Grower = Callable[[Matrix, NDArray, int | None, Iterable[NDArray], np.random.RandomState], Iterator[Any]]


@cache
def grower() -> Grower:
    try:
        return _built if all(map(np.array_equal, _sample(_built), _sample(_fitted))) else _fitted
    except (ImportError, AttributeError, TypeError, ValueError):
        return _fitted


def _fitted(
    X: Matrix, y: NDArray, classes: int | None, bags: Iterable[NDArray], state: np.random.RandomState
) -> Iterator[Any]:
    kind = DecisionTreeClassifier if classes else DecisionTreeRegressor
    for bag in bags:
        tree = kind(max_features="sqrt", min_samples_leaf=MIN_LEAF, random_state=state)
        yield tree.fit(X, y, bag, check_input=False).tree_


def _built(
    X: Matrix, y: NDArray, classes: int | None, bags: Iterable[NDArray], state: np.random.RandomState
) -> Iterator[Any]:
    from sklearn.tree._criterion import MSE, Gini
    from sklearn.tree._splitter import BestSparseSplitter, BestSplitter
    from sklearn.tree._tree import DepthFirstTreeBuilder, Tree

    (rows, columns), widths = X.shape, np.array([classes or 1], dtype=np.intp)
    kind = BestSplitter if isinstance(X, np.ndarray) else BestSparseSplitter
    y = np.ascontiguousarray(y[:, None], dtype=np.float64)
    for bag in bags:
        criterion = Gini(1, widths) if classes else MSE(1, rows)
        splitter = kind(criterion, max(1, int(np.sqrt(columns))), MIN_LEAF, 0.0, state, None)
        builder = DepthFirstTreeBuilder(splitter, 2 * MIN_LEAF, MIN_LEAF, 0.0, _ANY_DEPTH, 0.0)
        builder.build(tree := Tree(columns, widths, 1), X, y, bag.astype(np.float64), None)
        yield tree


def _sample(grow: Grower) -> Iterator[NDArray]:
    """A tree of each kind, as numbers."""
    random = np.random.RandomState(0)
    X, y, bag = random.rand(40, 9).astype(np.float32), np.arange(40) % 3, random.randint(3, size=40)
    for matrix in (X, sparse.csc_matrix(X)):
        for classes in (3, None):
            [tree] = grow(matrix, y, classes, [bag], random)
            yield np.concatenate([tree.feature, tree.threshold, tree.value.ravel()])
