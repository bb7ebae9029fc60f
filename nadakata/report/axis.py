"""A plot's axis, with round ticks."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Self

_MOST_STEPS = 6


@dataclass(frozen=True)
class Axis:
    ticks: tuple[float, ...]

    @classmethod
    def covering(cls, figures: Iterable[Mapping[str, float | None]]) -> Self:
        """The axis that holds zero and every figure with its interval."""
        ends = (figure[key] for figure in figures for key in ("value", "low", "high"))
        values = [0.0, *(end for end in ends if end is not None)]
        low, high = min(values), max(values)
        if high == low:
            high = 1.0
        unit = 10.0 ** math.floor(math.log10((high - low) / _MOST_STEPS))
        step = next(unit * size for size in (1, 2, 5, 10) if unit * size * _MOST_STEPS >= high - low)
        first, last = math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9)
        return cls(tuple(index * step for index in range(first, last + 1)))

    def place(self, value: float, start: float, end: float) -> float:
        """Where `value` falls when the axis is drawn from `start` to `end`."""
        return round(start + (end - start) * (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0]), 1)
