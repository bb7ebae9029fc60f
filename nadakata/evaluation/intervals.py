"""Confidence intervals from a cluster bootstrap, which resamples whole groups of rows.

Percentiles of the resamples run narrow with few groups, and worse near 100%. So an interval is Student's t
times the resamples' deviation, on a scale where the statistic has no bound to run into.
"""

import math
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike, NDArray

LEVEL = 0.95
MIN_GROUPS = 5
_NORMAL_REACH = NormalDist().inv_cdf((1 + LEVEL) / 2)
_ROUNDING = 1e-12

Figure = dict[str, float | None]
Series = NDArray[np.float64]
"""A statistic of the data itself at index 0, then of each resample."""
RESAMPLES = 1000
# More groups are bundled at random. Bundles are as independent as their groups, and bound the cost.
_MAX_BUNDLES = 1000


@dataclass(frozen=True)
class SampleSize:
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


class Bootstrap:
    """One set of resamples of whole groups. Systems that share it are compared on the same draws.

    Every figure is a function of sums over rows, so all resamples together cost one matrix product. With
    `repeats`, each row stands there that many times, which does not add to the sample size.
    """

    def __init__(self, groups: ArrayLike, seed: int, repeats: int = 1) -> None:
        self._repeats = repeats
        random = np.random.default_rng(seed)
        names, self._groups = np.unique(groups, return_inverse=True)
        self.group_count = len(names)
        bundles = min(self.group_count, _MAX_BUNDLES)
        self._bundles = (random.permutation(self.group_count) % bundles)[self._groups]
        draws = random.integers(bundles, size=(RESAMPLES, bundles)) + bundles * np.arange(RESAMPLES)[:, None]
        times_drawn = np.bincount(draws.ravel(), minlength=draws.size).reshape(draws.shape)
        self._weights: NDArray = np.vstack([np.ones(bundles), times_drawn])

    def sums(
        self, rows: NDArray[np.bool_], values: ArrayLike, columns: ArrayLike = 0, width: int = 1
    ) -> Series:
        """The sum in each of `width` columns of the chosen rows' values, of shape (1 + RESAMPLES, width)."""
        cells = self._bundles[rows] * width + np.asarray(columns)
        bundles = self._weights.shape[1]
        table = np.bincount(cells, np.broadcast_to(values, cells.shape), minlength=bundles * width)
        table = table.reshape(bundles, width)
        # One speaker among a thousand touches few of the weights.
        if len(used := np.flatnonzero(table.any(axis=1))) < bundles // 8:
            return self._weights[:, used] @ table[used]
        return self._weights @ table

    def means(self, rows: NDArray[np.bool_], *values: ArrayLike) -> list[Series]:
        """The mean over the chosen rows of each of `values`."""
        count = self.sums(rows, 1.0)
        return [ratio(self.sums(rows, value), count)[:, 0] for value in values]

    def sample_size(self, rows: NDArray[np.bool_], weights: NDArray | None = None) -> SampleSize:
        """The chosen rows' sample size, with Kish's effective count. Rows of weight 0 do not count."""
        shares = np.bincount(self._groups[rows], weights)
        groups = int(np.count_nonzero(shares))
        even_groups = float(shares.sum() ** 2 / (shares**2).sum()) if groups else 0.0
        counted = int(np.count_nonzero(rows if weights is None else weights))
        return SampleSize(groups, even_groups, math.ceil(counted / self._repeats))


def ratio(above: Series, below: Series) -> Series:
    """The quotient, or NaN where there is nothing to divide by."""
    return above / np.where(below > 0, below, np.nan)


def unbounded(series: Series, sample_size: SampleSize) -> Figure:
    """A statistic's value with a symmetric interval."""
    value, margin = series[0], _margin(series, sample_size)
    return _figure(value, value - margin, value + margin)


def bounded(series: Series, sample_size: SampleSize, floor: float = 0.0) -> Figure:
    """The value and interval of a statistic between `floor` and 1, found on the logit scale."""
    span = 1 - floor
    share = (series[0] - floor) / span
    if min(share, 1 - share) < _ROUNDING:
        # Every resample of a perfect score is perfect too, so Wilson's interval on the rows stands in.
        slack = sample_size.reach**2 / (sample_size.rows + sample_size.reach**2)
        low, high = round(share) * (1 - slack), slack + round(share) * (1 - slack)
    else:
        factor = _factor(_margin(series, sample_size) / span, share * (1 - share))
        low, high = share / (share + (1 - share) * factor), share / (share + (1 - share) / factor)
    return _figure(series[0], floor + span * low, floor + span * high)


def one_sided(series: Series, sample_size: SampleSize, bound: float = 0.0) -> Figure:
    """The value and interval of a statistic that cannot cross `bound`, on the log scale of its distance."""
    distance = series[0] - bound
    factor = _factor(_margin(series, sample_size), abs(distance))
    return _figure(series[0], *sorted([bound + distance / factor, bound + distance * factor]))


def summed_gaps(gaps: Series, sample_size: SampleSize) -> Figure:
    """The value and interval of a sum of absolute gaps, one a column.

    Noise alone makes such a sum positive, so the low end takes off all that noise could have added.
    """
    series = np.abs(gaps).sum(axis=1)
    noise = np.quantile(np.nan_to_num(np.abs(gaps[1:] - gaps[0]).sum(axis=1)), LEVEL)
    low = series[0] - noise * sample_size.reach / _NORMAL_REACH
    return _figure(series[0], np.maximum(low, 0), np.minimum(series[0] + _margin(series, sample_size), 1))


def _margin(series: Series, sample_size: SampleSize) -> float:
    resampled = series[1:][np.isfinite(series[1:])]
    return float(resampled.std()) * sample_size.reach if len(resampled) else math.nan


def _factor(margin: float, slope: float) -> float:
    return float(np.exp(np.minimum(margin / max(slope, _ROUNDING), 30)))


def _figure(value: float, low: float, high: float) -> Figure:
    if not math.isfinite(value):
        return {"value": None, "low": None, "high": None}
    if not math.isfinite(low + high):
        return {"value": float(value), "low": None, "high": None}
    return {"value": float(value), "low": float(min(low, value)), "high": float(max(high, value))}
