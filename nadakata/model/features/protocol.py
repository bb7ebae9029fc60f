"""What a branch asks of each of its feature sets."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Protocol

import numpy as np

from nadakata.core.clip import ClipFeatures
from nadakata.extraction.request import TRANSCRIPT
from nadakata.heads.scorers import Matrix

# A phrase for the user, and how far the thing that it names moved a row's score.
Effects = dict[str, float]


class Features(Protocol):
    """`prepare` learns nothing and its result can be indexed by rows, so all folds share one call."""

    @property
    def width(self) -> int: ...

    def prepare(self, clips: Sequence[ClipFeatures]) -> Any: ...

    def fit(self, prepared: Any) -> None: ...

    def transform(self, prepared: Any) -> Matrix: ...

    def name_effects(self, clip: ClipFeatures, columns: np.ndarray, effects: np.ndarray) -> Effects:
        """Gather the `effects` of a row's `columns` under names that a user knows."""

    def state(self) -> dict[str, Any]:
        """What `fit` learnt: arrays, or values that JSON can hold."""

    def load_state(self, state: Mapping[str, Any]) -> None: ...


def has_source(clip: ClipFeatures, source: str) -> bool:
    """Whether the clip has a transcript with something in it, or any of the named extractor's measures."""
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
