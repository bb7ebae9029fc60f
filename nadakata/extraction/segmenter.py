"""Cutting one side of a recording into windows of speech, at pauses, as it streams by."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from nadakata.core.audio import RATE, Audio, Samples
from nadakata.pretrained.vad import FRAME, FRAMES_A_SECOND, SpeechDetector, audible, clearest_pause

_LONGEST = int(29.5 * FRAMES_A_SECOND)
_LONG_PAUSE = int(2.0 * FRAMES_A_SECOND)
_MARGIN = int(0.5 * FRAMES_A_SECOND)
# Low, since a missed word is lost for good and the recognizer gets a say on the rest.
_MAYBE_SPEECH = 0.2


@dataclass(frozen=True, eq=False)
class Window:
    """`speech` is the probability of speech in each of the detector's frames.

    `shift` turns the file's time into the row's.
    """

    audio: Audio
    speech: Samples
    shift: float = 0.0


def cut_windows(blocks: Iterable[Audio]) -> Iterator[Window]:
    """Windows of under 30 s that never overlap, so no word is heard twice.

    Long pauses are left out. A side without speech gives its beginning, with `speech` 0.
    """
    stream, beginning, found = _Stream(), None, False
    for block in blocks:
        if beginning is None:
            beginning = Audio(block.samples[: _LONGEST * FRAME], block.start, block.channel)
        stream.add(block)
        for window in stream.windows(ended=False):
            found = True
            yield window
    for window in stream.windows(ended=True):
        found = True
        yield window
    if not found and beginning is not None:
        yield Window(beginning, np.zeros(1, np.float32))


class _Stream:
    """The samples not yet given out, and the probability of speech in each of their frames."""

    def __init__(self) -> None:
        self._detect = SpeechDetector()
        self._samples = self._speech = np.empty(0, np.float32)
        self._first = 0
        self._channel: int | None = None

    def add(self, block: Audio) -> None:
        self._first = round(block.start * RATE) - len(self._samples)
        self._channel = block.channel
        self._samples = np.concatenate([self._samples, block.samples])

    def windows(self, *, ended: bool) -> Iterator[Window]:
        self._listen(ended)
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

    def _listen(self, ended: bool) -> None:
        last = len(self._samples) if ended else len(self._samples) // FRAME * FRAME
        if len(fresh := self._samples[len(self._speech) * FRAME : last]):
            self._speech = np.concatenate([self._speech, self._detect(audible(fresh))])

    def _take(self, frames: int) -> Audio:
        taken = Audio(self._samples[: frames * FRAME].copy(), self._first / RATE, self._channel)
        self._samples, self._speech = self._samples[frames * FRAME :], self._speech[frames:]
        self._first += len(taken.samples)
        return taken


def _window_end(speech: Samples, voiced: np.ndarray) -> int:
    """Just after the speech before a long pause, or else in the clearest pause of the second half."""
    pauses = np.flatnonzero(np.diff(voiced) > _LONG_PAUSE)
    end = min(int(voiced[pauses[0] if len(pauses) else -1]) + 1 + _MARGIN, len(speech))
    if end <= _LONGEST:
        return end
    return clearest_pause(speech, _LONGEST // 2, min(_LONGEST, end - _LONG_PAUSE))
