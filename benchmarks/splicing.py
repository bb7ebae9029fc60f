"""Recordings put together from a corpus's clips."""

import wave
from pathlib import Path

import numpy as np

from nadakata.core.audio import RATE
from nadakata.core.row import Span
from nadakata.io.audio.decoding import stream_audio


def samples(file):
    return np.concatenate([block.samples for block in stream_audio(Span(Path(file)), print)])


def join(pieces, pause=0.3):
    """The pieces end to end, and the second at which each begins."""
    gap = np.zeros(int(pause * RATE), np.float32)
    starts = np.cumsum([0] + [len(piece) + len(gap) for piece in pieces[:-1]]) / RATE
    return np.concatenate([part for piece in pieces for part in (piece, gap)]), starts


def write(path, *channels):
    length = min(map(len, channels))
    with wave.open(str(path), "wb") as file:
        file.setparams((len(channels), 2, RATE, 0, "NONE", ""))
        together = np.stack([channel[:length] for channel in channels], axis=1)
        file.writeframes((together.clip(-1, 1) * 32767).astype("<i2").tobytes())
    return str(path)
