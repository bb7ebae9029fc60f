"""A transcript as utterances, and the passages of each that are compared with a category's examples."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby, pairwise

from nadakata.core.letters import letters_of
from nadakata.core.transcript import Role, Segment, Transcript
from nadakata.extraction.alignment import pieces_of
from nadakata.io.role_names import labelled_lines
from nadakata.text.passages import LONGEST_PASSAGE, passages, sentences

# A pause of so many seconds ends a clause, and an utterance.
_BREATH_SECONDS, _PAUSE_SECONDS = 0.4, 2.0
_WORDS_A_SECOND = 2.5
# In words. An embedding is a mean, so the rest of a long sentence would drown a few telling words.
_WINDOW, _LONGEST_UNDIVIDED, _SHORTEST_CLAUSE = 8, 14, 4
_JOINING = frozenset({"but", "so", "because", "tapi", "tetapi", "jadi", "makanya", "karena", "soalnya"})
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

    def passages(self) -> dict[tuple[int, int], bool]:
        """The first word and the end of each passage, and whether it is only a fragment of a sentence.

        They are the whole if that is short, the sentences, their clauses, and windows of the long ones.
        """
        plain = [word.strip() for word in self.words]
        found = {(0, len(plain)): False} if len(plain) <= LONGEST_PASSAGE else {}
        for sentence in sentences(plain):
            first, own = sentence.start, plain[sentence]
            for parts, is_fragment in ((passages(own), False), (_fragments(own, self.times[sentence]), True)):
                for part in parts:
                    found.setdefault((first + part.start, first + part.stop), is_fragment)
        return found

    def around(self, part: slice) -> slice:
        """`part` with a few words on each side, within its sentences."""
        first = max(part.start - _CONTEXT, 0)
        near = [word.strip() for word in self.words[first : part.stop + _CONTEXT]]
        edges = [first, *(first + sentence.stop for sentence in sentences(near))]
        return slice(max(at for at in edges if at <= part.start), min(at for at in edges if at >= part.stop))


def utterances_of(
    transcript: Transcript, start: float, end: float | None, role: Role | None
) -> list[Utterance]:
    """The utterances of a row that lasts from `start` to `end`, in order of time.

    Those of a typed text are its lines, which have the `role` unless they begin with their own.
    """
    segments = transcript.segments
    if segments and all(segment.words for segment in segments):
        by_side = sorted(segments, key=lambda one: (one.channel or 0, one.start))
        runs = groupby(by_side, lambda one: (one.channel, one.speaker))
        found = [one for _, run in runs for one in _between_pauses(list(run), transcript.language)]
        return sorted(found, key=lambda one: one.times[0])
    turns: Sequence[tuple[Role | None, str]] = labelled_lines(transcript.text) or [(role, transcript.text)]
    lines = [
        (side, pieces_of(line)) for side, text in turns for line in text.splitlines() if letters_of(line)
    ]
    count = sum(len(words) for _, words in lines)
    step = (end - start) / count if end and count else 1 / _WORDS_A_SECOND
    found = []
    for side, words in lines:
        times = [(start + at * step, start + (at + 1) * step) for at in range(len(words))]
        found.append(Utterance(words, times, False, transcript.language, role=side))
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


def _fragments(said: Sequence[str], times: Sequence[tuple[float, float]]) -> Iterator[slice]:
    """A sentence's clauses and, if it is long, windows of which each shares half with the next."""
    breaks = [
        at
        for at in range(1, len(said))
        if said[at - 1][-1:] in ",;，"
        or said[at].lower() in _JOINING
        or times[at][0] - times[at - 1][1] > _BREATH_SECONDS
    ]
    for first, end in pairwise([0, *breaks, len(said)]):
        if _SHORTEST_CLAUSE <= end - first <= _LONGEST_UNDIVIDED:
            yield slice(first, end)
    if len(said) > _LONGEST_UNDIVIDED:
        spare = len(said) - _WINDOW
        steps = math.ceil(2 * spare / _WINDOW)
        firsts = (spare * step // steps for step in range(steps + 1))
        yield from (slice(first, first + _WINDOW) for first in firsts)
