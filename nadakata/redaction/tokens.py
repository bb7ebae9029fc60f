"""A conversation as one list of words and numerals, each with its place."""

from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

import regex

from nadakata.redaction.vocabulary import DIGIT_NAMES, FILLER_PHRASES, TAG

_TOKEN = regex.compile(
    rf"""
      (?P<skipped> {TAG.pattern} | (?i:speaker|pembicara|channel)[ _]?\d+: )
    | \d+ (?: [.,:/-] \d+ )*
    | [\p{{Latin}}\p{{M}}]+ (?: ['’] \p{{Latin}}+ )*
    | [$€£%@+] | \p{{L}}+
    """,
    regex.VERBOSE,
)
_SENTENCE_END = regex.compile(r"[.?!]\S*\s|\n")
_MOST_PARTS, _LONGEST_PART = 3, 4
_FIRST_PARTS = {phrase[0] for phrase in FILLER_PHRASES} | {
    name[:end] for name in DIGIT_NAMES for end in range(1, _LONGEST_PART + 1)
}


class Utterance(NamedTuple):
    """What one `speaker` said at a stretch. Any value tells speakers apart, and None is an unknown one."""

    text: str
    speaker: Hashable = None


class Token(NamedTuple):
    """A word in lower case, or a numeral in ASCII, at `start:end` of its `utterance`.

    `gap` is what stands before it, which is a line break at the start of an utterance.
    """

    text: str
    gap: str
    utterance: int
    start: int
    end: int
    sentence: int

    @property
    def is_numeral(self) -> bool:
        return self.text[0].isdigit()

    @property
    def follows_closely(self) -> bool:
        """Whether no punctuation parts it from the token before."""
        return self.gap.strip(" \t\u00a0") in ("", "-")


def tokenize(utterances: Sequence[Utterance]) -> list[Token]:
    """The tokens of all the utterances. Tags and speakers' numbers are left out."""
    tokens, sentence = [], 0
    for index, (text, _) in enumerate(utterances):
        done = None
        for match in _TOKEN.finditer(text):
            if not match["skipped"]:
                gap = "\n" if done is None else text[done : match.start()]
                sentence += gap != " " and bool(_SENTENCE_END.search(gap))
                tokens.append(Token(_plain(match[0]), gap, index, match.start(), match.end(), sentence))
                done = match.end()
    return list(_joined(tokens))


def _plain(written: str) -> str:
    if written.isascii():
        return written.lower()
    return "".join(str(int(one)) if one.isdecimal() else one for one in written.casefold().replace("’", "'"))


def _joined(tokens: Sequence[Token]) -> Iterator[Token]:
    """The tokens, with one for a filler of several words and for a digit in syllables: "de la pan"."""
    at = 0
    while at < len(tokens):
        token, size = tokens[at], 1
        for count in range(2, _MOST_PARTS + 1) if token.text in _FIRST_PARTS else ():
            own = tokens[at : at + count]
            parts = tuple(one.text for one in own)
            whole = "okay" if parts in FILLER_PHRASES else "".join(parts)
            is_known = parts in FILLER_PHRASES or (len(whole) > 3 and whole in DIGIT_NAMES)
            if is_known and all(one.follows_closely for one in own[1:]):
                token, size = token._replace(text=whole, end=own[-1].end), len(own)
        yield token
        at += size
