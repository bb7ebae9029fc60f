"""Aligning a given transcript: finding in which window each word was said, and whether it fits the speech."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import regex
from rapidfuzz.distance import Indel, LCSseq, Levenshtein

from nadakata.core.audio import Audio
from nadakata.core.clip import ClipFeatures
from nadakata.core.errors import ClipError
from nadakata.core.letters import UNSPACED, letters_of
from nadakata.core.row import Row
from nadakata.core.transcript import Segment, Transcript, Word
from nadakata.extraction.request import Alignment

MISFIT = "the text does not fit the speech"

# Whisper mishears, drops and invents words, so only a gap of a long sentence or more counts.
_SHORT_SECONDS = 10
_SENTENCE_LETTERS = 60
_LEAST_LENGTH_RATIO = 0.75
_LEAST_SHARED = 0.5  # Unrelated texts share about 0.4 of their letters, in order.
_PIECES = regex.compile(rf"(?:[{UNSPACED}]\p{{M}}*|[^\s{UNSPACED}]+)\s*")
_ENDS_A_TURN = regex.compile(r"[.?!。？！]\s*$|\n")

Channel = int | None


def pieces_of(text: str) -> list[str]:
    """A text's words, each with the spaces after it."""
    return _PIECES.findall(text + " ")


class Reference:
    """A reference transcript: each piece of `text` has the channel and time of the words that match it."""

    def __init__(self, text: str, recognised: Sequence[Segment]) -> None:
        pieces = pieces_of(text)
        by_channel: dict[Channel, list[Word]] = {}
        for segment in recognised:
            if segment.words:
                by_channel.setdefault(segment.channel, []).extend(segment.words)
        channels = _channels(pieces, by_channel)
        self._timed: dict[Channel, list[tuple[str, float]]] = {}
        for channel, words in by_channel.items():
            own = [piece for piece, said_on in zip(pieces, channels, strict=True) if said_on == channel]
            self._timed[channel] = list(zip(own, _times(own, words), strict=True))

    def said_in(self, audio: Audio) -> str:
        """The words that were said during `audio`, on its channel."""
        start, end, timed = audio.start, audio.end, self._timed.get(audio.channel, [])
        return "".join(piece for piece, time in timed if start <= time < end).strip()


def _channels(pieces: Sequence[str], by_channel: dict[Channel, list[Word]]) -> list[Channel]:
    """The channel on which each piece was said.

    Each channel is matched by itself, since typists order overlapping speech as they please. A piece goes to
    the one on which it is part of the longest matching run.
    """
    given = [letters_of(piece) for piece in pieces]
    best: dict[int, tuple[int, Channel]] = {}
    for channel, words in by_channel.items():
        spoken = [letters_of(piece) for word in words for piece in _PIECES.findall(word.text)]
        for block in Indel.opcodes(given, spoken).as_matching_blocks():
            for number in range(block.a, block.a + block.size):
                if block.size > best.get(number, (0, None))[0]:
                    best[number] = block.size, channel
    # A misheard piece goes with the one before it, or with the one after where it opens a sentence.
    channels: list[Channel] = []
    channel, opening = next(iter(by_channel)), True
    for number, piece in enumerate(pieces):
        if number in best:
            channel, opening = best[number][1], False
        ends = bool(_ENDS_A_TURN.search(piece))
        if not opening or ends or number == len(pieces) - 1:
            channels += [channel] * (number + 1 - len(channels))
        opening = opening or ends
    return channels


def _times(pieces: Sequence[str], words: Sequence[Word]) -> list[float]:
    """The time of the recognised letters that each piece's own line up with."""
    given = [(letter, number) for number, piece in enumerate(pieces) for letter in letters_of(piece)]
    spoken = [(letter, (word.start + word.end) / 2) for word in words for letter in letters_of(word.text)]
    matches: dict[int, list[float]] = {}
    for block in Levenshtein.opcodes([letter for letter, _ in given], [letter for letter, _ in spoken]):
        own, theirs = given[block.src_start : block.src_end], spoken[block.dest_start : block.dest_end]
        for (_, number), (_, time) in zip(own, theirs, strict=False):
            matches.setdefault(number, []).append(time)
    times, time = [], (words[0].start + words[0].end) / 2
    for number in range(len(pieces)):
        if found := matches.get(number):
            time = found[len(found) // 2]
        times.append(time)
    return times


class Located(NamedTuple):
    """A row that is ready to have its words timed, or that has an `error`."""

    row: Row
    reference: Reference | None = None
    warning: str | None = None


def locate_words(row: Row, recognised: ClipFeatures, alignment: Alignment) -> Located:
    """Match the row's given text with the words that were `recognised` in its audio."""
    said = recognised.transcript
    if not (said and any(segment.words for segment in said.segments)):
        silent = f"{row.source}: no speech was found to align the text to"
        return Located(replace(row, error=recognised.error or silent))
    warning = None
    if cause := misfit(row.text or "", said.text, recognised.duration):
        if alignment != "forced":
            return Located(replace(row, error=f"{row.source}: {MISFIT}: {cause}"))
        warning = f"{row.source}: {MISFIT}: {cause}. Its word times may be wrong."
    reference = Reference(row.text or "", said.segments)
    return Located(replace(row, language=row.language or said.language), reference, warning)


def check_aligned(transcript: Transcript) -> None:
    """Raise ClipError if some of the given words got no time."""
    timed = "".join(word.text for segment in transcript.segments for word in segment.words)
    if len(letters_of(timed)) < len(letters_of(transcript.text)):
        raise ClipError("the text is far longer than the speech, so it cannot be aligned")


def with_warning(clip: ClipFeatures, located: Located) -> ClipFeatures:
    """The aligned clip, with the warning that its text did not fit."""
    if located.warning and clip.transcript:
        return replace(clip, warnings=(*clip.warnings, located.warning))
    return clip


def misfit(text: str, recognised: str, seconds: float) -> str | None:
    """Why `text` cannot be the transcript of so many `seconds` in which other words were `recognised`."""
    given, spoken = letters_of(text), letters_of(recognised)
    shorter, longer = sorted((len(given), len(spoken)))
    if seconds <= _SHORT_SECONDS:
        return None
    if longer - shorter >= _SENTENCE_LETTERS and shorter < _LEAST_LENGTH_RATIO * longer:
        guess = "only an excerpt" if len(given) == shorter else "the words of another channel or part too"
        return f"it has {len(given)} letters where {len(spoken)} were heard, so it may hold {guess}"
    shared = LCSseq.similarity(given, spoken)
    if longer - shared >= _SENTENCE_LETTERS and shared < _LEAST_SHARED * longer:
        return "other words were heard, so it may belong to another recording"
    return None
