"""From a statistic's resamples to its interval.

Percentiles of the resamples run narrow with few groups, and worse near 100%. So an interval is Student's t
times the resamples' deviation, on a scale where the statistic has no bound to run into.
"""

import math
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

LEVEL = 0.95
MIN_GROUPS = 5
_NORMAL_REACH = NormalDist().inv_cdf((1 + LEVEL) / 2)
_ROUNDING = 1e-12

Figure = dict[str, float | None]
Series = NDArray[np.float64]
"""A statistic of the data itself at index 0, then of each resample."""


@dataclass(frozen=True)
class Evidence:
    """The groups and rows behind a figure. `even_groups` is how many of equal weight they are worth."""

    groups: int
    even_groups: float
    rows: int

    @property
    def reach(self) -> float:
        """How many bootstrap deviations an interval spans each way; NaN with too few groups."""
        if self.groups < MIN_GROUPS:
            return math.nan
        freedom, z = max(self.even_groups - 1, 2), _NORMAL_REACH
        # Student's quantile as a series in 1 / freedom, which spares importing SciPy.
        terms = (
            z,
            (z**3 + z) / 4,
            (5 * z**5 + 16 * z**3 + 3 * z) / 96,
            (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384,
        )
        student = sum(term / freedom**power for power, term in enumerate(terms))
        # The bootstrap's variance is too small by (groups - 1) / groups.
        return student * math.sqrt(1 + 1 / freedom)


def unbounded(series: Series, evidence: Evidence) -> Figure:
    value, margin = series[0], _margin(series, evidence)
    return _figure(value, value - margin, value + margin)


def bounded(series: Series, evidence: Evidence, floor: float = 0.0) -> Figure:
    """For a statistic between `floor` and 1, on the logit scale."""
    span = 1 - floor
    share = (series[0] - floor) / span
    if min(share, 1 - share) < _ROUNDING:
        # Every resample of a perfect score is perfect too, so Wilson's interval on the rows stands in.
        slack = evidence.reach**2 / (evidence.rows + evidence.reach**2)
        low, high = round(share) * (1 - slack), slack + round(share) * (1 - slack)
    else:
        factor = _factor(_margin(series, evidence) / span, share * (1 - share))
        low, high = share / (share + (1 - share) * factor), share / (share + (1 - share) / factor)
    return _figure(series[0], floor + span * low, floor + span * high)


def one_sided(series: Series, evidence: Evidence, bound: float = 0.0) -> Figure:
    """For a statistic that cannot cross `bound`, on the log scale of its distance from it."""
    distance = series[0] - bound
    factor = _factor(_margin(series, evidence), abs(distance))
    return _figure(series[0], *sorted([bound + distance / factor, bound + distance * factor]))


def summed_gaps(gaps: Series, evidence: Evidence) -> Figure:
    """For a sum of absolute gaps, one a column.

    Noise alone makes such a sum positive, so the low end takes off all that noise could have added.
    """
    series = np.abs(gaps).sum(axis=1)
    noise = np.quantile(np.nan_to_num(np.abs(gaps[1:] - gaps[0]).sum(axis=1)), LEVEL)
    low = series[0] - noise * evidence.reach / _NORMAL_REACH
    return _figure(series[0], np.maximum(low, 0), np.minimum(series[0] + _margin(series, evidence), 1))


def _margin(series: Series, evidence: Evidence) -> float:
    resampled = series[1:][np.isfinite(series[1:])]
    return float(resampled.std()) * evidence.reach if len(resampled) else math.nan


def _factor(margin: float, slope: float) -> float:
    return float(np.exp(np.minimum(margin / max(slope, _ROUNDING), 30)))


def _figure(value: float, low: float, high: float) -> Figure:
    if not math.isfinite(value):
        return {"value": None, "low": None, "high": None}
    if not math.isfinite(low + high):
        return {"value": float(value), "low": None, "high": None}
    return {"value": float(value), "low": float(min(low, value)), "high": float(max(high, value))}
