"""Diarised transcripts whose turns a test chooses."""

import numpy as np

from nadakata.core.transcript import Segment, Speaker, Transcript, Turn, Word


def diarised(said, *, roles=(), stereo=False, confidence=0.93, source="words"):
    """Each of `said` is a speaker, a start, an end and a text. `roles` are those of the speakers from 1."""
    role_of, segments, turns = dict(enumerate(roles, start=1)), [], []
    for speaker, start, end, text in said:
        channel, edges = speaker if stereo else None, np.linspace(start, end, len(text.split()) + 1).tolist()
        words = tuple(Word(word, *edges[at : at + 2], 1.0) for at, word in enumerate(text.split()))
        segments.append(Segment(text, start, end, channel, words, speaker=speaker, role=role_of.get(speaker)))
        turns.append(Turn(speaker, start, end, channel))
    speakers = tuple(
        Speaker(
            number,
            number if stereo else None,
            role=role_of.get(number),
            role_confidence=confidence if roles else None,
            role_source=source if roles else None,
            word_count=sum(len(one.words) for one in segments if one.speaker == number),
        )
        for number in sorted({turn.speaker for turn in turns})
    )
    return Transcript(
        " ".join(one.text for one in segments), "en", tuple(segments), (), tuple(turns), speakers
    )
