"""The voice track: a speaker embedding for each short piece of a recording's speech."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Protocol, Self

import numpy as np
from numpy.typing import NDArray

from nadakata.asr.recognizer import runs_of
from nadakata.core.audio import Audio, Samples
from nadakata.pretrained.vad import FRAME, FRAMES_A_SECOND

Vectors = NDArray[np.float32]
# The first and the end frame of the voice detector.
Frames = tuple[int, int]

_SPEECH = 0.35
_SHORTEST_PAUSE, _SHORTEST_PHRASE = 3, 3  # In the detector's frames.
# The detector is a frame late to notice speech, and later still to notice its end.
_EARLIER_START, _EARLIER_END = 1, 1

# The identity counts as this many steps for each dimension, and always as much as the recording.
_PRIOR_STEPS, _LEAST_PRIOR = 3, 1.0


class SpeakerEncoder(Protocol):
    """A network that embeds voices. Its pieces of speech last `piece_seconds` at most."""

    piece_seconds: float

    def embed(self, samples: Samples, phrases: Sequence[Sequence[Frames]]) -> Vectors:
        """For each piece of each phrase: the vocal effort, then the embedding. Rows may be averaged."""


def embed_window(encoder: SpeakerEncoder, audio: Audio, speech: Samples) -> Vectors | None:
    """The rows of a window's track as the cache keeps them: channel, start, end, effort and embedding."""
    last = len(audio.samples) // FRAME
    phrases = [_pieces(*phrase, encoder.piece_seconds) for phrase in phrases_of(speech[:last])]
    if not phrases:
        return None
    times = audio.start + np.concatenate(phrases) / FRAMES_A_SECOND
    channels = np.full(len(times), audio.channel or 0)
    return np.column_stack([channels, times, encoder.embed(audio.samples, phrases)]).astype(np.float32)


def join_windows(windows: Sequence[Vectors | None]) -> Vectors:
    """A recording's rows from those of its windows."""
    return np.concatenate([rows for rows in windows if rows is not None] or [np.empty((0, 4), np.float32)])


def phrases_of(speech: Samples) -> Iterator[Frames]:
    """The runs of speech between pauses."""
    for first, end in runs_of(speech >= _SPEECH, _SHORTEST_PAUSE):
        if end - first >= _SHORTEST_PHRASE:
            yield max(first - _EARLIER_START, 0), end - _EARLIER_END


def _pieces(first: int, end: int, seconds: float) -> list[Frames]:
    count = math.ceil((end - first) / (seconds * FRAMES_A_SECOND))
    return list(pairwise(np.linspace(first, end, count + 1).round().astype(int).tolist()))


@dataclass(frozen=True, eq=False)
class VoiceTrack:
    """One channel's pieces of speech, in order of time and without overlap, with their `vectors`."""

    starts: NDArray[np.float64]
    ends: NDArray[np.float64]
    vectors: Vectors

    @classmethod
    def of_channel(cls, rows: Vectors, channel: int | None) -> Self:
        """A channel's track, from the rows that `embed_window` gave."""
        own = rows[rows[:, 0] == (channel or 0)]
        starts, ends = own[:, 1:3].T.astype(float).round(3)
        return cls(starts, ends, own[:, 3:])

    def whitening(self) -> np.ndarray:
        """A matrix that plays down what varies within this recording's phrases: the words and the noise.

        Neighbouring pieces are nearly always one person's, so this needs no labels. The fewer they are, the
        closer it is to the identity.
        """
        steps = np.diff(self.vectors[:, 1:], axis=0)[self.starts[1:] == self.ends[:-1]]
        if not steps.any():
            return np.eye(steps.shape[1], dtype=np.float32)
        variances, axes = np.linalg.eigh(steps.T @ steps)
        prior = max(_LEAST_PRIOR, _PRIOR_STEPS * len(variances) / len(steps))
        return axes / np.sqrt(variances.clip(0) / variances.mean() + prior)

    def trimmed(self, starts: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The intervals without the silence at their ends. One that holds no speech stays as it is."""
        firsts, lasts = np.searchsorted(self.ends, starts, "right"), np.searchsorted(self.starts, ends) - 1
        starts, ends, heard = starts.copy(), ends.copy(), firsts <= lasts
        starts[heard] = np.maximum(starts[heard], self.starts[firsts[heard]])
        ends[heard] = np.minimum(ends[heard], self.ends[lasts[heard]])
        return starts, ends

    def totals(self, starts: np.ndarray, ends: np.ndarray) -> tuple[Vectors, np.ndarray]:
        """For each interval, the sum of its vectors weighted by seconds, and those seconds of speech."""
        firsts = np.searchsorted(self.ends, starts, "right")
        counts = (np.searchsorted(self.starts, ends) - firsts).clip(0)
        owners = np.repeat(np.arange(len(starts)), counts)
        pieces = np.arange(len(owners)) + (firsts - counts.cumsum() + counts)[owners]
        shared = np.minimum(self.ends[pieces], ends[owners]) - np.maximum(self.starts[pieces], starts[owners])
        sums = np.zeros((len(starts), self.vectors.shape[1]), np.float32)
        np.add.at(sums, owners, self.vectors[pieces] * shared[:, None].astype(np.float32))
        return sums, np.bincount(owners, shared, len(starts))
