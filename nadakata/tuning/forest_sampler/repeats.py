"""Which values lead only to configurations that were tried, in a space that shows itself trial by trial."""

from collections.abc import Mapping

import numpy as np

from nadakata.tuning.forest_sampler.axes import Axis
from nadakata.tuning.forest_sampler.history import History


class Repeats:
    """For the parameter in `column`, in a trial that already has the `fixed` numbers."""

    def __init__(self, history: History, fixed: Mapping[int, float], column: int, axis: Axis) -> None:
        self._history, self._column, self._axis = history, column, axis
        agree = (history.rows[:, list(fixed)] == list(fixed.values())).all(axis=1)
        self._trials = np.flatnonzero(history.whole & agree)
        self._open = np.ones(len(history.axes), dtype=bool)
        self._open[[*fixed, column]] = False

    def is_spent(self, number: float) -> bool:
        return self._spent(self._with(self._trials, self._column, number), self._open)

    def spent(self) -> np.ndarray:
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
