"""One spelling for each character, and the way back to where it stood in the user's text."""

import html
import unicodedata
from collections.abc import Sequence

import regex

from nadakata.text.remembering import remembered

_ENTITY = r"&#?[0-9A-Za-z]{2,8};"
_HAS_ENTITY = regex.compile(_ENTITY)
_CLUSTER = regex.compile(rf"{_ENTITY}|(?P<plain>[ -%'-~]+(?!\p{{M}}))|\X")
_INVISIBLE = regex.compile(r"[\p{Cf}\p{Variation_Selector}\p{Emoji_Modifier}]")
_PUNCTUATION = str.maketrans("‘’ʼ´`‐‑–−", "'''''----")
_MOST_MARKS = 500  # Putting the marks on one letter in order takes quadratic time.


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
    return text, range(len(text)), range(1, len(text) + 1)


@remembered
def _normalise_cluster(cluster: str) -> str:
    visible = _INVISIBLE.sub("", html.unescape(cluster)).translate(_PUNCTUATION)
    runs = (visible[first : first + _MOST_MARKS] for first in range(0, len(visible), _MOST_MARKS))
    composed = "".join(unicodedata.normalize("NFKC", run) for run in runs)
    if "⁄" in composed:  # 1½ is not 11/2.
        return " " + composed.replace("⁄", "/")
    return "".join(str(unicodedata.decimal(character, character)) for character in composed)
