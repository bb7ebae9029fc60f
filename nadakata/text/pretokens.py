"""Pre-tokenisation: normalises a text's characters, and cuts it into words, numerals, emoji and signs."""

import html
import unicodedata
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import regex

from nadakata.core.letters import UNSPACED
from nadakata.text.word_lists import word_cache

_LETTER = rf"[\p{{L}}--[{UNSPACED}]]"
_LETTERS = rf"{_LETTER}[{_LETTER}\p{{M}}]*+"
_PRETOKEN = regex.compile(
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
    | [[{UNSPACED}]&&\p{{L}}]\p{{M}}*+                          # No spaces: one letter each
    | \p{{Regional_Indicator}}{{2}} | \p{{Extended_Pictographic}} | \d++
    """,
    regex.VERBOSE | regex.V1,
)


_ENTITY = r"&#?[0-9A-Za-z]{2,8};"
_HAS_ENTITY = regex.compile(_ENTITY)
_CLUSTER = regex.compile(rf"{_ENTITY}|(?P<plain>[ -%'-~]+(?!\p{{M}}))|\X")
_INVISIBLE = regex.compile(r"[\p{Cf}\p{Variation_Selector}\p{Emoji_Modifier}]")
_PUNCTUATION = str.maketrans("‘’ʼ´`‐‑–−", "'''''----")
_MOST_MARKS = 500  # Putting the marks on one letter in order takes quadratic time.


class PreToken(NamedTuple):
    """A word, numeral, emoji or sign at `text[start:end]`. `gap` is what stands before it."""

    text: str
    start: int
    end: int
    gap: str


def normalise(text: str) -> tuple[str, Sequence[int], Sequence[int]]:
    """The text in NFKC, and for each of its characters the start and end of the original.

    HTML entities are resolved, invisible characters and skin tones dropped, and digits made ASCII.
    """
    if text.isascii() and not _HAS_ENTITY.search(text):
        return unchanged(text.replace("`", "'"))
    parts: list[str] = []
    starts: list[int] = []
    ends: list[int] = []
    for match in _CLUSTER.finditer(text):
        start, end = match.span()
        if match["plain"]:
            parts.append(match[0].replace("`", "'"))
            starts += range(start, end)
            ends += range(start + 1, end + 1)
        else:
            parts.append(_normalise_cluster(match[0]))
            starts += [start] * len(parts[-1])
            ends += [end] * len(parts[-1])
    return "".join(parts), starts, ends


def unchanged(text: str) -> tuple[str, Sequence[int], Sequence[int]]:
    """What `normalise` returns, for a text that stays as it is."""
    return text, range(len(text)), range(1, len(text) + 1)


def pretokenize(text: str) -> list[PreToken]:
    """The pre-tokens of a normalised text, in order. Punctuation goes into their gaps."""
    pretokens = []
    done = 0
    for match in _PRETOKEN.finditer(text):
        start, end = match.span()
        gap = text[done:start]
        pretokens.append(PreToken(match[0], start, end, " " if gap.isspace() else gap))
        done = end
    return pretokens


def substitute(words: Iterable[str], first: PreToken, last: PreToken) -> list[PreToken]:
    """Pre-tokens for `words`, which take the place of those from `first` to `last`."""
    return [PreToken(word, first.start, last.end, " " if at else first.gap) for at, word in enumerate(words)]


@word_cache
def _normalise_cluster(cluster: str) -> str:
    visible = _INVISIBLE.sub("", html.unescape(cluster)).translate(_PUNCTUATION)
    runs = (visible[first : first + _MOST_MARKS] for first in range(0, len(visible), _MOST_MARKS))
    composed = "".join(unicodedata.normalize("NFKC", run) for run in runs)
    if "⁄" in composed:  # 1½ is not 11/2.
        return " " + composed.replace("⁄", "/")
    return "".join(str(unicodedata.decimal(character, character)) for character in composed)
