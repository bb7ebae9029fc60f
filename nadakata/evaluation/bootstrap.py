"""Intervals from resampling whole groups.

Every figure is a function of sums over rows, so all resamples together cost one matrix product.
"""

from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike, NDArray

LEVEL = 0.95
RESAMPLES = 2000
MIN_GROUPS = 5
# More groups are bundled at random. Bundles are as independent as their groups, and bound the cost.
_MAX_BUNDLES = 1000

Figure = dict[str, float | None]
Series = NDArray[np.float64]
"""A statistic of the data itself at index 0, then of each resample."""


class Bootstrap:
    """One set of resamples. Systems that share it are compared on the same draws."""

    def __init__(self, groups: ArrayLike, seed: int) -> None:
        random = np.random.default_rng(seed)
        names, self._groups = np.unique(groups, return_inverse=True)
        self.group_count = len(names)
        bundles = min(self.group_count, _MAX_BUNDLES)
        self._bundles = (random.permutation(self.group_count) % bundles)[self._groups]
        draws = random.integers(bundles, size=(RESAMPLES, bundles)) + bundles * np.arange(RESAMPLES)[:, None]
        times_drawn = np.bincount(draws.ravel(), minlength=draws.size).reshape(draws.shape)
        self._weights = np.vstack([np.ones(bundles), times_drawn])

    def sums(
        self, rows: NDArray[np.bool_], values: ArrayLike, columns: ArrayLike = 0, width: int = 1
    ) -> Series:
        """Adds the value of each chosen row into its column. Shape (1 + RESAMPLES, width)."""
        cells = self._bundles[rows] * width + np.asarray(columns)
        bundles = self._weights.shape[1]
        table = np.bincount(cells, np.broadcast_to(values, cells.shape), minlength=bundles * width)
        return self._weights @ table.reshape(bundles, width)

    def means(self, rows: NDArray[np.bool_], *values: ArrayLike) -> list[Series]:
        """The mean over the chosen rows of each of `values`."""
        count = self.sums(rows, 1.0)
        return [ratio(self.sums(rows, value), count)[:, 0] for value in values]

    def effective_groups(self, rows: NDArray[np.bool_], weights: NDArray[np.float64] | None = None) -> float:
        """How many equal groups the chosen rows are worth (Kish 1965); 0 if too few for an interval."""
        shares = np.bincount(self._groups[rows], weights)
        if np.count_nonzero(shares) < MIN_GROUPS:
            return 0.0
        return float(shares.sum() ** 2 / (shares**2).sum())


def ratio(above: Series, below: Series) -> Series:
    """NaN where there is nothing to divide by."""
    return above / np.where(below > 0, below, np.nan)


def figure(series: Series, groups: float) -> Figure:
    """A statistic with its interval, which rests on `groups` effective groups."""
    value, resampled = float(series[0]), series[1:][np.isfinite(series[1:])]
    if not np.isfinite(value):
        return {"value": None, "low": None, "high": None}
    if not groups or not len(resampled):
        return {"value": value, "low": None, "high": None}
    tail = NormalDist().cdf(-_reach(groups))
    low, high = np.quantile(resampled, [tail, 1 - tail])
    return {"value": value, "low": min(float(low), value), "high": max(float(high), value)}


def _reach(groups: float) -> float:
    """How many bootstrap deviations an interval spans each way (Hesterberg 2015)."""
    freedom = max(groups - 1, 2)
    z = NormalDist().inv_cdf((1 + LEVEL) / 2)
    # Student's quantile by Abramowitz and Stegun 26.7.5, which spares importing SciPy.
    terms = (
        z,
        (z**3 + z) / 4,
        (5 * z**5 + 16 * z**3 + 3 * z) / 96,
        (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384,
    )
    return sum(term / freedom**power for power, term in enumerate(terms)) * (1 + 1 / freedom) ** 0.5
