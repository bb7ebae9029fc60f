"""Speaker models as WeSpeaker and 3D-Speaker export them: ONNX, from Kaldi's filter banks to an embedding."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from nadakata.core.audio import RATE, Samples
from nadakata.core.errors import UsageError
from nadakata.diarization.clustering import unit_length
from nadakata.diarization.track import Frames, SpeakerEncoder, Vectors
from nadakata.pretrained.vad import FRAME, onnx_session

_WINDOW, _HOP, _FFT = 400, 160, 512
_BANDS, _LOWEST_HZ, _PRE_EMPHASIS = 80, 20, 0.97
_FULL_SCALE = 2**15
# These networks pool over a few strided frames, so a shorter piece is repeated.
_FEWEST_COLUMNS = 32
_BUILT_IN_WEIGHT = 0.5


class WeSpeakerEncoder:
    """A `SpeakerEncoder` on a network from (batch, frames, bands) to (batch, width). It runs on the CPU.

    Such a network is deaf to the vocal effort and to the line, so the `built_in` model's view is added.
    """

    piece_seconds = 1.2

    def __init__(self, file: Path, built_in: SpeakerEncoder) -> None:
        self._file, self._built_in = file, built_in
        try:
            self._session = onnx_session(file)
        except Exception as error:  # ONNX Runtime's errors share no narrower class.
            raise self._refusal(f"it is not a whole ONNX model ({_brief(error)})") from None
        inputs = self._session.get_inputs()
        if len(inputs) != 1 or len(shape := inputs[0].shape) != 3:
            raise self._refusal("it does not take one input of shape (batch, frames, bands)")
        self._input = inputs[0].name
        self._columns = shape[1] if isinstance(shape[1], int) else None
        self._filters = _kaldi_filters(shape[2] if isinstance(shape[2], int) else _BANDS)
        self._run(np.random.default_rng(0).normal(0, 0.1, RATE).astype(np.float32))

    def embed(self, samples: Samples, phrases: Sequence[Sequence[Frames]]) -> Vectors:
        """For each piece: the vocal effort, then the two models' embeddings side by side."""
        pieces = (samples[first * FRAME : end * FRAME] for phrase in phrases for first, end in phrase)
        own, added = np.stack([self._run(piece) for piece in pieces]), self._built_in.embed(samples, phrases)
        return np.column_stack([added[:, 0], unit_length(own), _BUILT_IN_WEIGHT * unit_length(added[:, 1:])])

    def _run(self, samples: Samples) -> Vectors:
        bands = filter_banks(samples, self._filters)
        columns = np.arange(self._columns or max(len(bands), _FEWEST_COLUMNS)) % len(bands)
        try:
            outputs = self._session.run(None, {self._input: (bands - bands.mean(axis=0))[None, columns]})
        except Exception as error:
            raise self._refusal(f"it does not run on filter banks ({_brief(error)})") from None
        embedding = np.squeeze(outputs[-1]).astype(np.float32)
        if embedding.ndim != 1 or not np.isfinite(embedding).all():
            raise self._refusal("its output is not one vector of numbers")
        return embedding

    def _refusal(self, cause: str) -> UsageError:
        return UsageError(f"--speaker-model: {self._file} is no WeSpeaker-style model: {cause}.")


def _brief(error: Exception) -> str:
    return " ".join(str(error).split())[:200].rstrip(".")


def filter_banks(samples: Samples, filters: Vectors) -> Vectors:
    """Kaldi's log-mel energies with a Hamming window, as WeSpeaker computes them: (frames, bands).

    torchaudio has the same, but it fails to import beside a torch that it was not built for.
    """
    frames = sliding_window_view(samples * np.float32(_FULL_SCALE), _WINDOW)[::_HOP]
    frames = frames - frames.mean(axis=1, keepdims=True)
    frames -= _PRE_EMPHASIS * np.pad(frames[:, :-1], ((0, 0), (1, 0)), "edge")
    power = np.abs(np.fft.rfft(frames * np.hamming(_WINDOW).astype(np.float32), _FFT)) ** 2
    return np.log(np.maximum(power @ filters, np.finfo(np.float32).eps))


def _kaldi_filters(bands: int) -> Vectors:
    """Triangles of height 1 on the HTK mel scale: (frequencies, bands)."""
    lowest, *mels = np.log1p(np.append(_LOWEST_HZ, np.fft.rfftfreq(_FFT, 1 / RATE)) / 700)
    edges, step = np.linspace(lowest, mels[-1], bands + 2, retstep=True)
    return (1 - np.abs(np.subtract.outer(mels, edges[1:-1])) / step).clip(0).astype(np.float32)
