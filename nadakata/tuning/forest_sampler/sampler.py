"""Sequential model-based optimisation with a random forest, as in Algorithm 6 of Gumelar et al."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from optuna import Study
from optuna.distributions import BaseDistribution
from optuna.samplers import BaseSampler
from optuna.study import StudyDirection
from optuna.trial import FrozenTrial, TrialState

from nadakata.tuning.forest_sampler.axes import Axes, Axis, to_number, to_value
from nadakata.tuning.forest_sampler.history import Asked, History, Reader, Repeats, asked_of, key_of
from nadakata.tuning.forest_sampler.search import Search

# Not the sampler's own, so that samplers can be pickled.
_LOCK = threading.Lock()


class ForestSampler(BaseSampler):
    """An Optuna sampler that tries what a random forest expects to improve most on the best trial.

    A trial's values depend on `seed`, the trial's number and the study's other trials, so workers may share a
    seed, and a study that is continued goes on as if it had never stopped. Without a seed, runs differ.
    """

    def __init__(self, seed: int | None = None) -> None:
        self._entropy = np.random.SeedSequence(seed).entropy
        self._study: _Study | None = None

    def reseed_rng(self) -> None:
        """Draw a new seed."""
        self._entropy = np.random.SeedSequence().entropy

    def infer_relative_search_space(self, study: Study, trial: FrozenTrial) -> dict[str, BaseDistribution]:
        """None: values are chosen together but handed out singly, as each may decide what is asked next."""
        return {}

    def sample_relative(
        self, study: Study, trial: FrozenTrial, search_space: dict[str, BaseDistribution]
    ) -> dict[str, Any]:
        """No values, since `sample_independent` hands out all of them."""
        self._raise_error_if_multi_objective(study)
        return {}

    def sample_independent(
        self, study: Study, trial: FrozenTrial, param_name: str, param_distribution: BaseDistribution
    ) -> Any:
        """The parameter's value in the configuration that is planned for this trial."""
        self._raise_error_if_multi_objective(study)
        with _LOCK:
            own = self._own(study)
            if own.plan is None or own.plan.identity != (trial.number, trial.datetime_start):
                others = [other for other in study.get_trials(deepcopy=False) if other.number != trial.number]
                seed = np.random.SeedSequence(self._entropy, spawn_key=(trial.number, len(trial.params)))
                own.plan = _Plan(trial, own.reader.read(others, own.given), np.random.default_rng(seed))
            value = own.plan.value(asked_of(trial), param_name, param_distribution)
            own.given.setdefault(trial.number, {})[param_name] = param_distribution, value
            return value

    def after_trial(
        self, study: Study, trial: FrozenTrial, state: TrialState, values: Sequence[float] | None
    ) -> None:
        """Forget the values that were handed to the trial, which the study now holds."""
        with _LOCK:
            if self._study:
                self._study.given.pop(trial.number, None)

    def _own(self, study: Study) -> "_Study":
        identity = study.study_name, study.direction
        if self._study is None or self._study.identity != identity:
            self._study = _Study(identity, Reader(maximize=study.direction == StudyDirection.MAXIMIZE))
        return self._study


@dataclass
class _Study:
    """What is kept between calls. Only the last trial to ask has a plan: another's values may upset it."""

    identity: tuple[str, StudyDirection]
    reader: Reader
    given: dict[int, dict[str, tuple[BaseDistribution, Any]]] = field(default_factory=dict)
    plan: "_Plan | None" = None


class _Plan:
    """A whole configuration for one trial, which is chosen anew when the objective departs from it."""

    def __init__(self, trial: FrozenTrial, history: History, rng: np.random.Generator) -> None:
        self.identity = trial.number, trial.datetime_start
        self._history, self._rng = history, rng
        self._search: Search | None = None
        self._row = np.full(len(history.axes), np.nan)

    def value(self, asked: Asked, name: str, distribution: BaseDistribution) -> Any:
        columns, axis = self._history.columns, Axis.of(distribution)
        column = columns.get(key_of(name, distribution))
        if distribution.single():
            return to_value(distribution, axis.low)
        if column is None:
            return to_value(distribution, Axes([axis]).from_unit(self._rng.random(1))[0])
        fixed = {
            columns[key]: to_number(*pair)
            for other, pair in asked.items()
            if other != name and (key := key_of(other, pair[0])) in columns and not pair[0].single()
        }
        as_planned = all(np.isclose(self._row[index], number, 1e-12, 0) for index, number in fixed.items())
        if not as_planned or np.isnan(self._row[column]) or axis != self._history.axes[column]:
            self._choose(fixed, column, axis, np.empty(0))
        if axis.step:
            repeats = Repeats(self._history, fixed, column, axis)
            if repeats.is_spent(self._row[column]) and len(unspent := repeats.unspent()):
                self._choose(fixed, column, axis, unspent)
        return to_value(distribution, self._row[column])

    def _choose(self, fixed: dict[int, float], column: int, axis: Axis, allowed: np.ndarray) -> None:
        self._search = self._search or Search(self._history, self._rng)
        self._row = self._search.best(fixed, column, axis, allowed)
