"""Stem one lower-case word: Sastrawi for Indonesian, Snowball for English."""

import re
from functools import cache
from typing import Any

import Stemmer
from Sastrawi.Stemmer.StemmerFactory import StemmerFactory

_SNOWBALL = {"en": "english"}
_LONGEST_WORD = 40
# Sastrawi is slowest on words that it cannot stem. Its rules touch only those that begin or end like this.
_MAY_HAVE_AFFIX = re.compile(
    r"^(di|[bkmpst]e|ku|kau|.(e[lmr]|in)[aeiou])|(i|is|an|[km]u|nya|[klt]ah|pun|isme)$"
)


def stem(word: str, language: str | None) -> str:
    """A word's stem. Masked words, letters beyond a to z and other languages stay as they are."""
    if len(word) > _LONGEST_WORD or not (word.isascii() and word.replace("'", "").isalpha()):
        return word
    if language == "id":
        return _sastrawi().stem_word(word) if _MAY_HAVE_AFFIX.search(word) else word
    return _snowball(language).stemWord(word) if language in _SNOWBALL else word


def is_indonesian_root(word: str) -> bool:
    """Whether Sastrawi's dictionary of roots holds the word."""
    return _sastrawi().get_dictionary().contains(word)


@cache
def _sastrawi() -> Any:
    # Without the factory's wrapper, whose cache grows without bound.
    return StemmerFactory().create_stemmer().delegatedStemmer


@cache
def _snowball(language: str) -> Any:
    return Stemmer.Stemmer(_SNOWBALL[language], 0)
