"""A plot's axis: its name and unit, how its numbers are written, and its round ticks."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TypeGuard

_SHARE_UNITS = ("%", "percentage points")


def known(value: float | None) -> TypeGuard[float]:
    """Whether a value is a finite number."""
    return value is not None and math.isfinite(value)


@dataclass(frozen=True)
class PlotAxis:
    """An axis's name and unit, and how its numbers are written.

    With the unit "%" or "percentage points", values are shares and are shown times 100.

    `include` holds values that must be on the axis, such as 0. `whole` keeps ticks on whole numbers. With
    `categories`, values are indices of those names. Without `decimals`, numbers get three digits.
    """

    name: str
    unit: str = ""
    include: Sequence[float] = ()
    log: bool = False
    whole: bool = False
    categories: Sequence[str] = ()
    decimals: int | None = None

    @property
    def title(self) -> str:
        """The name with the unit."""
        return f"{self.name} ({self.unit})" if self.unit else self.name

    def shows(self, value: float | None) -> TypeGuard[float]:
        """Whether a value has a position on this axis."""
        return known(value) and (value > 0 or not self.log)

    def number(self, value: float | None, *, signed: bool = False) -> str:
        """A value as text, or a dash for an unknown one."""
        if not known(value):
            return "–"
        if self.categories or self.whole:
            return self.tick(value)
        shown, decimals = self._shown(value), self.decimals
        if decimals is None:
            decimals = 1 if self.unit in _SHARE_UNITS or not shown else 2 - math.floor(math.log10(abs(shown)))
        return f"{shown:{'+' * signed}z,.{max(decimals, 0)}f}".replace("-", "−")

    def interval(self, low: float | None, high: float | None, *, signed: bool = False) -> str:
        """An interval as text, or "" for an unknown one."""
        if not (known(low) and known(high)):
            return ""
        return f"{self.number(low, signed=signed)} to {self.number(high, signed=signed)}"

    def tick(self, value: float) -> str:
        """A tick's label, without trailing zeros."""
        if self.categories:
            return self.categories[round(value)]
        return f"{self._shown(value):z,.10g}".replace("-", "−")

    def over(self, values: Iterable[float | None], start: float, end: float, steps: int = 6) -> "Scale":
        """The scale that holds `values`, drawn from `start` to `end`, with about `steps` steps."""
        if count := len(self.categories):
            return Scale(tuple(range(0, count, math.ceil(count / 12))), -0.5, count - 0.5, start, end)
        held = [value for value in (*values, *self.include) if self.shows(value)] or [1.0]
        low, high = min(held), max(held)
        if self.log:
            low, high = low / 1.15, high * 1.15
            return Scale(_log_ticks(low, high, steps), low, high, start, end, log=True)
        ticks = _round_ticks(low, high, steps, self.whole)
        return Scale(ticks, ticks[0], ticks[-1], start, end)

    def _shown(self, value: float) -> float:
        return value * 100 if self.unit in _SHARE_UNITS else value


@dataclass(frozen=True)
class Scale:
    """A map from the values between `low` and `high` to the pixels between `start` and `end`."""

    ticks: tuple[float, ...]
    low: float
    high: float
    start: float
    end: float
    log: bool = False

    def position(self, value: float) -> float:
        """A value's position in pixels."""
        value, low, high = map(math.log if self.log else float, (value, self.low, self.high))
        return self.start + (self.end - self.start) * (value - low) / (high - low)


def _round_ticks(low: float, high: float, steps: int, whole: bool) -> tuple[float, ...]:
    if high - low <= 1e-8 * abs(high):
        low, high = min(low, 0), max(high, 0 if low else 1)
    unit = 10.0 ** math.floor(math.log10((high - low) / steps))
    step = next(unit * size for size in (1, 2, 5, 10, 20) if unit * size * steps >= high - low)
    step = max(step, 1) if whole else step
    first, last = math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9)
    return tuple(index * step for index in range(first, max(last, first + 1) + 1))


def _log_ticks(low: float, high: float, steps: int) -> tuple[float, ...]:
    powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    for sizes in ((1,), (1, 2, 5)):
        ticks = [tick for power in powers for size in sizes if low <= (tick := size * 10.0**power) <= high]
        if len(ticks) >= 3:
            return tuple(ticks[:: math.ceil(len(ticks) / (steps + 2))])
    return tuple(tick for tick in _round_ticks(low, high, steps, whole=False) if low <= tick <= high)
