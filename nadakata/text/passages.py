"""Cutting a text into passages that are short enough to be judged as one thought."""

import math
import re
from collections.abc import Iterator, Sequence

import regex

LONGEST_PASSAGE = 32
# In words. Unpunctuated speech is read in windows, each of which shares half with the next.
_WINDOW = 16
_SENTENCE_END = re.compile(r"[.?!。？！…][\"'”’)»]*$")
_ABBREVIATION = re.compile(r"(?i)(mrs?|ms|dr|st|no|rp|jl|bpk|sdr|pt|a\.n|[a-z](\.[a-z])*)\.")
# Marks between and around words. Those inside a number, an address or a masked word are part of it.
_MARKS = regex.compile(
    r"""[,;:?!…"“”„«»()\[\]{}—–。、，？！]+(?!\d)|(?<!\d)[,;:?…"“”„«»()\[\]{}—–]+|\.{2,}"""
    r"""|(?<!\S)[.'‘’-]+|[.'‘’-]+(?![\w*])"""
)
# A long number, or the tag that redaction puts in the place of a personal value.
_VALUE = re.compile(r"\[[A-Z]{2,9}\]|\+?\d(?:[ -]?\d){6,}")


def without_values(text: str) -> str:
    """The text without its long numbers and redaction tags, so that redacting it changes little."""
    return _VALUE.sub(" ", text)


def without_punctuation(text: str) -> str:
    """The text in lower case and without its punctuation, which a recognizer can only guess."""
    return " ".join(_MARKS.sub(" ", text.replace("’", "'")).lower().split())


def sentences(words: Sequence[str]) -> Iterator[slice]:
    """Each sentence's slice of `words`, as the punctuation has them."""
    first = 0
    for end, word in enumerate(words, 1):
        if end == len(words) or (_SENTENCE_END.search(word) and not _ABBREVIATION.fullmatch(word)):
            yield slice(first, end)
            first = end


def passages(words: Sequence[str]) -> list[slice]:
    """Slices of `words` that cover them all, and may overlap.

    Up to `LONGEST_PASSAGE` words are one passage, whatever their punctuation. More are cut between sentences,
    and a sentence that is itself too long is read in windows.
    """
    if len(words) <= LONGEST_PASSAGE:
        return [slice(0, len(words))] if words else []
    return [window for sentence in sentences(words) for window in _windows(sentence)]


def _windows(whole: slice) -> list[slice]:
    spare = whole.stop - whole.start - _WINDOW
    if spare + _WINDOW <= LONGEST_PASSAGE:
        return [whole]
    steps = math.ceil(2 * spare / _WINDOW)
    firsts = (whole.start + spare * step // steps for step in range(steps + 1))
    return [slice(first, first + _WINDOW) for first in firsts]
