"""Figures for predicted numbers."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from nadakata.evaluation.bootstrap import Bootstrap, ratio
from nadakata.evaluation.intervals import Series, bounded, one_sided


class Regression:
    """One system's predictions on the chosen rows."""

    def __init__(
        self, bootstrap: Bootstrap, targets: NDArray, scores: NDArray, rows: NDArray[np.bool_]
    ) -> None:
        self._bootstrap, self._rows = bootstrap, rows
        # Centred, so that variances of large numbers keep their digits.
        centre = targets.mean()
        self._truth, self._predicted = targets[rows] - centre, scores[rows] - centre
        self.evidence = bootstrap.evidence(rows)

    def headline(self) -> Series:
        """Root mean squared error."""
        return np.sqrt(self._bootstrap.means(self._rows, (self._predicted - self._truth) ** 2)[0])

    def figures(self) -> dict[str, Any]:
        truth, predicted = self._truth, self._predicted
        absolute, truth_mean, predicted_mean, truth_square, product = self._bootstrap.means(
            self._rows, np.abs(predicted - truth), truth, predicted, truth**2, truth * predicted
        )
        rmse = self.headline()
        variance = truth_square - truth_mean**2
        variance[variance < 1e-12 * truth_square] = 0
        covariance = product - truth_mean * predicted_mean
        return {
            "rmse": one_sided(rmse, self.evidence),
            "mae": one_sided(absolute, self.evidence),
            "r2": one_sided(1 - ratio(rmse**2, variance), self.evidence, bound=1),
            "ccc": bounded(ratio(2 * covariance, rmse**2 + 2 * covariance), self.evidence, floor=-1),
        }
