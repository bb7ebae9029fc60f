"""The letters of a text, in any script."""

from typing import Literal

import regex

# Scripts that are written without spaces between words, as the inside of a character class.
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"


def letters_of(text: str) -> str:
    """The text's letters, their marks and its digits alone, in one case."""
    return regex.sub(r"[^\p{L}\p{M}\p{N}]", "", text.casefold())


def well_formed(text: str) -> str:
    """The text with U+FFFD for any half of a surrogate pair, as JSON gives for an emoji that was cut."""
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def closing_mark(word: str) -> Literal["sentence", "clause"] | None:
    """What the punctuation at the end of a word closes."""
    last = word.rstrip("\"'”’)]» ")[-1:] or " "
    return "sentence" if last in ".?!。？！…" else "clause" if last in ",;:、，" else None
