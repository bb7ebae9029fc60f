"""Turns last as long as the speech, wherever the recognizer put its words' edges."""

import numpy as np

from nadakata.core.transcript import Segment, Transcript, Word
from nadakata.diarization.transcripts import diarize


def test_a_word_that_runs_into_a_pause_adds_no_talk_and_a_quiet_one_keeps_its_turn():
    times = [(0.2, 2.0), (2.0, 3.9), (4.0, 5.0), (8.0, 8.5)]
    words = tuple(Word("word", start, end, 1.0) for start, end in times)
    said = Transcript.from_segments([Segment("word word word word", 0.2, 8.5, None, words)])
    track = np.array([[0, 1.0, 2.5, 1, 1, 0], [0, 4.0, 5.0, 1, 1, 0]], np.float32)
    turns = diarize(said, track, 1, 0.0).turns
    assert [(turn.start, turn.end) for turn in turns] == [(1.0, 2.5), (4.0, 5.0), (8.0, 8.5)]
