"""Cut a text into words, numerals, emoji and the signs that are read aloud."""

from collections.abc import Iterable
from typing import NamedTuple

import regex

from nadakata.core.letters import UNSPACED

_LETTER = rf"[\p{{L}}--[{UNSPACED}]]"
_LETTERS = rf"{_LETTER}[{_LETTER}\p{{M}}]*+"
_PIECE = regex.compile(
    rf"""
      (?: [Rr][Pp]\.? | IDR | idr | USD | usd | US\$ ) (?=\ ?[0-9])
    | (?: {_LETTER}\. )++ (?<=\.\p{{L}}\.) (?: {_LETTER}(?!\p{{L}}) )?+ (?!\p{{L}})   # a.m., O.T.P.
    | {_LETTER}\.{_LETTER}(?![\p{{L}}\p{{M}}'*])
    | (?: \*{{3,}}+ | \*\*(?![^*]{{1,80}}\*\*) | \$ )?             # ***ing, $hit
      {_LETTERS}
      (?:
        (?: ' | [*\#$]++ | [0-9] | 00 | -(?=(?i:nya|ku|mu)\b)    # don't, f*ck, b4bi, KTP-nya
          | @(?!\w++\.\w) | (?<=\b\p{{L}}{{1,3}})! )             # b@bi and sh!t, but no address
        {_LETTERS}
      )*+
      (?: \*{{3,}}+
        | (?<!(?<![\p{{L}}*])\*\*[^*]{{1,80}})\*\*               # a**, but not **bold**
        | \$++(?![0-9])
        | (?<=\p{{L}}{{3}})[02](?![.,:]?[0-9])                   # kata2, beg0
      )?
    | (?: \+[0-9]{{1,3}}\ ? )? \([0-9]{{2,4}}\)\ ?[0-9]{{3,}}+ (?: [\ -][0-9]{{3,}}+ )*+
    | (?: \+[0-9]++ | 0[0-9]{{2,}}+ ) (?: [\ .-][0-9]{{3,}}+(?![.,][0-9]{{3}}\b) | -[0-9]++ )++
    | [0-9]{{4}} (?: \ [0-9]{{4}}\b ){{2,}}+                     # Telephone and card numbers
    | [0-9]++ (?: -[0-9]{{3,}}+ ){{2,}}+ | [0-9]{{3}}-(?![1-9][0-9]00)[0-9]{{4}}\b
    | 1/2\b(?!/) | (?<![^\s$])\.[0-9]++
    | [0-9]++ (?: [.,:][0-9]++ )*+
    | (?<!\S)-(?=[0-9]) | [%&+\p{{Sc}}] | \*{{3,}}+
    | [[{UNSPACED}]&&\p{{L}}]\p{{M}}*+                          # No spaces: one letter a piece
    | \p{{Regional_Indicator}}{{2}} | \p{{Extended_Pictographic}} | \d++
    """,
    regex.VERBOSE | regex.V1,
)


class Piece(NamedTuple):
    """`gap` is what stands between this piece and the one before."""

    text: str
    start: int
    end: int
    gap: str


def cut(text: str) -> list[Piece]:
    pieces = []
    done = 0
    for match in _PIECE.finditer(text):
        start, end = match.span()
        gap = text[done:start]
        pieces.append(Piece(match[0], start, end, " " if gap.isspace() else gap))
        done = end
    return pieces


def replace(words: Iterable[str], first: Piece, last: Piece) -> list[Piece]:
    """`words` in the place of the pieces from `first` to `last`."""
    return [Piece(word, first.start, last.end, " " if at else first.gap) for at, word in enumerate(words)]
