"""Silero's voice activity detector, as a stream."""

import os
from functools import cache
from importlib.metadata import distribution
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from nadakata.core.audio import RATE, Samples

FRAME = 512
FRAMES_A_SECOND = RATE / FRAME
_CUT_WIDTH = 15
_CONTEXT, _WIDTH = 64, 128
STATE_SIZE = 2 * _WIDTH + _CONTEXT
_FRAMES_A_CALL = 256
_TYPICAL_PEAK = 0.5


class SpeechDetector:
    """Silero's voice activity detector. It is recurrent, so use one for each recording."""

    def __init__(self) -> None:
        self.state = np.zeros(STATE_SIZE, np.float32)

    @property
    def state(self) -> Samples:
        """All that it remembers of the samples so far, in `STATE_SIZE` numbers."""
        return np.concatenate([self._hidden, self._cell, self._context], axis=None)

    @state.setter
    def state(self, state: Samples) -> None:
        self._hidden, self._cell = state[:-_CONTEXT].reshape(2, 1, 1, _WIDTH)
        self._context = state[-_CONTEXT:]

    def __call__(self, samples: Samples) -> Samples:
        """The probability of speech in each `FRAME` of samples. A last, partial frame is padded."""
        padded = np.concatenate([self._context, samples, np.zeros(-len(samples) % FRAME, np.float32)])
        self._context = padded[-_CONTEXT:]
        frames = sliding_window_view(padded, _CONTEXT + FRAME)[::FRAME]
        found = []
        for first in range(0, len(frames), _FRAMES_A_CALL):
            inputs = {
                "input": frames[first : first + _FRAMES_A_CALL].copy(),
                "h": self._hidden,
                "c": self._cell,
            }
            speech, self._hidden, self._cell = _session().run(["speech_probs", "hn", "cn"], inputs)
            found.append(speech.ravel())
        return np.concatenate(found)


def audible(samples: Samples) -> Samples:
    """The samples raised to a typical level, since the detector misses very quiet speech."""
    peak = float(np.abs(samples).max())
    return samples * np.float32(_TYPICAL_PEAK / peak) if 1e-6 < peak < _TYPICAL_PEAK else samples


def clearest_pause(speech: Samples, first: int, end: int) -> int:
    """The frame from `first` up to `end` at which a cut is least likely to fall inside a word."""
    # In logs, so that a real pause beats a short dip, and its middle beats its edge.
    smoothed = np.convolve(np.log(speech[: end + _CUT_WIDTH] + 0.02), np.hanning(_CUT_WIDTH + 2), "same")
    return first + int(smoothed[first:end].argmin())


@cache
def _session() -> Any:
    # Found without importing silero_vad, which imports torch and sets it to one thread.
    return onnx_session(
        distribution("silero-vad").locate_file("silero_vad/data/silero_vad_16k_sequence.onnx")
    )


def onnx_session(model: object) -> Any:
    """An ONNX Runtime session for the model at a path, on one core of the CPU."""
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # Its uploader starts with the import.
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.inter_op_num_threads = options.intra_op_num_threads = 1
    options.log_severity_level = 4  # Its errors are raised too.
    onnxruntime.disable_telemetry_events()
    return onnxruntime.InferenceSession(str(model), options, providers=["CPUExecutionProvider"])
