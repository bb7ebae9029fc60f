"""What the trials teach: how good a configuration may be, and which parameters it will be asked for.

Trees are fitted bare, as scikit-learn's forests and input checks cost many times what such small trees do.
"""

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import ndtr
from sklearn import config_context
from sklearn.tree import DecisionTreeRegressor, ExtraTreeRegressor

from nadakata.tuning.forest_sampler.axes import Axes

_TREES = 16
# A tree reads this many of the best trials, and as many of the others drawn by chance.
_TRIALS_EACH = 64


class Surrogate:
    """Trees with random split points. They agree at the trials, and differ more the further from them."""

    def __init__(self, features: np.ndarray, ranks: np.ndarray, rng: np.random.Generator) -> None:
        running = np.isnan(ranks)
        self._running, features, ranks = features[running], features[~running], ranks[~running]
        # Ranks make infinite and wild values harmless, and their logarithm spreads out the best.
        values = np.log(ranks)
        values = (values - values.min()) / values.std()
        best, rest = np.split(np.argsort(ranks, kind="stable"), [_TRIALS_EACH])
        state = np.random.RandomState(rng.integers(2**32))
        self._finished, self._trees = features, []
        with config_context(skip_parameter_validation=True):
            for _ in range(_TREES):
                rows = np.concatenate([best, rng.permutation(rest)[:_TRIALS_EACH]])
                tree = ExtraTreeRegressor(random_state=state)
                self._trees.append(tree.fit(features[rows], values[rows], check_input=False).tree_)

    def expected_improvement(self, features: np.ndarray) -> np.ndarray:
        """Each candidate's expected improvement on the best trial, whose value is 0."""
        predictions = np.array([tree.predict(features).ravel() for tree in self._trees])
        # Trees all agree beyond the outermost trials, so the distance to the nearest trial adds doubt.
        nearest = cdist(features, self._finished).min(axis=1) + 1e-9
        deviation = predictions.std(axis=0) + nearest
        z = -predictions.mean(axis=0) / deviation
        gains = deviation * (z * ndtr(z) + np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi))
        # Running trials damp the gain near them. A made-up value would attract: trees disagree beside it.
        return gains * (cdist(features, self._running) / nearest[:, None]).min(axis=1, initial=1) ** 2


class Conditions:
    """For each parameter that some of `rows` lack, a tree that tells from earlier ones if it is asked."""

    def __init__(self, axes: Axes, rows: np.ndarray) -> None:
        self._axes, self._starts = axes, np.cumsum(axes.widths) - axes.widths
        self._trees = {}
        absent, features = np.isnan(rows), axes.features(rows)
        with config_context(skip_parameter_validation=True):
            for column in np.flatnonzero(absent.any(axis=0) & (self._starts > 0)):
                tree = DecisionTreeRegressor(random_state=0)
                earlier = features[:, : self._starts[column]]
                self._trees[column] = tree.fit(earlier, absent[:, column] * 1.0, check_input=False).tree_

    def applied(self, rows: np.ndarray, asked: list[int]) -> tuple[np.ndarray, np.ndarray]:
        """The rows without what they will not be asked for, and their features. The `asked` columns stay."""
        rows, features = rows.copy(), self._axes.features(rows)
        blank = self._axes.features(np.full((1, rows.shape[1]), np.nan))[0]
        for column, tree in self._trees.items():
            if column not in asked:
                absent = tree.predict(features).ravel() > 0.5
                own = slice(self._starts[column], self._starts[column] + self._axes.widths[column])
                rows[absent, column], features[absent, own] = np.nan, blank[own]
        return rows, features
