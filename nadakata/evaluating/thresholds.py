"""The threshold for a wanted rate of false alarms or recall, and how it fares on rows that did not set it."""

from collections.abc import Callable
from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from typing import Any, Literal

import numpy as np

from nadakata.fusion.decision import fit_threshold, threshold_warning

Aim = Literal["false_alarms", "recall"]

_FOLDS = 10
# Beyond these log-odds a probability is 1 in floating point, which `--threshold` refuses.
_WIDEST_ODDS = 34.0


@dataclass(frozen=True, eq=False)
class ThresholdRows:
    """Some rows' log-odds of the positive class, which of them are `positive`, and their `groups`."""

    odds: np.ndarray
    positive: np.ndarray
    groups: np.ndarray

    def choose(self, aim: Aim, wanted: float, seed: int) -> dict[str, Any] | None:
        """The threshold, and its rates. None without rows of the kind that the aim is about.

        `on_these_rows` are the threshold's own rates, which flatter it. `false_alarms` and `recall` are
        cross-fitted: each fold of groups is judged by a threshold that the other folds set.
        """
        about, rates = self._about(aim), _rates_of(aim, wanted)
        if not about.any():
            return None
        bar = fit_threshold(self.odds[about], **rates)
        threshold = _shortest(bar, self.odds, up=aim == "false_alarms")
        return {
            "threshold": threshold,
            "aim": aim,
            "wanted": wanted,
            "rows": int(about.sum()),
            **self._cross_fitted(about, lambda odds: fit_threshold(odds, **rates), seed),
            "on_these_rows": self._rates(self.odds > _log_odds(threshold), np.ones(len(about), bool)),
            "warning": threshold_warning(int(about.sum()), **rates),
        }

    def _about(self, aim: Aim) -> np.ndarray:
        return self.positive if aim == "recall" else ~self.positive

    def _cross_fitted(
        self, about: np.ndarray, fit: Callable[[np.ndarray], float], seed: int
    ) -> dict[str, float | None]:
        names, groups = np.unique(self.groups, return_inverse=True)
        folds = (np.random.default_rng(seed).permutation(len(names)) % _FOLDS)[groups]
        bars = np.full(len(folds), np.nan)
        for fold in np.unique(folds):
            if (others := about & (folds != fold)).any():
                bars[folds == fold] = fit(self.odds[others])
        return self._rates(self.odds > bars, ~np.isnan(bars))

    def _rates(self, flagged: np.ndarray, among: np.ndarray) -> dict[str, float | None]:
        sides = {"false_alarms": flagged[among & ~self.positive], "recall": flagged[among & self.positive]}
        return {name: float(own.mean()) if len(own) else None for name, own in sides.items()}


def _rates_of(aim: Aim, wanted: float) -> dict[str, float | None]:
    return {"false_alarms": None, "recall": None, aim: wanted}


def _log_odds(probability: float) -> float:
    return float(np.log(probability / (1 - probability)))


def _shortest(bar: float, odds: np.ndarray, *, up: bool) -> float:
    """The bar as a probability to type: the shortest, rounded to the aim's side, that flags the same rows."""
    exact = float(1 / (1 + np.exp(-np.clip(bar, -_WIDEST_ODDS, _WIDEST_ODDS))))
    for digits in range(3, 17):
        rounded = float(
            Context(digits, ROUND_CEILING if up else ROUND_FLOOR).create_decimal_from_float(exact)
        )
        if rounded < 1 and np.array_equal(odds > _log_odds(rounded), odds > bar):
            return rounded
    return exact
