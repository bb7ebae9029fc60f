"""Finding the configuration with the highest expected improvement."""

from collections.abc import Mapping

import numpy as np

from nadakata.tuning.forest_sampler.axes import Axes, Axis
from nadakata.tuning.forest_sampler.history import History
from nadakata.tuning.forest_sampler.models import Conditions, Surrogate

_INITIAL_TRIALS = 8
_RANDOM_CANDIDATES = 100
_LOCAL_CANDIDATES = 300
_PARENTS = 5
# The least and the greatest usual step, as shares of a range.
_LOG_STEPS = np.log(0.02), np.log(0.4)


class Search:
    """One trial's view of the history, which has at least one column."""

    def __init__(self, history: History, rng: np.random.Generator) -> None:
        self._history, self._rng, self._axes = history, rng, Axes(history.axes)
        features, finished = self._axes.features(history.rows), ~np.isnan(history.ranks)
        self._tried = set(map(bytes, features))
        self._conditions = Conditions(self._axes, history.rows[history.whole & finished])
        ranks = history.ranks[finished]
        informed = len(ranks) >= _INITIAL_TRIALS and np.ptp(ranks) > 0
        self._surrogate = Surrogate(features, history.ranks, rng) if informed else None

    def best(self, fixed: Mapping[int, float], column: int, axis: Axis, allowed: np.ndarray) -> np.ndarray:
        """A row with the `fixed` numbers, and in `column` one on `axis`: of those `allowed`, if any are."""
        axes = Axes([axis if index == column else own for index, own in enumerate(self._history.axes)])
        unit = self._rng.random((_RANDOM_CANDIDATES, len(axes.sizes)))
        if self._surrogate:
            unit = np.concatenate([unit, self._near_the_best(axes)])
        rows = axes.from_unit(unit)
        rows[:, list(fixed)] = list(fixed.values())
        if len(allowed):
            barred = ~np.isin(rows[:, column], allowed)
            rows[barred, column] = self._rng.choice(allowed, barred.sum())
        rows, features = self._conditions.applied(rows, [*fixed, column])
        gains = self._surrogate.expected_improvement(features) if self._surrogate else np.zeros(len(rows))
        order = np.argsort(-gains, kind="stable")
        return rows[next((row for row in order if bytes(features[row]) not in self._tried), order[0])]

    def _near_the_best(self, axes: Axes) -> np.ndarray:
        """Copies of the best trials, each with a few parameters moved, by steps from small to large."""
        rng, shape = self._rng, (_LOCAL_CANDIDATES, len(axes.sizes))
        # Equals are shuffled, so that the search moves on across a plateau.
        best = np.lexsort([rng.random(len(self._history.ranks)), self._history.ranks])[:_PARENTS]
        unit = axes.to_unit(self._history.rows[best])[rng.integers(len(best), size=shape[0])].clip(0, 1)
        chances = rng.random(shape)
        moved = chances <= np.maximum(rng.random((shape[0], 1)) ** 2, chances.min(axis=1, keepdims=True))
        spread = np.maximum(np.exp(rng.uniform(*_LOG_STEPS, (shape[0], 1))), 1 / axes.sizes)
        anew = np.isnan(unit) | (moved & ~axes.ordered)
        unit = np.where(anew, rng.random(shape), unit + moved * spread * rng.standard_normal(shape))
        # A step past an end is reflected, or trials would pile up there.
        return np.abs(1 - np.abs(1 - unit)).clip(0, 1)
