"""When a trial is given up."""

from collections.abc import Sequence
from statistics import median

from nadakata.tuning.attempt import FOLDS, Bars

_FEWEST_TO_COMPARE = 5
_EPOCHS_OF_GRACE = 3


def set_bars(curves: Sequence[dict[str, list[float]]], *, maximize: bool) -> Bars:
    """From the `curves` of the complete trials, best trial first.

    A trial ends where it is worse than both their median and the best of them. The median alone would end
    every trial like the best one, if that began badly.
    """
    bars: dict[str, list[float | None]] = {}
    for name in {name for trial in curves for name in trial}:
        own = [trial[name] for trial in curves if name in trial]
        lenient = min if name == FOLDS and maximize else max
        bars[name] = []
        for step in range(max(map(len, own))):
            if len(own) < _FEWEST_TO_COMPARE or (name != FOLDS and step < _EPOCHS_OF_GRACE):
                bars[name].append(None)
            else:
                # A network that stopped early keeps its last loss.
                points = [points[min(step, len(points) - 1)] for points in own]
                bars[name].append(lenient(median(points), points[0]))
    return Bars(bars, maximize)
