"""An extractor's numbers as a branch's features, standardised on the training rows."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from nadakata.core.clip import Clip
from nadakata.recipes.features.protocol import Effects

# One wild measure, such as a pitch read an octave off, must not decide a row.
_LIMIT_IN_DEVIATIONS = 5


class _Standardised:
    """A measure that could not be taken counts as the mean, and one that never varied as nothing."""

    _mean: np.ndarray
    _scale: np.ndarray

    @property
    def width(self) -> int:
        return len(self._mean)

    def fit(self, prepared: np.ndarray) -> None:
        mean, deviation = prepared.mean(axis=0), prepared.std(axis=0)
        gaps = np.isnan(mean)
        known = np.ma.masked_invalid(prepared[:, gaps])
        mean[gaps], deviation[gaps] = known.mean(axis=0).filled(0), known.std(axis=0).filled(0)
        varies = deviation > 1e-5 * np.abs(mean)
        self._mean, self._scale = mean, np.divide(1, deviation, out=np.zeros_like(mean), where=varies)

    def transform(self, prepared: np.ndarray) -> np.ndarray:
        scaled = prepared - self._mean
        scaled *= self._scale
        scaled[np.isnan(scaled)] = 0
        return scaled.clip(-_LIMIT_IN_DEVIATIONS, _LIMIT_IN_DEVIATIONS, out=scaled)

    def state(self) -> dict[str, Any]:
        return {"mean": self._mean, "scale": self._scale}

    def load_state(self, state: Mapping[str, Any]) -> None:
        self._mean, self._scale = state["mean"], state["scale"]


class NamedFeatures(_Standardised):
    """Some `columns` of the measure `source`, each with its meaning in plain words."""

    def __init__(self, source: str, columns: Sequence[int], meanings: Sequence[str]) -> None:
        self._source, self._columns, self._meanings = source, list(columns), meanings

    def prepare(self, clips: Sequence[Clip]) -> np.ndarray:
        return np.stack([clip.features[self._source].ravel() for clip in clips])[:, self._columns]

    def name_effects(self, clip: Clip, columns: np.ndarray, effects: np.ndarray) -> Effects:
        """High and low are against the mean of the training rows."""
        values = self.transform(self.prepare([clip]))[0]
        named: Effects = defaultdict(float)
        for column, effect in zip(columns.tolist(), effects.tolist(), strict=True):
            if values[column]:
                named[f"{'high' if values[column] > 0 else 'low'} {self._meanings[column]}"] += effect
        return named


class UnnamedFeatures(_Standardised):
    """No single unit of an encoder means anything to a reader, so they are named as one."""

    def __init__(self, source: str, meaning: str) -> None:
        self._source, self._meaning = source, meaning

    def prepare(self, clips: Sequence[Clip]) -> np.ndarray:
        return np.stack([clip.features[self._source].ravel() for clip in clips])

    def name_effects(self, clip: Clip, columns: np.ndarray, effects: np.ndarray) -> Effects:
        return {self._meaning: float(effects.sum())}


class StarterFeatures:
    """A starter's log-odds as they are."""

    width = 1

    def __init__(self, source: str) -> None:
        self._source = source

    def prepare(self, clips: Sequence[Clip]) -> np.ndarray:
        return np.stack([clip.features[self._source] for clip in clips]).astype(np.float64)

    def fit(self, prepared: np.ndarray) -> None:
        pass

    def transform(self, prepared: np.ndarray) -> np.ndarray:
        return prepared

    def name_effects(self, clip: Clip, columns: np.ndarray, effects: np.ndarray) -> Effects:
        """What the starter found, scaled as the head scales its score."""
        log_odds = float(clip.features[self._source][0])
        slope = float(effects.sum()) / log_odds if log_odds else 0.0
        return {name: slope * effect for name, effect in clip.evidence[self._source].items()}

    def state(self) -> dict[str, Any]:
        return {"width": self.width}

    def load_state(self, state: Mapping[str, Any]) -> None:
        pass
