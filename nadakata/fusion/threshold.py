"""Flagging one class at a chosen rate of false alarms, or of finds."""

from dataclasses import dataclass

import numpy as np

from nadakata.fusion.blend import log_softmax


@dataclass(frozen=True)
class Threshold:
    """The class `positive` is predicted when the log-odds of its probability pass `log_odds`."""

    positive: int
    log_odds: float

    @property
    def probability(self) -> float:
        return float(np.exp(-np.logaddexp(0, -self.log_odds)))

    def decide(self, logs: np.ndarray, decisive: np.ndarray) -> np.ndarray:
        """From log-probabilities and the logits that would else decide, to logits that keep the threshold."""
        others = np.delete(decisive, self.positive, axis=1).max(axis=1, keepdims=True)
        shifted = decisive - others
        shifted[:, self.positive] = log_odds_of(logs, self.positive) - self.log_odds
        return shifted


def log_odds_of(logits: np.ndarray, positive: int) -> np.ndarray:
    rest = np.delete(logits, positive, axis=1)
    return logits[:, positive] - (rest - log_softmax(rest))[:, 0]


def fit_threshold(
    logs: np.ndarray, targets: np.ndarray, positive: int, *, false_alarms: float | None, recall: float | None
) -> Threshold | None:
    """From out-of-fold log-probabilities. None if no row of the kind that the aim is about has a score."""
    odds = log_odds_of(logs, positive)
    own = odds[~np.isnan(odds) & ((targets == positive) == (recall is not None))]
    if not len(own):
        return None
    # Weibull's positions give a new row the wanted chance of passing. Ties fall on the aim's side.
    bar = float(np.quantile(own, 1 - (recall or false_alarms or 0), method="weibull"))
    return Threshold(positive, bar + (-1e-6 if recall else 1e-6))
