"""Word times from the decoder's attention, with their edges moved to the pauses in the signal."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from nadakata.asr.recognizer import AsrRequest
from nadakata.asr.whisper.decoding import Hypothesis
from nadakata.asr.whisper.encoder import FRAME_SAMPLES
from nadakata.asr.whisper.vocabulary import WhisperVocabulary
from nadakata.core.audio import RATE, Samples
from nadakata.core.transcript import Word
from nadakata.pretrained.vad import FRAME

# How far a word can reach before its first token's centre and after its last one's.
_REACH_BEFORE, _REACH_AFTER = 0.3, 0.7
_SHORTEST_WORD = 0.02

FRAME_SECONDS = FRAME_SAMPLES / RATE
_SPILL_FRAMES = 3

_STEP = 0.01
_HOP, _WINDOW = round(_STEP * RATE), 320
_BAND_EDGES = [2, 6, 10, 16, 24, 34, 48, 66, 90, 120]  # In bins of 50 Hz.
# Longer than the closure of a stop consonant.
_SHORTEST_PAUSE = 0.15
_DEEPEST_DB = 55
_QUIET_SHARE = 0.25
_NO_SPEECH = 0.15
_SLACK = 0.08


def time_words(
    hypothesis: Hypothesis, vocabulary: WhisperVocabulary, request: AsrRequest, lag: float = 0.0
) -> tuple[Word, ...]:
    """The hypothesis's words with their times: in order, without overlap, and within the audio.

    The checkpoint's attention is `lag` seconds late.
    """
    words, audio = vocabulary.words(hypothesis.tokens), request.audio
    if not words:
        return ()
    fragments = (vocabulary.decode([token]) for token in hypothesis.tokens)
    letters = [sum(c.isalnum() or c == "\ufffd" for c in fragment) for fragment in fragments]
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
    spans = (ordered + audio.start + silent).reshape(-1, 2).tolist()
    return tuple(
        Word(text, start, stop, confidence)
        for (text, _, _), (start, stop), confidence in zip(words, spans, confidences, strict=True)
    )


def _in_order(times: Sequence[float], duration: float) -> NDArray[np.float64]:
    """Starts and ends by turns, moved just enough that each word lasts and none overlaps the next."""
    room = min(_SHORTEST_WORD, 2 * duration / len(times)) * ((np.arange(len(times)) + 1) // 2)
    return np.clip(np.maximum.accumulate(np.array(times) - room), 0, duration - room[-1]) + room


def locate_tokens(attention: NDArray[np.float32]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Each token's centre of attention, and the time at which attention turned to it, in seconds.

    `attention` has shape (tokens, frames).
    """
    attention = np.pad(attention, ((0, 0), (0, max(0, len(attention) - attention.shape[1])))) + 1e-6
    edges = monotonic_alignment(np.log(attention))
    frames, centres = np.arange(attention.shape[1]), []
    for row, (first, end) in zip(attention, pairwise(edges), strict=True):
        near = slice(max(0, first - _SPILL_FRAMES), end + _SPILL_FRAMES)
        centres.append(np.average(frames[near], weights=row[near] ** 2))
    return np.array(centres) * FRAME_SECONDS, np.array(edges[:-1]) * FRAME_SECONDS


def token_starts(
    centres: NDArray[np.float64], turns: NDArray[np.float64], letters: Sequence[int]
) -> NDArray[np.float64]:
    """When each token begins: the mean of three estimates whose errors differ.

    Attention turns to a token before it begins and centres on it after. The third divides the time
    between two centres by the tokens' lengths.
    """
    lengths = np.array(letters) + 1
    divided = centres[:-1] + np.diff(centres) * lengths[:-1] / (lengths[:-1] + lengths[1:])
    return np.concatenate([[0.0], (turns[1:] + centres[1:] + divided) / 3])


def monotonic_alignment(scores: NDArray[np.floating]) -> list[int]:
    """Give each token, in order, a run of one frame or more, for the highest total of `scores`.

    `scores` has shape (tokens, frames). Token i gets the frames from `edges[i]` to `edges[i + 1]`.
    """
    totals = np.pad(scores.cumsum(1, dtype=np.float64), ((0, 0), (1, 0)))
    frames = np.arange(totals.shape[1])
    best = np.where(frames == 0, 0.0, -np.inf)  # By the frame at which the tokens so far end.
    starts = []
    for total in totals:
        gain = best - total
        highest = np.maximum.accumulate(gain)
        starts.append(np.maximum.accumulate(np.where(gain == highest, frames, 0)))
        best = np.concatenate([[-np.inf], highest[:-1] + total[1:]])
    edges = [int(frames[-1])]
    for start in reversed(starts):
        edges.append(int(start[edges[-1] - 1]))
    return edges[::-1]


class Pauses:
    """A clip's pauses: where it is quiet, or the voice detector's `speech` is plainly absent."""

    def __init__(self, samples: Samples, speech: Samples) -> None:
        frames = sliding_window_view(np.pad(samples, _WINDOW // 2), _WINDOW)[::_HOP]
        power = np.abs(np.fft.rfft(frames * np.hanning(_WINDOW).astype(np.float32))) ** 2
        bands = np.add.reduceat(power, _BAND_EDGES, axis=1) + 1e-20
        # A mean over bands in decibels, so that a weak "s" counts as much as a vowel.
        level = 10 * np.log10(np.maximum(bands, bands.max() * 10 ** (-_DEEPEST_DB / 10))).mean(1)
        # Digital silence would hide the level of the room.
        floor, top = np.percentile(level[power.any(1)] if power.any() else level, [3, 97])
        # Widened, since the detector is slow to notice a word's beginning.
        near_speech = sliding_window_view(np.pad(speech, 2, "edge"), 5).max(1) >= _NO_SPEECH
        speaking = near_speech[np.minimum(np.arange(len(level)) * _HOP // FRAME, len(speech) - 1)]
        quiet = np.pad((level < floor + _QUIET_SHARE * (top - floor)) | ~speaking, 1)
        runs = np.flatnonzero(np.diff(quiet)).reshape(-1, 2)
        at_an_end = (runs[:, 0] == 0) | (runs[:, 1] == len(level))
        self._starts, self._ends = (
            runs[(np.diff(runs)[:, 0] * _STEP >= _SHORTEST_PAUSE) | at_an_end].T * _STEP
        )

    def true_start(self, start: float, inside: float) -> float:
        """Where a word begins that seems to begin at `start` and holds the time `inside`."""
        near = (self._starts < inside) & (self._ends > start - _SLACK) & (self._ends < inside + 2 * _SLACK)
        return float(self._ends[near][-1]) if near.any() else start

    def true_end(self, inside: float, end: float) -> float:
        """Where a word ends that holds the time `inside` and seems to end at `end`."""
        near = (self._starts > inside - _SLACK) & (self._starts < end + _SLACK)
        return float(self._starts[near][0]) if near.any() else end
