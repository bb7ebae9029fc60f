"""An extractor's numbers as a branch's features, standardised on the training rows."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from nadakata.acoustic import prosody_sets
from nadakata.core.clip import Clip
from nadakata.recipes.features import Effects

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


class ProsodyFeatures(_Standardised):
    def __init__(self, names: Sequence[str]) -> None:
        self._names = names
        self._columns = [prosody_sets.NAMES.index(name) for name in names]

    def prepare(self, clips: Sequence[Clip]) -> np.ndarray:
        return np.stack([clip.features["prosody"] for clip in clips])[:, self._columns]

    def name_effects(self, clip: Clip, columns: np.ndarray, effects: np.ndarray) -> Effects:
        """High and low are against the mean of the training rows."""
        values = self.transform(self.prepare([clip]))[0]
        named: Effects = defaultdict(float)
        for column, effect in zip(columns.tolist(), effects.tolist(), strict=True):
            if values[column]:
                measure = prosody_sets.DESCRIPTIONS[self._names[column]]
                named[f"{'high' if values[column] > 0 else 'low'} {measure}"] += effect
        return named


class VoiceFeatures(_Standardised):
    def prepare(self, clips: Sequence[Clip]) -> np.ndarray:
        return np.stack([clip.features["voice"].ravel() for clip in clips])

    def name_effects(self, clip: Clip, columns: np.ndarray, effects: np.ndarray) -> Effects:
        """No single unit of the encoder means anything to a reader, so they are named as one."""
        return {"overall sound of the speech": float(effects.sum())}
