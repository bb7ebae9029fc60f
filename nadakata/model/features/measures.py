"""An extractor's numbers as a branch's features, standardised on the training rows."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from nadakata.core.clip import ClipFeatures
from nadakata.heads.inputs import learn_scales, standardise
from nadakata.heads.scorers import row_blocks
from nadakata.model.features.protocol import Effects

# Small enough for the processor's cache.
_BLOCK_CELLS = 100_000


class Scaled:
    """The means and scales that a feature set learnt from its training rows."""

    _mean: np.ndarray
    _scale: np.ndarray

    @property
    def width(self) -> int:
        return len(self._mean)

    def state(self) -> dict[str, Any]:
        return {"mean": self._mean, "scale": self._scale}

    def load_state(self, state: Mapping[str, Any]) -> None:
        if np.ndim(state["mean"]) != 1 or np.shape(state["mean"]) != np.shape(state["scale"]):
            raise ValueError("the means and scales of a feature set do not match")
        self._mean, self._scale = state["mean"], state["scale"]


class _Vectors(Scaled):
    """What is prepared has a vector a row. It is read in blocks, so the only whole copy is the result."""

    def fit(self, prepared: np.ndarray) -> None:
        self._mean, self._scale = learn_scales(block for _, block in _blocks(prepared))

    def transform(self, prepared: np.ndarray) -> np.ndarray:
        X = np.empty((len(prepared), self.width), np.float32)
        for rows, block in _blocks(prepared):
            X[rows] = standardise(block, self._mean, self._scale)
        return X


def _blocks(vectors: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
    for rows in row_blocks(len(vectors), _BLOCK_CELLS // len(vectors[0])):
        yield rows, vectors[rows] if vectors.ndim == 2 else np.stack(list(vectors[rows]))


class NamedFeatures(_Vectors):
    """Some `columns` of the measure `source`, each with its meaning in plain words."""

    def __init__(self, source: str, columns: Sequence[int], meanings: Sequence[str]) -> None:
        self._source, self._columns, self._meanings = source, list(columns), meanings

    def prepare(self, clips: Sequence[ClipFeatures]) -> np.ndarray:
        return np.stack([clip.features[self._source].ravel() for clip in clips])[:, self._columns]

    def name_effects(self, clip: ClipFeatures, columns: np.ndarray, effects: np.ndarray) -> Effects:
        """High and low are against the mean of the training rows."""
        values = (clip.features[self._source].ravel()[self._columns] - self._mean) * self._scale
        named: Effects = defaultdict(float)
        for column, value, effect in zip(
            columns.tolist(), values[columns].tolist(), effects.tolist(), strict=True
        ):
            if value and math.isfinite(value):
                named[f"{'high' if value > 0 else 'low'} {self._meanings[column]}"] += effect
        return named


class UnnamedFeatures(_Vectors):
    """No single unit of an encoder means anything to a reader, so they are named as one."""

    def __init__(self, source: str, meaning: str) -> None:
        self._source, self._meaning = source, meaning

    def prepare(self, clips: Sequence[ClipFeatures]) -> np.ndarray:
        """The clips' own arrays, not copied: they are most of the memory that training takes."""
        return np.fromiter((clip.features[self._source].ravel() for clip in clips), dtype=object)

    def name_effects(self, clip: ClipFeatures, columns: np.ndarray, effects: np.ndarray) -> Effects:
        return {self._meaning: float(effects.sum())}


class StarterFeatures:
    """A starter's log-odds as they are."""

    width = 1

    def __init__(self, source: str) -> None:
        self._source = source

    def prepare(self, clips: Sequence[ClipFeatures]) -> np.ndarray:
        return np.stack([clip.features[self._source] for clip in clips]).astype(np.float64)

    def fit(self, prepared: np.ndarray) -> None:
        pass

    def transform(self, prepared: np.ndarray) -> np.ndarray:
        return prepared

    def name_effects(self, clip: ClipFeatures, columns: np.ndarray, effects: np.ndarray) -> Effects:
        """What the starter found, scaled as the head scales its score."""
        log_odds = float(clip.features[self._source][0])
        slope = float(effects.sum()) / log_odds if log_odds else 0.0
        return {name: slope * effect for name, effect in clip.attributions[self._source].items()}

    def state(self) -> dict[str, Any]:
        return {"width": self.width}

    def load_state(self, state: Mapping[str, Any]) -> None:
        pass
