"""One trial, as a worker runs it. It is told beforehand when to give up, so it never asks the study."""

import gc
import math
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import median
from typing import Any

from nadakata.core.errors import explain_failure

# The curve of the objective's own value so far. Any other is a loss, by epoch.
FOLDS = "folds"

OnStep = Callable[[str, float], None]
"""Adds the next point to the named curve. It raises if that point ends the trial."""
Objective = Callable[[Mapping[str, Any], OnStep], float]

_FEWEST_TO_COMPARE = 5
_EPOCHS_OF_GRACE = 3


@dataclass(frozen=True)
class PruningThresholds:
    """For each curve, the worst value that a trial survives at each step."""

    curves: Mapping[str, Sequence[float | None]]
    maximize: bool

    def passed(self, curve: str, step: int, value: float) -> bool:
        """Whether a trial goes on with this `value` at this `step` of the curve."""
        thresholds = self.curves.get(curve, ())
        if step >= len(thresholds) or (threshold := thresholds[step]) is None:
            return True
        return value >= threshold if curve == FOLDS and self.maximize else value <= threshold


@dataclass
class TrialResult:
    """How a trial ended: with a `value`, pruned at the end of the curve `pruned_on`, or with an `error`."""

    value: float | None = None
    pruned_on: str | None = None
    error: str | None = None
    curves: dict[str, list[float]] = field(default_factory=dict)
    seconds: float = 0.0


class _Pruned(BaseException):
    """Not an Exception, so that nothing in an objective takes it for a fault to handle."""


def run_trial(objective: Objective, values: Mapping[str, Any], thresholds: PruningThresholds) -> TrialResult:
    """Evaluate `objective` at these `values`, until it ends, fails or falls short of the `thresholds`."""
    result, started = TrialResult(), time.perf_counter()

    def on_step(curve: str, value: float) -> None:
        if math.isfinite(value):
            points = result.curves.setdefault(curve, [])
            points.append(float(value))
            if not thresholds.passed(curve, len(points) - 1, value):
                raise _Pruned(curve)

    try:
        value = float(objective(values, on_step))
        result.value, result.error = (value, None) if math.isfinite(value) else (None, "It gave no number.")
    except _Pruned as stop:
        result.pruned_on = str(stop)
    except Exception as error:
        result.error = explain_failure(error)
    if result.error:
        _free_memory()
    result.seconds = time.perf_counter() - started
    return result


def _free_memory() -> None:
    """Other trials share the GPU, and torch would keep what the failed one took."""
    gc.collect()
    if torch := sys.modules.get("torch"):
        torch.cuda.empty_cache()


def pruning_thresholds(curves: Sequence[dict[str, list[float]]], *, maximize: bool) -> PruningThresholds:
    """The thresholds that the `curves` of the complete trials set. The best trial comes first.

    A trial ends where it is worse than both their median and the best of them. The median alone would end
    every trial like the best one, if that began badly.
    """
    thresholds: dict[str, list[float | None]] = {}
    for name in {name for trial in curves for name in trial}:
        own = [trial[name] for trial in curves if name in trial]
        lenient = min if name == FOLDS and maximize else max
        thresholds[name] = []
        for step in range(max(map(len, own))):
            if len(own) < _FEWEST_TO_COMPARE or (name != FOLDS and step < _EPOCHS_OF_GRACE):
                thresholds[name].append(None)
            else:
                # A network that stopped early keeps its last loss.
                points = [points[min(step, len(points) - 1)] for points in own]
                thresholds[name].append(lenient(median(points), points[0]))
    return PruningThresholds(thresholds, maximize)
