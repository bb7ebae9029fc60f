"""Hallucination checks: telling when what Whisper wrote should not be believed."""

import math

import numpy as np

from nadakata.asr.recognizer import AsrRequest
from nadakata.asr.whisper.decoding import Hypothesis
from nadakata.asr.whisper.word_times import FRAME_SECONDS
from nadakata.core.audio import Samples

_LEAST_ODDS = 10
_PRIOR_OF_SPEECH = 0.75
# Whisper's own limit for a failed decoding.
_LEAST_LOG_PROB = -1.0
_DOUBTFUL_LOG_PROB, _MOST_BEAM_TOKENS = -0.5, 40
_SURE_SPEECH = 0.9
_SURE_WINDOW = 0.95
# In the detector's frames. A noise can convince it for a moment, but seldom for the length of a word.
_WORD_FRAMES, _PLAIN_FRAMES = 8, 12
_REWIND_SECONDS = 1.0
_REWIND_TOKENS = 3


def is_speech(hypothesis: Hypothesis, request: AsrRequest, *, has_no_speech_token: bool) -> bool:
    """Whether the window is speech, by the voice detector, Whisper's no-speech token and its confidence.

    Each alone takes some noises for speech, or some single words for noise. The token counts only
    if the checkpoint ever gives it: large-v3-turbo and many fine-tuned models never do.
    Nothing outvotes a detector that stays sure, since Whisper doubts screams and strained voices.
    """
    if np.count_nonzero(request.speech >= _SURE_SPEECH) >= _PLAIN_FRAMES:
        return True
    detector = min(float(request.speech.max()), 0.999)
    whisper = min(1 - hypothesis.no_speech, 0.99) if has_no_speech_token else _PRIOR_OF_SPEECH
    return _odds(detector) * _odds(whisper) * math.exp(2 * confidence(hypothesis)) >= _LEAST_ODDS


def confidence(hypothesis: Hypothesis) -> float:
    """The mean log probability of its tokens. Those of a loop are likely, which proves nothing."""
    return _LEAST_LOG_PROB if hypothesis.ran_away else hypothesis.mean_log_prob


def is_surely_speech(request: AsrRequest) -> bool:
    """Whether the voice detector alone is sure. Such a window is decoded again before it is called noise."""
    return bool(request.speech.max() >= _SURE_WINDOW)


def holds_a_word(speech: Samples) -> bool:
    """Whether the voice detector is sure for as long as a word lasts. To write nothing then is a loss."""
    return bool(np.count_nonzero(speech >= _SURE_SPEECH) >= _WORD_FRAMES)


def is_unsure(hypothesis: Hypothesis) -> bool:
    """Whether the decoding failed, by Whisper's own limit."""
    return hypothesis.mean_log_prob < _LEAST_LOG_PROB


def is_worth_a_beam(hypothesis: Hypothesis) -> bool:
    """Whether the text is short and in doubt. A beam search costs several greedy decodings."""
    return hypothesis.mean_log_prob < _DOUBTFUL_LOG_PROB and len(hypothesis.tokens) <= _MOST_BEAM_TOKENS


def lost_its_place(hypothesis: Hypothesis) -> bool:
    """Whether the decoder looped, or went back to words that it had written."""
    return hypothesis.ran_away or _rewinds(_peaks(hypothesis))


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


def _odds(probability: float) -> float:
    return probability / (1 - probability)
