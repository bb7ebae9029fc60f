"""Cutting one channel of audio into windows of speech, at its pauses, as it streams by."""

import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from nadakata.core.audio import RATE, Audio, Samples
from nadakata.extraction.request import WINDOWS_VERSION
from nadakata.io.cache import Cache, cache_key
from nadakata.pretrained.vad import (
    FRAME,
    FRAMES_A_SECOND,
    STATE_SIZE,
    SpeechDetector,
    audible,
    clearest_pause,
)

_LONGEST = int(29.5 * FRAMES_A_SECOND)
_LONG_PAUSE = int(2.0 * FRAMES_A_SECOND)
_MARGIN = int(0.5 * FRAMES_A_SECOND)
# Low, since a missed word is lost for good and the recognizer gets a say on the rest.
_MAYBE_SPEECH = 0.2
_WORTH_KEEPING = 10 * RATE


@dataclass(frozen=True, eq=False)
class Window:
    """Under 30 s of audio, with the probability of `speech` in each of the voice detector's frames."""

    audio: Audio
    speech: Samples


class Segmenter:
    """Cuts a stream of samples into windows of speech, at the pauses that the voice detector finds.

    Windows never overlap, so no word is transcribed twice. Long pauses are left out. With a `cache`, the
    detector goes through no long block twice.
    """

    def __init__(self, cache: Cache | None = None) -> None:
        self._detector, self._cache = SpeechDetector(), cache
        self._samples = self._speech = np.empty(0, np.float32)  # What is not yet given out.
        self._first = 0
        self._channel: int | None = None

    def push(self, block: Audio) -> list[Window]:
        """Add the next block, and return the windows that it completes."""
        self._first = round(block.start * RATE) - len(self._samples)
        self._channel = block.channel
        self._samples = np.concatenate([self._samples, block.samples])
        return list(self._windows(ended=False))

    def flush(self) -> list[Window]:
        """End the stream, and return its last windows."""
        return list(self._windows(ended=True))

    def _windows(self, *, ended: bool) -> Iterator[Window]:
        last = len(self._samples) if ended else len(self._samples) // FRAME * FRAME
        if len(fresh := self._samples[len(self._speech) * FRAME : last]):
            self._speech = np.concatenate([self._speech, self._detect(audible(fresh))])
        while len(voiced := np.flatnonzero(self._speech >= _MAYBE_SPEECH)):
            if voiced[0] > _MARGIN:
                self._take(voiced[0] - _MARGIN)
            elif ended or len(self._speech) >= _LONGEST + _LONG_PAUSE:
                end = _window_end(self._speech, voiced)
                speech = self._speech[:end]
                yield Window(self._take(end), speech)
            else:
                return
        self._take(max(0, len(self._speech) - _MARGIN))

    def _detect(self, samples: Samples) -> Samples:
        detector, cache = self._detector, self._cache
        if not (cache and cache.enabled) or len(samples) < _WORTH_KEEPING:
            return detector(samples)
        digest = hashlib.sha256(detector.state.data)
        digest.update(samples.data)
        if stored := cache.get(key := cache_key("speech", WINDOWS_VERSION, digest.hexdigest())):
            detector.state, speech = np.split(np.frombuffer(stored, np.float32), [STATE_SIZE])
            return speech
        speech = detector(samples)
        cache.put(key, detector.state.tobytes() + speech.tobytes())
        return speech

    def _take(self, frames: int) -> Audio:
        taken = Audio(self._samples[: frames * FRAME].copy(), self._first / RATE, self._channel)
        self._samples, self._speech = self._samples[frames * FRAME :], self._speech[frames:]
        self._first += len(taken.samples)
        return taken


def _window_end(speech: Samples, voiced: np.ndarray) -> int:
    """The frame just after the speech before a long pause, or else the clearest pause of the second half."""
    pauses = np.flatnonzero(np.diff(voiced) > _LONG_PAUSE)
    end = min(int(voiced[pauses[0] if len(pauses) else -1]) + 1 + _MARGIN, len(speech))
    if end <= _LONGEST:
        return end
    return clearest_pause(speech, _LONGEST // 2, min(_LONGEST, end - _LONG_PAUSE))


def cut_windows(blocks: Iterable[Audio], cache: Cache | None = None) -> Iterator[Window]:
    """The windows of a whole channel. One without speech gives its beginning, with `speech` 0."""
    segmenter, beginning, found = Segmenter(cache), None, False
    for block in blocks:
        beginning = beginning or Audio(block.samples[: _LONGEST * FRAME], block.start, block.channel)
        windows = segmenter.push(block)
        found = found or bool(windows)
        yield from windows
    if windows := segmenter.flush():
        yield from windows
    elif beginning and not found:
        yield Window(beginning, np.zeros(1, np.float32))
