"""Which language's rules a starter gives a text. It is wary: a wrong guess could call a text clean."""

import re

from nadakata.text import abuse_words, english, indonesian
from nadakata.text.language_id import frequent_words
from nadakata.text.language_id.for_tokens import language_code
from nadakata.text.matching import split_words
from nadakata.text.number_words import NUMBER_WORDS
from nadakata.text.pretokens import normalise
from nadakata.text.spelling import expand_contraction, unstretch
from nadakata.text.stems import is_indonesian_root
from nadakata.text.word_forms import english_forms, indonesian_bases
from nadakata.text.word_lists import word_cache

_ADDRESS = re.compile(r"(?:https?://|www\.)\S+|(?<![\w*])@(?!ss(?:es|holes?)?\b)\w+", re.IGNORECASE)
# What Whisper may call Indonesian that has a regional word or accent in it, and what it calls mixed speech.
_OFTEN_INDONESIAN = ("jv", "jw", "su", "en")
_LEAST_SHARE = 0.34
_ENOUGH_VOTES = 3
_ENGLISH_ROOTS = {
    *english.KNOWN_WORDS,
    *NUMBER_WORDS["en"].values,
    *frequent_words.ENGLISH,
    *abuse_words.ENGLISH_SWEARING,
}
_ENGLISH = _ENGLISH_ROOTS.union(*map(english_forms, _ENGLISH_ROOTS))
_INDONESIAN = {
    *indonesian.KNOWN_WORDS,
    *frequent_words.INDONESIAN,
    *abuse_words.UNMISTAKABLE,
}
_ENGLISH_SHAPE = re.compile(r"^wh|ght|...(ing|ed|ly|ness|ful|ous|'s)$")


def without_addresses(text: str) -> str:
    """The text without links and users' handles, which are in no language."""
    return " ".join(_ADDRESS.sub(" ", normalise(text)[0]).split())


def language_to_judge(text: str, stated: str | None) -> str | None:
    """The stated language, unless the words are plainly Indonesian. Without one: "id", "en" or None."""
    language = language_code(stated)
    if language and language not in _OFTEN_INDONESIAN:
        return language
    votes = {"id": 0.0, "en": 0.0, None: 0.0}
    words = {word for word in split_words(text) if word[0].isalpha()}
    # Sorted, since a set's order differs between processes, and the sum's rounding can decide a tie.
    for voted, weight in map(word_language, sorted(words)):
        votes[voted] += weight
    if language:
        return "id" if votes["id"] >= max(2, 2 * votes["en"], len(words) / 2) else language
    best = max(("id", "en"), key=votes.__getitem__)
    # Mixed speech counts toward both, and goes to the language that has more of it.
    known = votes["id"] + votes["en"] if votes[best] >= 2 else votes[best]
    enough = min(_LEAST_SHARE * len(words), _ENOUGH_VOTES + len(words) / 10)
    return best if known > 3 * votes[None] and known >= enough else None


@word_cache
def word_language(word: str) -> tuple[str | None, float]:
    """A vote for "id", "en" or neither. Words of two letters belong to many languages, and count less."""
    weight = 1 if len(word) > 2 else 0.5
    if not word.isascii() or (word in frequent_words.NEITHER and word not in _INDONESIAN):
        return None, weight
    if unstretch(word, "en") in _ENGLISH or expand_contraction(word) != word:
        return "en", weight
    if (plain := unstretch(word, "id")) in _INDONESIAN:
        return "id", weight
    if any(len(root) > 3 and is_indonesian_root(root) for root in (plain, *indonesian_bases(plain))):
        return "id", 0.7
    if "*" in word and word[0] == "f":
        return "en", 1
    return ("en", 0.7) if _ENGLISH_SHAPE.search(word) else (None, 0)
