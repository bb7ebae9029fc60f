"""Speech that Whisper passed over, as it does when one word is said again and again."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from nadakata.asr.recognizer import Reading, Request
from nadakata.core.audio import Samples
from nadakata.core.transcript import Word
from nadakata.pretrained.vad import FRAME, FRAMES_A_SECOND

_SURE_SPEECH = 0.5
# In the detector's frames. It goes on hearing speech for a moment after a word has ended.
_SHORTEST, _MARGIN = 8, 10


def unwritten(speech: Samples, start: float, words: Sequence[Word]) -> list[tuple[float, float]]:
    """The stretches of speech that hold no word, in a window that begins at `start`."""
    runs = np.array(_runs(speech, _is_free(len(speech), start, words)))
    return [(first, end) for first, end in (start + runs / FRAMES_A_SECOND).tolist()]


def omitted(request: Request, words: Sequence[Word]) -> list[Request]:
    """A request for each such stretch, with some of the pause around it."""
    audio, pieces, done = request.audio, [], 0
    free = _is_free(len(request.speech), audio.start, words)
    runs = _runs(request.speech, free)
    for number, (first, end) in enumerate(runs):
        limit = (end + runs[number + 1][0]) // 2 if number + 1 < len(runs) else len(free)
        taken = np.flatnonzero(~free)
        first = int(max(first - _MARGIN, done, *(taken[taken < first] + 1)))
        done = int(min(end + _MARGIN, limit, *taken[taken >= end]))
        samples = audio.samples[first * FRAME : done * FRAME]
        piece = replace(audio, samples=samples, start=audio.start + first / FRAMES_A_SECOND)
        pieces.append(replace(request, audio=piece, speech=request.speech[first:done]))
    return pieces if not free.all() else []


def joined(reading: Reading, piece: Reading) -> Reading:
    if not piece.words:
        return reading
    words = tuple(sorted(reading.words + piece.words, key=lambda word: word.start))
    return Reading(" ".join(w.text for w in words), reading.language, words, reading.rivals + piece.rivals)


def _is_free(frames: int, start: float, words: Sequence[Word]) -> np.ndarray:
    times = start + np.arange(frames)[:, None] / FRAMES_A_SECOND
    starts, ends = np.array([[word.start, word.end] for word in words]).reshape(-1, 2).T
    return ~((starts < times + 1 / FRAMES_A_SECOND) & (times < ends)).any(1)


def _runs(speech: Samples, free: np.ndarray) -> list[list[int]]:
    runs = np.flatnonzero(np.diff(np.pad(free & (speech >= _SURE_SPEECH), 1))).reshape(-1, 2)
    return runs[runs[:, 1] - runs[:, 0] >= _SHORTEST].tolist()
