"""One trial, as a worker runs it. It is told beforehand when to give up, so it never asks the study."""

import gc
import math
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from nadakata.core.errors import NadakataError

# The curve of the objective's own value so far. Any other is a loss, by epoch.
FOLDS = "folds"

Note = Callable[[str, float], None]
"""Adds the next point to the named curve. It raises if that point ends the trial."""
Objective = Callable[[Mapping[str, Any], Note], float]


@dataclass(frozen=True)
class Bars:
    """For each curve, the worst value that a trial survives at each step."""

    curves: Mapping[str, Sequence[float | None]]
    maximize: bool

    def passed(self, curve: str, step: int, value: float) -> bool:
        bars = self.curves.get(curve, ())
        if step >= len(bars) or (bar := bars[step]) is None:
            return True
        return value >= bar if curve == FOLDS and self.maximize else value <= bar


@dataclass
class Attempt:
    """Complete with a `value`, pruned at the end of the curve `pruned_on`, or failed with an `error`."""

    value: float | None = None
    pruned_on: str | None = None
    error: str | None = None
    curves: dict[str, list[float]] = field(default_factory=dict)
    seconds: float = 0.0


class _Pruned(BaseException):
    """Not an Exception, so that nothing in an objective takes it for a fault to handle."""


def attempt(objective: Objective, values: Mapping[str, Any], bars: Bars) -> Attempt:
    result, started = Attempt(), time.perf_counter()

    def note(curve: str, value: float) -> None:
        if math.isfinite(value):
            points = result.curves.setdefault(curve, [])
            points.append(float(value))
            if not bars.passed(curve, len(points) - 1, value):
                raise _Pruned(curve)

    try:
        value = float(objective(values, note))
        result.value, result.error = (value, None) if math.isfinite(value) else (None, "It gave no number.")
    except _Pruned as stop:
        result.pruned_on = str(stop)
    except Exception as error:
        result.error = explain(error)
    if result.error:
        _free_memory()
    result.seconds = time.perf_counter() - started
    return result


def explain(error: Exception) -> str:
    """Why a fit failed, in one line."""
    if isinstance(error, NadakataError):
        return str(error)
    # torch's own class for a GPU is no MemoryError.
    if isinstance(error, MemoryError) or type(error).__name__ == "OutOfMemoryError":
        return "It ran out of memory."
    return f"{type(error).__name__}: {error}".partition("\n")[0]


def _free_memory() -> None:
    """Other trials share the GPU, and torch would keep what the failed one took."""
    gc.collect()
    if torch := sys.modules.get("torch"):
        torch.cuda.empty_cache()
