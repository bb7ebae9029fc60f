"""What a model says of some rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Scores:
    """Arrays of shape (1 + branches, rows, outputs): the fusion, then each branch. NaN is no score.

    `values` are calibrated probabilities, or numbers. The largest of `decisive` is the predicted class:
    in a balanced recipe it holds the probabilities that would apply were all classes equally common.
    `worst` is the most telling stretch of each long row. `uncovered` marks rows that have no score
    because of their language.
    """

    values: np.ndarray
    decisive: np.ndarray
    reasons: list[str | None]
    worst: np.ndarray
    uncovered: np.ndarray

    @classmethod
    def join(cls, parts: Sequence["Scores"]) -> "Scores":
        values = np.concatenate([part.values for part in parts], axis=1)
        decisive = np.concatenate([part.decisive for part in parts], axis=1)
        reasons = [reason for part in parts for reason in part.reasons]
        worst = np.concatenate([part.worst for part in parts])
        return cls(values, decisive, reasons, worst, np.concatenate([part.uncovered for part in parts]))

    def take(self, rows: np.ndarray) -> "Scores":
        """The scores at `rows`, where -1 stands for a row without any."""
        values, decisive = self.values[:, rows], self.decisive[:, rows]
        values[:, rows < 0] = decisive[:, rows < 0] = np.nan
        reasons = [self.reasons[row] if row >= 0 else None for row in rows]
        return Scores(values, decisive, reasons, self.worst[rows], self.uncovered[rows] & (rows >= 0))
