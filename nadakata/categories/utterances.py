"""A transcript as utterances, and the passages of each that are compared with a category's examples."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby, pairwise

from nadakata.core.letters import letters_of
from nadakata.core.transcript import Role, Segment, Transcript
from nadakata.extraction.alignment import pieces_of
from nadakata.text.passages import LONGEST_PASSAGE, passages, sentences

_PAUSE_SECONDS = 2.0
_WORDS_A_SECOND = 2.5
# In words. An embedding is a mean, so the rest of a long sentence would drown a few telling words.
_WINDOW, _LONGEST_UNDIVIDED, _SHORTEST_CLAUSE = 10, 14, 3
_CONTEXT = 6


@dataclass(frozen=True, eq=False)
class Utterance:
    """What one speaker says without a long pause. Each of the `words` carries the spaces after it.

    `times` has each word's start and end. Unless `is_timed`, they are guesses from a usual speaking rate.
    """

    words: Sequence[str]
    times: Sequence[tuple[float, float]] = field(repr=False)
    is_timed: bool
    language: str | None = None
    channel: int | None = None
    speaker: int | None = None
    role: Role | None = None

    def text(self, part: slice) -> str:
        return " ".join("".join(self.words[part]).split())

    def passages(self) -> list[slice]:
        """Its sentences, the clauses and windows of the longer ones, and the whole if that is short."""
        words = [word.strip() for word in self.words]
        parts = [slice(0, len(words))] if len(words) <= LONGEST_PASSAGE else []
        for sentence in sentences(words):
            first, own = sentence.start, words[sentence]
            inner = [*passages(own), *(_divided(own) if len(own) > _LONGEST_UNDIVIDED else ())]
            parts += [slice(first + one.start, first + one.stop) for one in inner]
        return [slice(*ends) for ends in dict.fromkeys((part.start, part.stop) for part in parts)]

    def around(self, part: slice) -> slice:
        """`part` with a few words on each side, within its sentences."""
        first = max(part.start - _CONTEXT, 0)
        near = [word.strip() for word in self.words[first : part.stop + _CONTEXT]]
        edges = [first, *(first + sentence.stop for sentence in sentences(near))]
        return slice(max(at for at in edges if at <= part.start), min(at for at in edges if at >= part.stop))


def utterances_of(transcript: Transcript, start: float = 0.0, end: float | None = None) -> list[Utterance]:
    """The utterances of a row that lasts from `start` to `end`. Those of a typed text are its lines."""
    segments = transcript.segments
    if segments and all(segment.words for segment in segments):
        by_side = sorted(segments, key=lambda one: (one.channel or 0, one.start))
        runs = groupby(by_side, lambda one: (one.channel, one.speaker))
        found = [one for _, run in runs for one in _between_pauses(list(run), transcript.language)]
        return sorted(found, key=lambda one: one.times[0])
    lines = [
        words for line in transcript.text.splitlines() if letters_of(line) and (words := pieces_of(line))
    ]
    step = (end - start) / max(sum(map(len, lines)), 1) if end else 1 / _WORDS_A_SECOND
    found = []
    for words in lines:
        times = [(start + at * step, start + (at + 1) * step) for at in range(len(words))]
        found.append(Utterance(words, times, False, transcript.language))
        start = times[-1][1]
    return found


def _between_pauses(segments: Sequence[Segment], language: str | None) -> Iterator[Utterance]:
    """The utterances in a run of one speaker's segments."""
    words = [word for segment in segments for word in _spaced(segment)]
    times = [(word.start, word.end) for segment in segments for word in segment.words]
    owners = [segment for segment in segments for _ in segment.words]
    pauses = [at for at in range(1, len(words)) if times[at][0] - times[at - 1][1] > _PAUSE_SECONDS]
    for first, end in pairwise([0, *pauses, len(words)]):
        own = owners[first]
        side = own.channel, own.speaker, own.role
        yield Utterance(words[first:end], times[first:end], True, own.language or language, *side)


def _spaced(segment: Segment) -> Iterator[str]:
    """A segment's words with a space after each, unless its text has none there, as in Chinese or Thai."""
    text, at = segment.text + " ", 0
    for word in segment.words:
        written = word.text.strip()
        found = text.find(written, at)
        at = found + len(written) if found >= 0 else at
        yield written + " " * (found < 0 or text[at : at + 1].isspace())


def _divided(words: Sequence[str]) -> Iterator[slice]:
    """A long sentence's clauses, and windows of which each shares half with the next."""
    commas = [at for at, word in enumerate(words[:-1], 1) if word.endswith((",", ";", "，"))]
    for first, end in pairwise([0, *commas, len(words)]):
        if _SHORTEST_CLAUSE <= end - first <= _LONGEST_UNDIVIDED:
            yield slice(first, end)
    spare = len(words) - _WINDOW
    steps = math.ceil(2 * spare / _WINDOW)
    for step in range(steps + 1):
        yield slice(first := spare * step // steps, first + _WINDOW)
