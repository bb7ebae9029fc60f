"""Stem one lower-case word: Sastrawi for Indonesian, Snowball for English."""

from functools import cache
from typing import Any

import Stemmer
from Sastrawi.Stemmer.StemmerFactory import StemmerFactory

_LONGEST_WORD = 40


def stem(word: str, language: str | None) -> str:
    """Masked words, words with other letters than a to z and other languages stay as they are."""
    if len(word) > _LONGEST_WORD or not (word.isascii() and word.replace("'", "").isalpha()):
        return word
    if language == "id":
        return _sastrawi().stem_word(word)
    return _snowball().stemWord(word) if language == "en" else word


def is_indonesian_root(word: str) -> bool:
    return _sastrawi().get_dictionary().contains(word)


@cache
def _sastrawi() -> Any:
    # Without the factory's wrapper, whose cache grows without bound.
    return StemmerFactory().create_stemmer().delegatedStemmer


@cache
def _snowball() -> Any:
    return Stemmer.Stemmer("english", 0)
