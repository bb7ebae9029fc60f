"""A study's trials as arrays, and the values that would only repeat one of them."""

import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from optuna.distributions import BaseDistribution, CategoricalDistribution
from optuna.trial import FrozenTrial, TrialState

from nadakata.tuning.forest_sampler.axes import Axis, to_number

Key = tuple[str, Hashable]
Asked = Mapping[str, tuple[BaseDistribution, Any]]

_COMPLETE, _PRUNED, _INFEASIBLE, _FAILED, _UNFINISHED = range(5)


def key_of(name: str, distribution: BaseDistribution) -> Key:
    """The key of a parameter's column, which outlasts a change of range but not of the numbers' meaning."""
    choices = isinstance(distribution, CategoricalDistribution)
    return name, repr(distribution) if choices else Axis.of(distribution).log


def asked_of(trial: FrozenTrial) -> Asked:
    """Each parameter that the trial has asked for, with its distribution and value."""
    return {name: (trial.distributions[name], value) for name, value in trial.params.items()}


@dataclass(frozen=True, eq=False)
class History:
    """A row for each trial that has parameters.

    `sizes` holds how many values each parameter could have taken. `ranks` begin at 1 for the best, and are
    NaN for unfinished trials. `whole` marks the rows that show a way through the objective.
    """

    columns: dict[Key, int]
    axes: list[Axis]
    rows: np.ndarray
    sizes: np.ndarray
    ranks: np.ndarray
    whole: np.ndarray


class _Record(NamedTuple):
    """One trial's row of the history, with the key that ranks it."""

    columns: list[int]
    numbers: list[float]
    sizes: list[float]
    standing: tuple[float, float, float]
    enqueued: bool


class Reader:
    """Reads each finished trial of one study once. Columns stand in the order they were first met."""

    def __init__(self, *, maximize: bool) -> None:
        self._sign = -1 if maximize else 1
        self._columns: dict[Key, int] = {}
        self._axes: dict[int, Axis] = {}
        self._finished: dict[Hashable, _Record] = {}

    def read(self, trials: Sequence[FrozenTrial], given: Mapping[int, Asked]) -> History:
        """The history of `trials`.

        `given` holds values that running trials have been handed, which may not be stored yet.
        """
        records = [record for trial in trials if (record := self._record(trial, given)).columns]
        cells = (
            np.repeat(np.arange(len(records)), [len(record.columns) for record in records] or 0),
            np.array([column for record in records for column in record.columns], dtype=int),
        )
        rows, sizes = np.full((2, len(records), len(self._columns)), np.nan)
        rows[cells] = [number for record in records for number in record.numbers]
        sizes[cells] = [size for record in records for size in record.sizes]
        whole = _whole(~np.isnan(rows), np.array([record.enqueued for record in records], dtype=bool))
        ranks = _ranks(np.array([record.standing for record in records]).reshape(-1, 3))
        return History(dict(self._columns), list(self._axes.values()), rows, sizes, ranks, whole)

    def _record(self, trial: FrozenTrial, given: Mapping[int, Asked]) -> _Record:
        identity = trial.number, trial.datetime_complete
        if record := self._finished.get(identity):
            return record
        record = _Record([], [], [], self._standing(trial), "fixed_params" in trial.system_attrs)
        for name, (distribution, value) in {**asked_of(trial), **given.get(trial.number, {})}.items():
            if not distribution.single():
                column = self._columns.setdefault(key_of(name, distribution), len(self._columns))
                self._axes[column] = Axis.of(distribution)
                record.columns.append(column)
                record.numbers.append(to_number(distribution, value))
                record.sizes.append(self._axes[column].size)
        if trial.state.is_finished():
            self._finished[identity] = record
        return record

    def _standing(self, trial: FrozenTrial) -> tuple[float, float, float]:
        """Lower is better. Of two pruned trials, the better is the one that got further."""
        if not trial.state.is_finished():
            return _UNFINISHED, 0, 0
        if trial.state == TrialState.FAIL:
            return _FAILED, 0, 0
        if violation := sum(max(value, 0) for value in trial.constraints.values()):
            return _INFEASIBLE, 0, violation
        if trial.state == TrialState.COMPLETE:
            return _COMPLETE, 0, self._sign * trial.values[0]
        if trial.last_step is None:
            return _PRUNED, math.inf, 0
        value = trial.intermediate_values[trial.last_step]
        return _PRUNED, -trial.last_step, math.inf if math.isnan(value) else self._sign * value


def _ranks(standings: np.ndarray) -> np.ndarray:
    """Equals share the mean of their ranks."""
    order = np.lexsort(standings.T[::-1])
    begins = np.ones(len(order), dtype=bool)
    begins[1:] = (standings[order[1:]] != standings[order[:-1]]).any(axis=1)
    counts = np.bincount(level := np.cumsum(begins) - 1)
    ranks = np.empty(len(order))
    ranks[order] = (np.cumsum(counts) - (counts - 1) / 2)[level]
    return np.where(standings[:, 0] == _UNFINISHED, np.nan, ranks)


def _whole(present: np.ndarray, enqueued: np.ndarray) -> np.ndarray:
    """An enqueued trial may be a baseline that leaves some parameters out, as trial 0 of `tune` does."""
    whole, sampled = ~enqueued, present[~enqueued]
    for row in np.flatnonzero(enqueued):
        wider = sampled[sampled[:, present[row]].all(axis=1)]
        whole[row] = not len(wider) or (wider == present[row]).all(axis=1).any()
    return whole


class Repeats:
    """Which values of one parameter lead only to configurations that were tried.

    The parameter is that in `column`, in a trial that already has the `fixed` numbers.
    """

    def __init__(self, history: History, fixed: Mapping[int, float], column: int, axis: Axis) -> None:
        self._history, self._column, self._axis = history, column, axis
        agree = (history.rows[:, list(fixed)] == list(fixed.values())).all(axis=1)
        self._trials = np.flatnonzero(history.whole & agree)
        self._open = np.ones(len(history.axes), dtype=bool)
        self._open[[*fixed, column]] = False

    def is_spent(self, number: float) -> bool:
        """Whether every configuration with this number was tried."""
        return self._spent(self._with(self._trials, self._column, number), self._open)

    def spent(self) -> np.ndarray:
        """The numbers that lead to nothing new."""
        tried = np.unique(self._history.rows[self._trials, self._column])
        return np.array([number for number in tried if self.is_spent(number)])

    def unspent(self) -> np.ndarray:
        """Some of the numbers that lead to something new; none only if there are none."""
        spent, axis = self.spent(), self._axis
        steps = np.linspace(0, axis.size - 1, int(min(axis.size, 2 * len(spent) + 100))).round()
        return np.setdiff1d(axis.low + steps * axis.step, spent)

    def _spent(self, trials: np.ndarray, still_open: np.ndarray) -> bool:
        """Whether `trials`, which agree on all but the open columns, hold every way to go on."""
        if not len(trials):
            return False
        counts = (~np.isnan(self._history.rows[trials])).sum(axis=0) * still_open
        if not counts.any():
            return True
        column = int(counts.argmax())
        numbers = self._history.rows[trials, column]
        tried = np.unique(numbers[~np.isnan(numbers)])
        rest = still_open & (np.arange(len(still_open)) != column)
        return len(tried) >= np.nanmax(self._history.sizes[trials, column]) and all(
            self._spent(self._with(trials, column, number), rest) for number in tried
        )

    def _with(self, trials: np.ndarray, column: int, number: float) -> np.ndarray:
        return trials[self._history.rows[trials, column] == number]
