"""Word times from the decoder's attention, with their edges moved to the pauses in the signal."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from nadakata.asr.pauses import Pauses
from nadakata.asr.recognizer import Request
from nadakata.asr.search import Hypothesis
from nadakata.asr.token_times import locate_tokens, token_starts
from nadakata.asr.vocabulary import Vocabulary
from nadakata.core.transcript import Word

# How far a word can reach before its first token's centre and after its last one's.
_REACH_BEFORE, _REACH_AFTER = 0.3, 0.7
_SHORTEST_WORD = 0.02


def time_words(
    hypothesis: Hypothesis, vocabulary: Vocabulary, request: Request, lag: float = 0.0
) -> tuple[Word, ...]:
    """In order, without overlap, and within the audio. The checkpoint's attention is `lag` seconds late."""
    words, audio = vocabulary.words(hypothesis.tokens), request.audio
    if not words:
        return ()
    pieces = (vocabulary.decode([token]) for token in hypothesis.tokens)
    letters = [sum(c.isalnum() or c == "\ufffd" for c in piece) for piece in pieces]
    centres, turns = (times - lag for times in locate_tokens(np.array(hypothesis.attention)))
    starts, pauses = token_starts(centres, turns, [*letters, 0]), Pauses(audio.samples, request.speech)
    starts[-1] = audio.duration
    times, confidences = [], []
    for _, first, end in words:
        spoken = [token for token in range(first, end) if letters[token]] or [first]
        head, foot = centres[spoken[0]], centres[spoken[-1]]
        start, stop = max(starts[first], head - _REACH_BEFORE), min(starts[end], foot + _REACH_AFTER)
        times += [pauses.true_start(start, head), pauses.true_end(foot, stop)]
        # Doubt about a comma is not doubt about the word.
        confidences.append(math.exp(sum(hypothesis.log_probs[token] for token in spoken) / len(spoken)))
    silent = max(0.0, request.earliest - audio.start)
    ordered = _in_order([time - silent for time in times], audio.duration - silent)
    places = (ordered + audio.start + silent).reshape(-1, 2).tolist()
    return tuple(
        Word(text, start, stop, confidence)
        for (text, _, _), (start, stop), confidence in zip(words, places, confidences, strict=True)
    )


def _in_order(times: Sequence[float], duration: float) -> NDArray[np.float64]:
    """Starts and ends by turns, moved just enough that each word lasts and none overlaps the next."""
    room = min(_SHORTEST_WORD, 2 * duration / len(times)) * ((np.arange(len(times)) + 1) // 2)
    return np.clip(np.maximum.accumulate(np.array(times) - room), 0, duration - room[-1]) + room
