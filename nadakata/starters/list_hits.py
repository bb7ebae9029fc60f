"""What the word lists and their rules find in a text, as named columns for a model to weigh."""

from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np

from nadakata.starters import scam_patterns
from nadakata.starters.abuse import weigh_words
from nadakata.starters.scam import find_moves
from nadakata.text import abuse_words as listed
from nadakata.text.matching import Matcher, split_words

# A column's strength, which is about 1 for a plain case, and the words that gave it.
Hits = dict[str, tuple[float, str]]

_INDONESIAN = {
    "obscene": listed.OBSCENE,
    "threat": listed.THREATS,
    "insult": listed.INSULTS,
    "slur": listed.SLURS,
    "curse": listed.TWO_FACED,
    "name": listed.IF_AIMED,
}
_ENGLISH = {
    "obscene": listed.ENGLISH_OBSCENE,
    "slur": listed.ENGLISH_SLURS,
    "crude": listed.ENGLISH_CRUDE,
    "sexual": listed.ENGLISH_SEXUAL,
    "English insult": listed.ENGLISH_INSULTS,
}
_COLUMN_OF = {
    language: {entry: column for column, entries in reversed(lists.items()) for entry in entries}
    for language, lists in (("id", _INDONESIAN), ("en", _ENGLISH))
}
# Stored models go by these orders.
COLUMNS = {
    "abuse": (*_INDONESIAN, "crude", "sexual", "English insult", "rude"),
    "scam": tuple(scam_patterns.MOVES),
}
# In the rules' log-odds.
_PLAIN_ABUSE, _PLAIN_MOVE = 6.0, 3.0


def list_hits(lists: str, text: str, language: str | None) -> Hits:
    """The strongest hit in each column of the `lists`, which are "abuse" or "scam"."""
    hits: Hits = {}
    for column, strength, written in _abuse(text, language) if lists == "abuse" else _moves(text, language):
        if strength > hits.get(column, (0, ""))[0]:
            hits[column] = strength, written
    return hits


def hit_matrix(lists: str, hits: Sequence[Hits]) -> np.ndarray:
    """The strengths of some texts' `hits`, of shape (texts, columns)."""
    return np.array([[own.get(name, (0,))[0] for name in COLUMNS[lists]] for own in hits], np.float32)


def _abuse(text: str, language: str | None) -> Iterator[tuple[str, float, str]]:
    for match, weight in weigh_words(text):
        if weight and (language == "id" or match.entry in listed.UNMISTAKABLE):
            column = _COLUMN_OF["id"].get(match.entry, "insult") if weight >= _PLAIN_ABUSE else "rude"
            yield column, max(1, weight / _PLAIN_ABUSE), match.said
    for match in _english().find(split_words(text)):
        if language != "id" or len(match.said) > 3:
            yield _COLUMN_OF["en"][match.entry], 1, match.said


def _moves(text: str, language: str | None) -> Iterator[tuple[str, float, str]]:
    for move, weight, written in find_moves(text) if language == "id" else ():
        yield move, weight / _PLAIN_MOVE, written


@cache
def _english() -> Matcher:
    return Matcher(_COLUMN_OF["en"], "en")
