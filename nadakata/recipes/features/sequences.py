"""Features that keep their order in time, for the networks: an extractor's frames, and n-grams as tokens."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from nadakata.core.clip import Clip
from nadakata.heads.sequences import Sequences
from nadakata.recipes.features.protocol import Effects
from nadakata.recipes.features.words import WordFeatures
from nadakata.text.counts import OrderedCounts

# Wider than a vector's limit: a frame of speech can lie far from a mean that is mostly of silence.
_LIMIT_IN_DEVIATIONS = 8


class FrameFeatures:
    """Each column is standardised over all the frames of the training rows.

    A value that could not be measured counts as the mean, and a column that never varied as nothing.
    """

    def __init__(self, key: str, label: str) -> None:
        self._key, self._label = key, label

    @property
    def width(self) -> int:
        return len(self._mean)

    def prepare(self, clips: Sequence[Clip]) -> Sequences:
        return Sequences(frames=[clip.features[self._key] for clip in clips])

    def fit(self, prepared: Sequences) -> None:
        assert prepared.frames
        counts, sums, squares = np.zeros((3, prepared.frames[0].shape[1]))
        for frames in prepared.frames:
            known = np.isfinite(frames)
            values = np.where(known, frames, 0)
            counts += known.sum(axis=0)
            sums += values.sum(axis=0, dtype=np.float64)
            squares += np.einsum("ij,ij->j", values, values, dtype=np.float64)
        mean = sums / counts.clip(1)
        deviation = np.sqrt((squares / counts.clip(1) - mean**2).clip(0))
        scale = np.divide(1, deviation, out=np.zeros_like(mean), where=deviation > 1e-5 * np.abs(mean))
        self._mean, self._scale = mean.astype(np.float32), scale.astype(np.float32)

    def transform(self, prepared: Sequences) -> Sequences:
        return Sequences(frames=[self._standardised(frames) for frames in prepared.frames or ()])

    def name_effects(self, clip: Clip, columns: np.ndarray, effects: np.ndarray) -> Effects:
        """A network reads patterns across columns and steps, so the set is named as one."""
        return {self._label: float(effects.sum())}

    def state(self) -> dict[str, Any]:
        return {"mean": self._mean, "scale": self._scale}

    def load_state(self, state: Mapping[str, Any]) -> None:
        if np.ndim(state["mean"]) != 1 or np.shape(state["mean"]) != np.shape(state["scale"]):
            raise ValueError(f"the means and scales of {self._label} do not match")
        self._mean, self._scale = state["mean"], state["scale"]

    def _standardised(self, frames: np.ndarray) -> np.ndarray:
        scaled = np.where(np.isfinite(frames), frames, self._mean)
        scaled -= self._mean
        scaled *= self._scale
        scaled.clip(-_LIMIT_IN_DEVIATIONS, _LIMIT_IN_DEVIATIONS, out=scaled)
        scaled.flags.writeable = False  # So that a GPU may keep its copy between fits.
        return scaled


class TokenFeatures(WordFeatures):
    """A token is its n-gram's column plus 1, since 0 is none. Unknown n-grams are left out."""

    @property
    def width(self) -> int:
        return super().width + 1

    def prepare(self, clips: Sequence[Clip]) -> OrderedCounts:
        return self._ngrams.count_in_order([clip.transcript for clip in clips])

    def transform(self, prepared: OrderedCounts) -> Sequences:  # type: ignore[override]
        columns, weights = self._ngrams.sequences(prepared)
        return Sequences(tokens=[own + 1 for own in columns], weights=weights, vocabulary=self.width)

    def name_effects(self, clip: Clip, columns: np.ndarray, effects: np.ndarray) -> Effects:
        return super().name_effects(clip, columns - 1, effects)
