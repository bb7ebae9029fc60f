"""What training minimises, for classes and for numbers, and how its answers are judged."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional


@dataclass(frozen=True, eq=False)
class Classes:
    """`targets` count from 0. With `balance`, every class weighs the same however few its rows."""

    targets: np.ndarray
    outputs: int
    balance: bool
    smoothing: float
    centre = 0.0
    unit = 1.0
    softenings = tuple(0.85**power for power in range(9))

    @property
    def strata(self) -> np.ndarray:
        return self.targets

    def weights(self, rows: np.ndarray) -> np.ndarray:
        """One for each of `rows`, with a mean of 1."""
        own = self.targets[rows]
        weights = 1 / np.bincount(own)[own] if self.balance else np.ones(len(own))
        return weights / weights.mean()

    def losses(self, scores: Tensor, rows: np.ndarray) -> Tensor:
        targets = torch.as_tensor(self.targets[rows], device=scores.device)
        return functional.cross_entropy(scores, targets, reduction="none", label_smoothing=self.smoothing)

    def measures(self, scores: np.ndarray, rows: np.ndarray) -> dict[str, float]:
        truth, answers = self.targets[rows], scores.argmax(axis=1)
        right, true, said = (
            np.bincount(own, minlength=self.outputs) for own in (truth[truth == answers], truth, answers)
        )
        return {
            "accuracy": float(right.sum() / len(rows)),
            "uar": float(np.mean(right[true > 0] / true[true > 0])),
            "f1": float(np.mean(2 * right[true > 0] / (true + said)[true > 0])),
        }

    def collapse(self, scores: np.ndarray, rows: np.ndarray) -> str | None:
        if np.ptp(scores.argmax(axis=1)) == 0 < np.ptp(self.targets[rows]):
            return "collapsed to one class"
        return None


@dataclass(frozen=True, eq=False)
class Numbers:
    """Squared error in units of `unit`, so that a loss of 1 is that of always answering `centre`."""

    targets: np.ndarray
    centre: float
    unit: float
    outputs = 1
    softenings = (1.0,)

    @property
    def strata(self) -> np.ndarray:
        return np.zeros(len(self.targets), dtype=np.intp)

    def weights(self, rows: np.ndarray) -> np.ndarray:
        return np.ones(len(rows))

    def losses(self, scores: Tensor, rows: np.ndarray) -> Tensor:
        targets = torch.as_tensor(self.targets[rows], dtype=torch.float32, device=scores.device)
        return ((scores[:, 0] - targets) / self.unit).square()

    def measures(self, scores: np.ndarray, rows: np.ndarray) -> dict[str, float]:
        return {"mae": float(np.abs(scores[:, 0] - self.targets[rows]).mean())}

    def collapse(self, scores: np.ndarray, rows: np.ndarray) -> str | None:
        return "collapsed to one value" if scores.std() < 1e-3 * self.targets[rows].std() else None


Objective = Classes | Numbers
