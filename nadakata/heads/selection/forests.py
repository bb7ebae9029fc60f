"""The random forest behind feature selection and every figure of a ranking, and the labels that it learns."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn import config_context
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from nadakata.heads.forest import as_arrays
from nadakata.heads.scorers import Matrix, TreeScorer

# A tree's cost grows faster than its rows. The forest as a whole still sees all of a large corpus.
MOST_DRAWS = 4000
MIN_LEAF = 2
_ANY_DEPTH = np.iinfo(np.int32).max

# From float32 columns, class indices from 0 or numbers, the number of classes, and each tree's row weights.
Grower = Callable[[Matrix, NDArray, int | None, Iterable[NDArray], np.random.RandomState], Iterator[Any]]


@dataclass(frozen=True, eq=False)
class Labels:
    """Classes and numbers in one form, so that a single loss, squared error, serves both.

    `targets` are indices of `classes` classes or, where that is None, numbers.
    """

    targets: NDArray
    classes: int | None

    def __len__(self) -> int:
        return len(self.targets)

    def __getitem__(self, rows: NDArray) -> "Labels":
        return Labels(self.targets[rows], self.classes)

    @property
    def truth(self) -> NDArray[np.float64]:
        """What a perfect forest would answer, of shape (rows, outputs)."""
        return np.eye(self.classes)[self.targets] if self.classes else self.targets[:, None].astype(float)

    @property
    def weights(self) -> NDArray[np.float64]:
        """Row weights that add up to 1, and give every class the same share however few its rows."""
        weights = 1 / np.bincount(self.targets)[self.targets] if self.classes else np.ones(len(self))
        return weights / weights.sum()

    @property
    def guessing_losses(self) -> NDArray[np.float64]:
        """Each row's weighted squared error when the answer is always the average."""
        truth, weights = self.truth, self.weights
        return weights * ((truth - weights @ truth) ** 2).sum(axis=1)


def shuffle_by_speaker(labels: Labels, groups: NDArray, random: np.random.Generator) -> Labels:
    """Labels for a permutation test: each speaker gets those of a random speaker of roughly its size.

    Shuffling single rows would undo the likeness of one speaker's labels. Chance would then seem weaker than
    it is, and any trait of speakers could pass for a finding.
    """
    _, speakers, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    takers, givers = (np.argsort(np.log(sizes) + random.normal(size=len(sizes))) for _ in range(2))
    giver = np.empty_like(takers)
    giver[takers] = givers
    taking, giving = (np.lexsort((random.random(len(groups)), speakers)) for _ in range(2))
    starts, own = np.cumsum(sizes) - sizes, speakers[taking]
    sources = np.empty_like(taking)
    sources[taking] = giving[starts[giver[own]] + (np.arange(len(groups)) - starts[own]) % sizes[giver[own]]]
    return labels[sources]


@dataclass(frozen=True, eq=False)
class GrownForest:
    """A fitted forest.

    `impurity` is each column's share of the decrease in Gini impurity, or in variance for numbers.
    """

    scorer: TreeScorer
    impurity: NDArray[np.float64]


def grow_forest(X: Matrix, labels: Labels, trees: int, random: np.random.Generator) -> GrownForest:
    """Bag scikit-learn's trees on float32 `X`, drawing all classes equally often.

    Its own forests reset the warning filters for each tree, which is not safe in several threads at once.
    """
    if isinstance(X, np.ndarray):
        X = np.asfortranarray(X)
    else:
        X = X.tocsc()
        X.sort_indices()
    if labels.classes:
        present, targets = np.unique(labels.targets, return_inverse=True)
    else:
        # scikit-learn takes a node for pure below a fixed variance, whatever the labels' unit.
        centre, unit = labels.targets.mean(), labels.targets.std() or 1
        targets = (labels.targets - centre) / unit
    state, draws, weights = np.random.RandomState(random.integers(2**32)), _bag_size(labels), labels.weights
    bags = (random.multinomial(draws, weights) for _ in range(trees))
    with config_context(skip_parameter_validation=True):
        grown = list(grower()(X, targets, len(present) if labels.classes else None, bags, state))
    scorer = as_arrays(SimpleNamespace(estimators_=[SimpleNamespace(tree_=tree) for tree in grown]))
    value = scorer.value @ np.eye(labels.classes)[present] if labels.classes else scorer.value * unit + centre
    impurity = np.sum([tree.compute_feature_importances() for tree in grown], axis=0)
    return GrownForest(replace(scorer, value=value), impurity / (impurity.sum() or 1))


def _bag_size(labels: Labels) -> int:
    """How many rows each tree draws.

    Fewer than the rows where classes are uneven, or a common class would own almost every leaf.
    """
    if not labels.classes:
        return min(len(labels), MOST_DRAWS)
    sizes = np.unique(labels.targets, return_counts=True)[1]
    return min(round(len(sizes) * np.exp(np.log(sizes).mean())), MOST_DRAWS)


@cache
def grower() -> Grower:
    """The quickest function that grows scikit-learn's own trees on one matrix.

    Its checks of the input cost four times what a small tree does, and hold the GIL. So its private builder
    is called directly, if in the installed version that gives the same trees as the public way.
    """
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
