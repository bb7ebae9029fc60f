"""The Random Forest behind every figure of a ranking."""

from dataclasses import dataclass, replace
from types import SimpleNamespace

import numpy as np
from numpy.typing import NDArray
from sklearn import config_context
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from nadakata.heads.forest import as_arrays
from nadakata.heads.scorers import Matrix, TreeScorer
from nadakata.ranking.labels import Labels

MIN_LEAF = 2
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
    kind = DecisionTreeClassifier if labels.classes else DecisionTreeRegressor
    weights, draws, grown = labels.weights, _draws(labels), []
    # scikit-learn takes a node for pure below a fixed variance, whatever the labels' unit.
    centre, unit = (0, 1) if labels.classes else (labels.targets.mean(), labels.targets.std() or 1)
    targets = (labels.targets - centre) / unit
    state = np.random.RandomState(random.integers(2**32))
    with config_context(skip_parameter_validation=True):
        for _ in range(trees):
            tree = kind(max_features="sqrt", min_samples_leaf=MIN_LEAF, random_state=state)
            grown.append(tree.fit(X, targets, random.multinomial(draws, weights), check_input=False))
    scorer = as_arrays(SimpleNamespace(estimators_=grown))
    if labels.classes:
        value = scorer.value @ np.eye(labels.classes)[grown[0].classes_.astype(np.intp)]
    else:
        value = scorer.value * unit + centre
    impurity = np.sum([tree.tree_.compute_feature_importances() for tree in grown], axis=0)
    return Forest(replace(scorer, value=value), impurity / (impurity.sum() or 1))


def _draws(labels: Labels) -> int:
    """Fewer than the rows where classes are uneven, or a common class would own almost every leaf."""
    if not labels.classes:
        return min(len(labels), MOST_DRAWS)
    sizes = np.unique(labels.targets, return_counts=True)[1]
    return min(round(len(sizes) * np.exp(np.log(sizes).mean())), MOST_DRAWS)
