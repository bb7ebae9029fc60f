"""How far a batch has come, so that progress moves while the networks are still at work on it."""

import math
from collections.abc import Callable, Sequence
from threading import Lock

from nadakata.extraction.chunk import Chunk
from nadakata.extraction.request import KEYWORD_HITS, TRANSCRIPT, VOICE_TRACK

# Is told how many more seconds of the recordings are done. Any thread may call it.
OnAudio = Callable[[float], None]

# Rough costs, in passes of Whisper's encoder over a second. They only shape the progress.
ENCODER_COST, TOKEN_COST, VOICE_TRACK_COST, PRAAT_COST = 1.0, 0.2, 0.3, 0.2
_TOKENS_A_SECOND = 4
# Fallbacks take an unknown time, so from this share on a batch only approaches its end.
_LINEAR_SHARE = 0.7


class BatchProgress:
    """Turns the work that the stages have done on some chunks into seconds of their recordings."""

    def __init__(self, chunks: Sequence[Chunk], on_audio: OnAudio) -> None:
        self._on_audio, self._seconds = on_audio, sum(chunk.covers for chunk in chunks)
        self._expected = sum(chunk.seconds * _cost(chunk) for chunk in chunks) or 1.0
        self._done = self._share = 0.0
        self._lock = Lock()

    def add(self, cost: float) -> None:
        """Count some work."""
        with self._lock:
            self._done += cost / self._expected
            beyond, room = max(self._done - _LINEAR_SHARE, 0), 1 - _LINEAR_SHARE
            share = min(self._done, _LINEAR_SHARE) + room * (1 - math.exp(-beyond / room))
            self._on_audio(self._seconds * (share - self._share))
            self._share = share

    def add_token(self) -> None:
        self.add(TOKEN_COST)

    def finish(self) -> None:
        self.add(math.inf)


def _cost(chunk: Chunk) -> float:
    """What a second of the chunk is expected to cost."""
    costs = [
        (chunk.wants(TRANSCRIPT) or chunk.wanted("voice"), ENCODER_COST),
        (chunk.wants(TRANSCRIPT), _TOKENS_A_SECOND * TOKEN_COST),
        (chunk.wants(KEYWORD_HITS), 0.05),
        (chunk.wants(VOICE_TRACK), VOICE_TRACK_COST),
        (chunk.wanted("speech_encoder"), ENCODER_COST),
        (chunk.wanted("prosody", "contours"), PRAAT_COST),
    ]
    return sum(cost for is_due, cost in costs if is_due)
