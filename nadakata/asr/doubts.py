"""Telling when what Whisper wrote should not be believed."""

import math

import numpy as np

from nadakata.asr.recognizer import Request
from nadakata.asr.search import Hypothesis
from nadakata.asr.token_times import FRAME_SECONDS
from nadakata.pretrained.vad import FRAMES_A_SECOND

_LEAST_ODDS = 10
_USUAL_SPEECH = 0.75
# Whisper's own limit for a failed decoding.
_LEAST_LOG_PROB = -1.0
_SURE_SPEECH = 0.9
_SURE_WINDOW = 0.95
_SKIPPED_SECONDS = 2.5
_REWIND_SECONDS = 1.0
_REWIND_TOKENS = 3


def is_speech(hypothesis: Hypothesis, request: Request, *, hears_silence: bool) -> bool:
    """Three witnesses: the voice detector, Whisper's no-speech token, and its confidence in its text.

    Each alone takes some noises for speech, or some single words for noise. The token counts only
    if the checkpoint `hears_silence`: large-v3-turbo and many fine-tuned models never give it.
    """
    confidence = _LEAST_LOG_PROB if hypothesis.ran_away else hypothesis.mean_log_prob
    detector = min(float(request.speech.max()), 0.999)
    whisper = min(1 - hypothesis.no_speech, 0.99) if hears_silence else _USUAL_SPEECH
    return _odds(detector) * _odds(whisper) * math.exp(2 * confidence) >= _LEAST_ODDS


def is_surely_speech(request: Request) -> bool:
    """By the voice detector alone. Such a window gets a second reading before it is called noise."""
    return bool(request.speech.max() >= _SURE_WINDOW)


def is_unsure(hypothesis: Hypothesis) -> bool:
    return hypothesis.mean_log_prob < _LEAST_LOG_PROB


def lost_its_place(hypothesis: Hypothesis, request: Request) -> bool:
    """It looped, went back to words that it had written, or passed over seconds of speech."""
    if hypothesis.ran_away:
        return True
    return _rewinds(_peaks(hypothesis)) or skips_speech(hypothesis, request)


def skips_speech(hypothesis: Hypothesis, request: Request) -> bool:
    return not hypothesis.ran_away and _most_speech_between(_peaks(hypothesis), request) >= _SKIPPED_SECONDS


def _peaks(hypothesis: Hypothesis) -> np.ndarray:
    """The second that each token attends to most."""
    return np.array([row.argmax() for row in hypothesis.attention[:-1]]) * FRAME_SECONDS


def _rewinds(peaks: np.ndarray) -> bool:
    """A lone token may look anywhere, so it takes a run of them, well behind an earlier run."""
    if len(peaks) < 2 * _REWIND_TOKENS:
        return False
    runs = np.lib.stride_tricks.sliding_window_view(peaks, _REWIND_TOKENS)
    reached = np.maximum.accumulate(np.median(runs, axis=1))
    return bool((reached - runs.max(1) > _REWIND_SECONDS).any())


def _most_speech_between(peaks: np.ndarray, request: Request) -> float:
    so_far = np.cumsum(request.speech >= _SURE_SPEECH) / FRAMES_A_SECOND
    frames = np.minimum(np.sort(peaks) * FRAMES_A_SECOND, len(so_far) - 1).astype(int)
    return float(np.diff(so_far[frames], prepend=0, append=so_far[-1]).max())


def _odds(probability: float) -> float:
    return probability / (1 - probability)
