"""Which seconds of a recording must be cut for the tags in its transcript."""

import math
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from nadakata.core.audio import RATE
from nadakata.core.row import Span
from nadakata.core.transcript import Redaction, Transcript, Word
from nadakata.io.audio.decoding import read_header, sides_of
from nadakata.redaction.vocabulary import TAG, Kind

UNTRANSCRIBED = "[UNTRANSCRIBED]"

# Whisper times a numeral poorly, and may drop its first or last digit. So a cut fills the pauses around it.
_INTO_PAUSE, _INTO_PAUSE_AFTER_A_NAME = 1.0, 0.3
_INTO_WORD, _INTO_OTHER_CHANNEL = 0.06, 0.25
_FOREVER = 1e9


class _Speech:
    """The edges of some words, for finding the pauses among them."""

    def __init__(self, words: Iterable[Word]) -> None:
        own = list(words)
        self._starts = [*sorted(word.start for word in own), math.inf]
        self._ends = [-math.inf, *sorted(word.end for word in own)]

    def around(self, word: Word, least: float) -> tuple[float, float]:
        """From the end of the speech before `word` to the start of that after it, and `least` further."""
        before = self._ends[bisect_right(self._ends, word.start) - 1]
        after = self._starts[bisect_left(self._starts, word.end)]
        return min(before, word.start - least), max(after, word.end + least)


def redactions_of(transcript: Transcript) -> tuple[Redaction, ...]:
    """What to cut, in order of time: each tag, and speech that got no words, which could be any value."""
    by_channel: dict[int | None, list[Word]] = defaultdict(list)
    for segment in transcript.segments:
        by_channel[segment.channel] += segment.words
    found = [Redaction(UNTRANSCRIBED, round(one.start, 2), round(one.end, 2)) for one in transcript.unwritten]
    anyone = _Speech(word for words in by_channel.values() for word in words if not TAG.search(word.text))
    for words in by_channel.values():
        own = _Speech(word for word in words if not TAG.search(word.text))
        for word in words:
            if tag := TAG.search(word.text):
                reach = _INTO_PAUSE_AFTER_A_NAME if tag[1] == Kind.REDACTED else _INTO_PAUSE
                limits = [own.around(word, _INTO_WORD), anyone.around(word, _INTO_OTHER_CHANNEL)]
                start = max(word.start - reach, *(limit for limit, _ in limits), 0.0)
                end = min(word.end + reach, *(limit for _, limit in limits))
                # In hundredths of a second, which a spreadsheet cannot take for thousands.
                found.append(Redaction(tag[0], round(start, 2), round(end, 2)))
    return tuple(sorted(found, key=lambda one: one.start))


def with_echoes(redactions: Iterable[Redaction], span: Span) -> list[Redaction]:
    """The cuts, each as long as it takes to come back on another channel. Raises ClipError.

    An echo is not transcribed, but can be understood.
    """
    own = list(redactions)
    if not own or (not span.track and read_header(span.source).channels == 1):
        return own
    sides = sides_of(span)

    def lengthened(one: Redaction) -> Redaction:
        delays = [0, *(echo.delay / RATE for echo in sides.echoes_at(one.start))]
        return Redaction(one.tag, round(max(one.start + min(delays), 0), 2), round(one.end + max(delays), 2))

    return list(map(lengthened, own))


def without(span: Span, redactions: Iterable[Redaction]) -> Span:
    """The span with silence in its cuts."""
    kept, start = [], 0.0
    for one in sorted(redactions, key=lambda one: one.start):
        kept += [(start, one.start)] if one.start > start else []
        start = max(start, one.end)
    return replace(span, only=(*kept, (start, _FOREVER))) if start else span


def is_redaction(word: str) -> bool:
    """Whether a cut's word says that it covers a personal value."""
    return word == UNTRANSCRIBED or bool(TAG.fullmatch(word))
