"""A branch's feature sets: what each learns from the training rows, and how it names its attributions."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, Protocol

import numpy as np

from nadakata.core.clip import ClipFeatures
from nadakata.extraction.request import TRANSCRIPT
from nadakata.heads.inputs import Sequences, learn_scales, standardise
from nadakata.heads.scorers import Matrix, row_blocks

# A phrase for the user, and how far the thing that it names moved a row's score.
Attributions = dict[str, float]


# Small enough for the processor's cache.
_BLOCK_CELLS = 100_000
# Wider than a vector's limit: a frame of speech can lie far from a mean that is mostly of silence.
_LIMIT_IN_DEVIATIONS = 8


class Features(Protocol):
    """A feature set of a branch: it learns from the training rows, and gives a head its columns."""

    @property
    def width(self) -> int:
        """The number of columns, once fitted."""

    def prepare(self, clips: Sequence[ClipFeatures]) -> Any:
        """The work that learns nothing. Its result can be indexed by rows, so all folds share one call."""

    def fit(self, prepared: Any) -> None:
        """Learn from the training rows."""

    def transform(self, prepared: Any) -> Matrix:
        """The head's input for some prepared rows."""

    def name_attributions(
        self, clip: ClipFeatures, columns: np.ndarray, attributions: np.ndarray
    ) -> Attributions:
        """Gather the `attributions` of a row's `columns` under names that a user knows."""

    def state(self) -> dict[str, Any]:
        """What `fit` learnt: arrays, or values that JSON can hold."""

    def load_state(self, state: Mapping[str, Any]) -> None:
        """Restore what `state` gave."""


def has_source(clip: ClipFeatures, source: str) -> bool:
    """Whether the clip has a transcript with something in it, or any of the named extractor's features."""
    if source == TRANSCRIPT:
        return clip.has_words
    return source in clip.features and not np.isnan(clip.features[source]).all()


def without_silence(clips: Sequence[ClipFeatures]) -> list[ClipFeatures]:
    """The clips, with no features left in those that hold no speech, nor in such segments.

    The encoder describes silence too, but a model of speech has no verdict on it.
    """
    return [
        replace(clip, segments=tuple(without_silence(clip.segments)))
        if clip.segments
        else replace(clip, features={})
        if is_silent(clip)
        else clip
        for clip in clips
    ]


def is_silent(clip: ClipFeatures) -> bool:
    """Whether words or a voiced sound were looked for, and neither was found."""
    prosody = [key for key in clip.features if key.startswith("prosody")]
    listened = clip.transcript is not None or bool(prosody)
    return listened and not (clip.segments or any(has_source(clip, key) for key in [TRANSCRIPT, *prosody]))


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
    """A feature set with one vector a row. It works in blocks, so the only whole copy is the result."""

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
    """Some `columns` of the features `source`, each with its meaning in plain words."""

    def __init__(self, source: str, columns: Sequence[int], meanings: Sequence[str]) -> None:
        self._source, self._columns, self._meanings = source, list(columns), meanings

    def prepare(self, clips: Sequence[ClipFeatures]) -> np.ndarray:
        return np.stack([clip.features[self._source].ravel() for clip in clips])[:, self._columns]

    def name_attributions(
        self, clip: ClipFeatures, columns: np.ndarray, attributions: np.ndarray
    ) -> Attributions:
        """Each column as high or low, against the mean of the training rows."""
        values = (clip.features[self._source].ravel()[self._columns] - self._mean) * self._scale
        named: Attributions = defaultdict(float)
        for column, value, attribution in zip(
            columns.tolist(), values[columns].tolist(), attributions.tolist(), strict=True
        ):
            if value and math.isfinite(value):
                named[f"{'high' if value > 0 else 'low'} {self._meanings[column]}"] += attribution
        return named


class UnnamedFeatures(_Vectors):
    """An encoder's vector. No single unit of it means anything to a reader, so all are named as one."""

    def __init__(self, source: str, meaning: str) -> None:
        self._source, self._meaning = source, meaning

    def prepare(self, clips: Sequence[ClipFeatures]) -> np.ndarray:
        """The clips' own arrays, not copied: they are most of the memory that training takes."""
        return np.fromiter((clip.features[self._source].ravel() for clip in clips), dtype=object)

    def name_attributions(
        self, clip: ClipFeatures, columns: np.ndarray, attributions: np.ndarray
    ) -> Attributions:
        return {self._meaning: float(attributions.sum())}


class MeaningFeatures(UnnamedFeatures):
    """A sentence embedding of about unit length, so that it can stand beside TF-IDF under one penalty."""

    def transform(self, prepared: np.ndarray) -> np.ndarray:
        return super().transform(prepared) / np.float32(math.sqrt(self.width))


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

    def name_attributions(
        self, clip: ClipFeatures, columns: np.ndarray, attributions: np.ndarray
    ) -> Attributions:
        """What the starter found, scaled as the head scales its score."""
        log_odds = float(clip.features[self._source][0])
        slope = float(attributions.sum()) / log_odds if log_odds else 0.0
        return {name: slope * attribution for name, attribution in clip.attributions[self._source].items()}

    def state(self) -> dict[str, Any]:
        return {"width": self.width}

    def load_state(self, state: Mapping[str, Any]) -> None:
        pass


class FrameFeatures(Scaled):
    """Frames in their order in time, for the networks. Columns are standardised over all training frames."""

    def __init__(self, key: str, label: str) -> None:
        self._key, self._label = key, label

    def prepare(self, clips: Sequence[ClipFeatures]) -> Sequences:
        return Sequences(frames=[clip.features[self._key] for clip in clips])

    def fit(self, prepared: Sequences) -> None:
        self._mean, self._scale = learn_scales(prepared.frames or ())

    def transform(self, prepared: Sequences) -> Sequences:
        rows = [
            standardise(frames, self._mean, self._scale, _LIMIT_IN_DEVIATIONS)
            for frames in prepared.frames or ()
        ]
        return Sequences(frames=rows)

    def name_attributions(
        self, clip: ClipFeatures, columns: np.ndarray, attributions: np.ndarray
    ) -> Attributions:
        """A network reads patterns across columns and steps, so the set is named as one."""
        return {self._label: float(attributions.sum())}
