"""An extractor's frames as a branch's features. They keep their order in time, for the networks."""

from collections.abc import Sequence

import numpy as np

from nadakata.core.clip import ClipFeatures
from nadakata.heads.inputs import Sequences, learn_scales, standardise
from nadakata.model.features.measures import Scaled
from nadakata.model.features.protocol import Effects

# Wider than a vector's limit: a frame of speech can lie far from a mean that is mostly of silence.
_LIMIT_IN_DEVIATIONS = 8


class FrameFeatures(Scaled):
    """Each column is standardised over all the frames of the training rows."""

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

    def name_effects(self, clip: ClipFeatures, columns: np.ndarray, effects: np.ndarray) -> Effects:
        """A network reads patterns across columns and steps, so the set is named as one."""
        return {self._label: float(effects.sum())}
