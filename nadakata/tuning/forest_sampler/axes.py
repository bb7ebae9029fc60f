"""Optuna's parameters as columns of numbers. A choice is its index, and NaN a parameter not asked for."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution

_ABSENT = -1


class Axis(NamedTuple):
    """One parameter's range. `step` is 0 where any fraction will do."""

    low: float
    high: float
    step: float
    log: bool
    ordered: bool

    @classmethod
    def of(cls, distribution: BaseDistribution) -> "Axis":
        """The axis of one of Optuna's distributions."""
        if isinstance(distribution, CategoricalDistribution):
            return cls(0, len(distribution.choices) - 1, 1, False, False)
        assert isinstance(distribution, FloatDistribution | IntDistribution)
        return cls(distribution.low, distribution.high, distribution.step or 0, distribution.log, True)

    @property
    def size(self) -> float:
        """How many values it has."""
        return round((self.high - self.low) / self.step) + 1 if self.step else math.inf


def to_number(distribution: BaseDistribution, value: Any) -> float:
    """A parameter's value as a number on its axis. 0.3 and three steps of 0.1 give the same number."""
    number, axis = distribution.to_internal_repr(value), Axis.of(distribution)
    return axis.low + round((number - axis.low) / axis.step) * axis.step if axis.step else number


def to_value(distribution: BaseDistribution, number: float) -> Any:
    """The parameter's value that a number on its axis stands for."""
    axis = Axis.of(distribution)
    if isinstance(distribution, FloatDistribution):
        # Else a 10 taken over from another trial would return from the unit cube as 9.999999999999993.
        number = float(f"{number:.14g}")
    return distribution.to_external_repr(float(min(max(number, axis.low), axis.high)))


class Axes:
    """Maps rows of numbers to the unit cube and back."""

    def __init__(self, axes: Sequence[Axis]) -> None:
        self._low, self._high, self._step, log, ordered = np.array(axes, dtype=float).T
        self._log, self.ordered = log > 0, ordered > 0
        self.sizes = np.array([axis.size for axis in axes], dtype=float)
        # The ends of a stepped range get as wide a share as the values between them.
        self._start = self._warped(self._low - self._step / 2)
        self._span = self._warped(self._high + self._step / 2) - self._start

    def to_unit(self, rows: np.ndarray) -> np.ndarray:
        """The rows as points in the unit cube."""
        return (self._warped(rows) - self._start) / self._span

    def from_unit(self, unit: np.ndarray) -> np.ndarray:
        """The rows, on their axes' steps, that are nearest to points in the unit cube."""
        rows = self._start + unit * self._span
        rows[..., self._log] = np.exp(rows[..., self._log])
        rows, stepped = rows.clip(self._low, self._high), self._step > 0
        low, step = self._low[stepped], self._step[stepped]
        rows[..., stepped] = low + np.round((rows[..., stepped] - low) / step) * step
        return rows

    def features(self, rows: np.ndarray) -> np.ndarray:
        """What trees read: the unit cube, but with a column for each of three choices or more."""
        features = np.repeat(self.to_unit(rows), self.widths, axis=1)
        features[np.isnan(features)] = _ABSENT
        ends = np.cumsum(self.widths)
        for column in np.flatnonzero(self.widths > 1):
            width, end = self.widths[column], ends[column]
            features[:, end - width : end] = rows[:, column, None] == np.arange(width)
        return np.ascontiguousarray(features, dtype=np.float32)

    @property
    def widths(self) -> np.ndarray:
        """How many columns of `features` each axis takes."""
        return np.where(self.ordered | (self.sizes <= 2), 1, self.sizes).astype(int)

    def _warped(self, rows: np.ndarray) -> np.ndarray:
        return np.log(rows, out=rows.copy(), where=self._log)
