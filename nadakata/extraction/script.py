"""Finding roughly where each word of a given transcript was said."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import regex
from rapidfuzz.distance import Levenshtein

from nadakata.core.audio import Audio
from nadakata.core.letters import UNSPACED, letters_of
from nadakata.core.transcript import Segment, Word

_PIECES = regex.compile(rf"(?:[{UNSPACED}]\p{{M}}*|[^\s{UNSPACED}]+)\s*")
_PHRASE_PAUSE = 0.5


@dataclass(frozen=True)
class _Place:
    channel: int | None
    time: float


class Script:
    """Each piece of `text` takes the place of the recognised letters that match its own."""

    def __init__(self, text: str, heard: Sequence[Segment]) -> None:
        self._pieces = _PIECES.findall(text + " ")
        given = [
            (letter, number) for number, piece in enumerate(self._pieces) for letter in letters_of(piece)
        ]
        phrases = sorted((p for segment in heard for p in _phrases(segment)), key=lambda p: p[1][0].start)
        spoken = [
            (letter, _Place(channel, (word.start + word.end) / 2))
            for channel, words in phrases
            for word in words
            for letter in letters_of(word.text)
        ]
        matches: dict[int, list[_Place]] = {}
        for block in Levenshtein.opcodes(*("".join(pair[0] for pair in side) for side in (given, spoken))):
            pairs = zip(
                given[block.src_start : block.src_end],
                spoken[block.dest_start : block.dest_end],
                strict=False,
            )
            for (_, number), (_, place) in pairs:
                matches.setdefault(number, []).append(place)
        self._places, place = [], spoken[0][1]
        for number in range(len(self._pieces)):
            if found := matches.get(number):
                place = found[len(found) // 2]
            self._places.append(place)

    def said_in(self, audio: Audio) -> str:
        channel, start, end = audio.channel, audio.start, audio.end
        pairs = zip(self._pieces, self._places, strict=True)
        return "".join(
            piece for piece, at in pairs if start <= at.time < end and at.channel == channel
        ).strip()


def _phrases(segment: Segment) -> Iterator[tuple[int | None, list[Word]]]:
    """A typist writes each side's phrase whole, even where the other side talks over it."""
    words: list[Word] = []
    for word in segment.words:
        if words and (word.start - words[-1].end >= _PHRASE_PAUSE or words[-1].text[-1] in ".?!"):
            yield segment.channel, words
            words = []
        words.append(word)
    if words:
        yield segment.channel, words
