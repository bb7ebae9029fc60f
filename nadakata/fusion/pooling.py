"""From the evidence of a recording's stretches to that of the whole.

A class that one moment can decide, such as abuse, counts at its **peak**. Others count by their mean.
"""

from dataclasses import dataclass

import numpy as np

# How many long recordings without the class may be flagged by chance, where single clips are flagged less.
_CHANCE_FLAGS = 0.05
_TAIL_SHARE, _FEWEST_IN_TAIL = 0.1, 5
_NARROWEST_TAIL, _WIDEST_TAIL = 0.3, 2.0
# Calibrated evidence has no wider tail, so this is safe where none was measured.
UNKNOWN_TAIL = (1.0, 1.0)


@dataclass(frozen=True, eq=False)
class Pooling:
    """`tails[c]` describes class c's evidence in clips of other classes: how fast it thins out towards high
    values, and how many stretches may be tried before one passes the bar by chance.
    """

    peaks: tuple[int, ...]
    tails: np.ndarray

    def pool(self, evidence: np.ndarray) -> tuple[np.ndarray, int]:
        """From (stretches, outputs), where NaN is no score, to (outputs,) and the most telling stretch."""
        scored = np.flatnonzero(~np.isnan(evidence[:, 0]))
        if len(scored) < 2:
            only = int(scored[0]) if len(scored) else 0
            return evidence[only], only
        evidence = evidence[scored]
        pooled = evidence.mean(axis=0)
        if not self.peaks:
            lead = evidence[:, 0] if len(pooled) == 1 else margins(evidence, (int(pooled.argmax()),))[:, 0]
            return pooled, int(scored[lead.argmax()])
        above = margins(evidence, self.peaks)
        pooled -= np.delete(pooled, self.peaks).max()
        pooled[list(self.peaks)] = [
            _peak(own, *self.tails[c]) for own, c in zip(above.T, self.peaks, strict=True)
        ]
        return pooled, int(scored[above[:, pooled[list(self.peaks)].argmax()].argmax()])


def margins(evidence: np.ndarray, peaks: tuple[int, ...]) -> np.ndarray:
    """How far each of `peaks` stands above the likeliest class that is not one."""
    return evidence[:, list(peaks)] - np.delete(evidence, peaks, axis=1).max(axis=1, keepdims=True)


def _peak(scores: np.ndarray, width: float, free: float) -> float:
    """Simes's rule: the more stretches were tried for each that stands out, the higher it must stand."""
    tries = len(scores) / np.arange(1, len(scores) + 1)
    return float((np.sort(scores)[::-1] - width * np.log(tries / free).clip(0)).max())


def fit_tails(evidence: np.ndarray, targets: np.ndarray, bars: np.ndarray) -> np.ndarray:
    """An exponential tail for each class, from out-of-fold `evidence`. `bars` are the margins that flag."""
    tails = np.tile(UNKNOWN_TAIL, (evidence.shape[1], 1))
    for c in range(len(tails) if len(tails) > 1 else 0):
        others = np.sort(margins(evidence[(targets != c) & ~np.isnan(evidence[:, 0])], (c,))[:, 0])[::-1]
        if (count := max(_FEWEST_IN_TAIL, int(_TAIL_SHARE * len(others)))) < len(others):
            width = np.clip((others[:count] - others[count]).mean(), _NARROWEST_TAIL, _WIDEST_TAIL)
            log_flagged = np.log(count / len(others)) + (others[count] - bars[c]) / width
            # A few clips cannot vouch for a rate far below one in their number.
            tails[c] = width, max(1.0, _CHANCE_FLAGS / max(np.exp(min(log_flagged, 0)), 0.5 / len(others)))
    return tails
