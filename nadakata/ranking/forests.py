"""The Random Forest behind every figure of a ranking."""

from dataclasses import dataclass, replace
from types import SimpleNamespace

import numpy as np
from numpy.typing import NDArray
from sklearn import config_context

from nadakata.heads.forest import as_arrays
from nadakata.heads.scorers import Matrix, TreeScorer
from nadakata.ranking.labels import Labels
from nadakata.ranking.trees import grower

# A tree's cost grows faster than its rows. The forest as a whole still sees all of a large corpus.
MOST_DRAWS = 4000


@dataclass(frozen=True, eq=False)
class Forest:
    """`impurity` is each column's share of the decrease in Gini impurity, or in variance for numbers."""

    scorer: TreeScorer
    impurity: NDArray[np.float64]


def grow_forest(X: Matrix, labels: Labels, trees: int, random: np.random.Generator) -> Forest:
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
    state, draws, weights = np.random.RandomState(random.integers(2**32)), _draws(labels), labels.weights
    bags = (random.multinomial(draws, weights) for _ in range(trees))
    with config_context(skip_parameter_validation=True):
        grown = list(grower()(X, targets, len(present) if labels.classes else None, bags, state))
    scorer = as_arrays(SimpleNamespace(estimators_=[SimpleNamespace(tree_=tree) for tree in grown]))
    value = scorer.value @ np.eye(labels.classes)[present] if labels.classes else scorer.value * unit + centre
    impurity = np.sum([tree.compute_feature_importances() for tree in grown], axis=0)
    return Forest(replace(scorer, value=value), impurity / (impurity.sum() or 1))


def _draws(labels: Labels) -> int:
    """Fewer than the rows where classes are uneven, or a common class would own almost every leaf."""
    if not labels.classes:
        return min(len(labels), MOST_DRAWS)
    sizes = np.unique(labels.targets, return_counts=True)[1]
    return min(round(len(sizes) * np.exp(np.log(sizes).mean())), MOST_DRAWS)
