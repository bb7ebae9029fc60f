"""From the branches' raw scores to evidence, and from evidence to probabilities and decisions."""

import math
from dataclasses import dataclass, replace

import numpy as np

from nadakata.core.errors import UsageError
from nadakata.fusion.blend import Blend
from nadakata.fusion.pooling import Pooling
from nadakata.fusion.threshold import Threshold
from nadakata.io.options import share
from nadakata.model.scores import Scores
from nadakata.model.target import Target

NOT_COVERED = "not covered"


@dataclass(frozen=True, eq=False)
class Verdicts:
    """`usual` is each class's share of the training rows, or the numbers' mean and deviation.

    A model that learnt from long rows has a `calibration` of their pooled evidence, and its own `peaks`.
    In any other, the class that counts as flagged is the peak. A row is called unsure when its
    likeliest class's decisive probability is below `unsure`.
    """

    target: Target
    balance: bool
    usual: np.ndarray
    tails: np.ndarray
    peaks: tuple[int, ...] = ()
    calibration: Blend | None = None
    threshold: Threshold | None = None
    unsure: float = 0.0

    def pool(self, evidence: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each row's evidence from that of its `counts` stretches, and its most telling stretch."""
        flagged = self.target.flagged
        peaks = self.peaks if self.calibration or flagged is None else (flagged,)
        pooling, starts = Pooling(peaks, self.tails), np.cumsum(counts) - counts
        pooled, worst = evidence[:, starts], np.zeros(len(counts), dtype=int)
        for row in np.flatnonzero(counts > 1):
            own = [pooling.pool(system[starts[row] : starts[row] + counts[row]]) for system in evidence]
            pooled[:, row], worst[row] = [result for result, _ in own], own[0][1]
        if self.calibration:
            pooled[0] = self.calibration.apply(pooled[:1])
        return pooled, worst

    def scores(self, evidence: np.ndarray, worst: np.ndarray | None = None) -> Scores:
        """Without reasons."""
        rows = evidence.shape[1]
        shift = self.threshold.decide if self.threshold else None
        values, decisive = self.target.link(evidence, self.usual, balance=self.balance, shift=shift)
        worst = np.zeros(rows, dtype=int) if worst is None else worst
        return Scores(values, decisive, [None] * rows, worst, np.zeros(rows, dtype=bool))

    def labels(self, scores: Scores) -> list[str | float | None]:
        """Each row's class or number. None where it has no score."""
        rows = zip(scores.decisive[0].tolist(), scores.uncovered.tolist(), strict=True)
        uncovered = NOT_COVERED if self.target.categorical else None
        return [uncovered if withheld else self.target.decide(row, self.unsure) for row, withheld in rows]

    def adjusted(
        self, positive: object, threshold: float | str | None, unsure: float | str | None
    ) -> "Verdicts":
        """The rule with a user's choices, each of which may be None. Raises UsageError."""
        target = self.target.with_positive(positive)
        if target.classes and target.flagged is not None:
            target = target.with_positive(target.classes[target.flagged])
        rule = replace(self, target=target)
        if threshold is not None:
            if target.flagged is None:
                raise UsageError(
                    "--threshold is the probability above which one class is flagged. Name it with --positive."
                )
            probability = share("--threshold", threshold)
            rule = replace(
                rule, threshold=Threshold(target.flagged, math.log(probability / (1 - probability)))
            )
        if unsure is not None:
            if target.classes is None:
                raise UsageError("--unsure is for classes, and this model predicts a number.")
            if (least := share("--unsure", unsure)) <= 1 / target.outputs:
                raise UsageError(
                    f"--unsure is how sure an answer must be, and one of {target.outputs} classes is always at "
                    f"least {1 / target.outputs:.2f} sure. Try 0.8."
                )
            rule = replace(rule, unsure=least)
        return rule
