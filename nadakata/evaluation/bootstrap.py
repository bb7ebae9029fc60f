"""Resampling of whole groups.

Every figure is a function of sums over rows, so all resamples together cost one matrix product.
"""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

from nadakata.evaluation.intervals import Evidence, Series

RESAMPLES = 1000
# More groups are bundled at random. Bundles are as independent as their groups, and bound the cost.
_MAX_BUNDLES = 1000


class Bootstrap:
    """One set of resamples. Systems that share it are compared on the same draws.

    With `repeats`, each row stands there that many times, which makes it no more evidence.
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
        """Adds the value of each chosen row into its column. Shape (1 + RESAMPLES, width)."""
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

    def evidence(self, rows: NDArray[np.bool_], weights: NDArray | None = None) -> Evidence:
        """What the chosen rows amount to, by Kish's effective count. Rows of weight 0 do not count."""
        shares = np.bincount(self._groups[rows], weights)
        groups = int(np.count_nonzero(shares))
        even_groups = float(shares.sum() ** 2 / (shares**2).sum()) if groups else 0.0
        counted = int(np.count_nonzero(rows if weights is None else weights))
        return Evidence(groups, even_groups, math.ceil(counted / self._repeats))


def ratio(above: Series, below: Series) -> Series:
    """NaN where there is nothing to divide by."""
    return above / np.where(below > 0, below, np.nan)
