"""The built-in speaker model: a linear projection of whisper-small's two convolutions, below 4 kHz.

The file holds its own copy of those layers, so the embeddings do not depend on which model transcribes.
`benchmarks/train_projection.py` makes it.
"""

from collections.abc import Mapping, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from nadakata.asr.whisper.encoder import HOP, WhisperLogMel
from nadakata.core.audio import Samples
from nadakata.diarization.track import Frames, Vectors
from nadakata.pretrained.vad import FRAME

# A frame sees five columns of the spectrogram. Frames that overlap more would add little but time.
_REACH, _STRIDE, _TAPS = 5, 4, 3


def _gains(hertz: np.ndarray) -> np.ndarray:
    """The band that audio at 8 kHz can hold, so that a voice is the same whichever rate it was stored at."""
    return np.interp(hertz, [40, 80, 3600, 3900], [0, 1, 1, 0])


class Projection:
    """A `SpeakerEncoder` whose `weights` are `first` and `second` with their scales, then `projection`.

    Each has a `_bias`. The convolutions' taps lie side by side.
    """

    piece_seconds = 0.2

    def __init__(self, weights: Mapping[str, Tensor], device: torch.device) -> None:
        self._weights = {name: one.to(device, torch.float32) for name, one in weights.items()}
        for name in ("first", "second"):
            self._weights[name] = self._weights[name] * self._weights[f"{name}_scales"]
        self._log_mel = WhisperLogMel(weights["first"].shape[1] // _TAPS, device, _gains)

    def embed(self, samples: Samples, phrases: Sequence[Sequence[Frames]]) -> Vectors:
        """Each piece's mean projection. Every phrase is brought to one level, so loudness is no cue."""
        mels = [self.log_mel(samples[phrase[0][0] * FRAME : phrase[-1][1] * FRAME]) for phrase in phrases]
        means = []
        for phrase, frames in zip(phrases, self.features(mels), strict=True):
            edges = [round((first - phrase[0][0]) * FRAME / HOP / _STRIDE) for first, _ in phrase[1:]]
            means += [piece.mean(0) for piece in frames.tensor_split(edges)]
        return self._layer("projection", torch.stack(means)).cpu().numpy()

    def log_mel(self, samples: Samples) -> Tensor:
        """A phrase's spectrogram: (columns, bands)."""
        return self._log_mel(samples, len(samples) // HOP + 1)

    def features(self, mels: Sequence[Tensor]) -> Sequence[Tensor]:
        """What the projection reads of each spectrogram: (frames, width)."""
        spans = [mel.unfold(0, _REACH, _STRIDE) for mel in mels]
        taps = torch.cat(spans).unfold(2, _TAPS, 1).permute(0, 2, 3, 1).flatten(2)
        first = functional.gelu(self._layer("first", taps))
        second = functional.gelu(self._layer("second", first.flatten(1)))
        # With the root, how often a unit fires counts beside how strongly.
        features = torch.cat([first.mean(1), second, second.relu().sqrt()], dim=1)
        return features.split([len(span) for span in spans])

    def _layer(self, name: str, x: Tensor) -> Tensor:
        return functional.linear(x, self._weights[name], self._weights[f"{name}_bias"])
