"""Flagging one class at a chosen rate of false alarms, or of finds."""

import math
from dataclasses import dataclass

import numpy as np

from nadakata.model.target import log_softmax

# Rows on the rarer side of the bar. With this many, the true rate is mostly within half and twice the aim.
_FEWEST_BEYOND = 5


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


def fit_threshold(odds: np.ndarray, *, false_alarms: float | None, recall: float | None) -> float:
    """The bar, from the out-of-fold log-odds of the rows that the aim is about."""
    # Weibull's positions give a new row the wanted chance of passing. Ties fall on the aim's side.
    bar = float(np.quantile(odds, 1 - (recall or false_alarms or 0), method="weibull"))
    return bar + (-1e-6 if recall else 1e-6)


def doubt_threshold(rows: int, *, false_alarms: float | None, recall: float | None) -> str | None:
    """A warning if so many `rows` are too few to set a threshold by."""
    rate = recall or false_alarms or 0
    rarer = min(rate, 1 - rate)
    wanted = math.ceil(_FEWEST_BEYOND / rarer - 1e-9) if rarer else 0
    if rows and rows >= wanted:
        return None
    aim, kind = ("recall", "the positive class") if recall else ("false alarms", "the other classes")
    aim = f"{100 * rate:g}% {aim}"
    if not rows:
        return f"No threshold was set for {aim}: no row of {kind} was scored by a model that never saw it."
    # Past the most extreme row, the bar can go no further.
    nearest = min(max(rate, 1 / (rows + 1)), rows / (rows + 1))
    expected = f"about {nearest:.1%}" if nearest != rate else "far from it"
    return (
        f"The threshold for {aim} rests on only {rows:,} rows of {kind}, so on new rows the rate may be "
        f"{expected}. It takes about {wanted:,} such rows."
    )
