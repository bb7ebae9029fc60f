"""Digits that the recognizer wrote as other words, as in "my number is 5. Hey. Avenue."

They can still be heard, and only its doubt gives them away.
"""

from collections.abc import Sequence
from itertools import takewhile
from statistics import fmean

from rapidfuzz import fuzz, process

from nadakata.core.letters import letters_of
from nadakata.core.transcript import Word
from nadakata.redaction.vocabulary import DIGIT_NAMES

_MOST_WORDS = 8
# Confidences: of a word that is mostly a guess, and of one that is in some doubt.
_GUESSED, _DOUBTED = 0.3, 0.7
_LONG_DIGIT_NAMES = [name for name in DIGIT_NAMES if len(name) > 3]
_ALIKE = 75


def misheard_before(words: Sequence[Word], first: int) -> int:
    """How many of the words before a value, which begins at `first`, are probably digits of it."""
    return len(list(takewhile(_sounds_like_digit, reversed(words[max(first - _MOST_WORDS, 0) : first]))))


def misheard_after(words: Sequence[Word], end: int, *, lacks_digits: bool) -> int:
    """How many of the words from `end` on are probably more of the value before them."""
    after = list(takewhile(_has_no_figure, words[end : end + _MOST_WORDS]))
    counts = [len(list(takewhile(_sounds_like_digit, after)))]
    for count, word in enumerate(after if lacks_digits else (), start=1):
        mean = fmean(one.confidence for one in after[:count])
        # A few doubtful words up to the next figure lie inside the value.
        is_gap = count == len(after) <= _MOST_WORDS // 2 and end + count < len(words)
        is_digit = letters_of(word.text) in DIGIT_NAMES or _sounds_like_digit(word)
        if mean < _DOUBTED and (is_gap or is_digit or word.confidence < _GUESSED):
            counts.append(count)
    return max(counts)


def _has_no_figure(word: Word) -> bool:
    """The detector has judged those that do."""
    return not any(map(str.isdigit, word.text))


def _sounds_like_digit(word: Word) -> bool:
    letters = letters_of(word.text)
    if word.confidence >= _DOUBTED or len(letters) < 4 or not _has_no_figure(word):
        return False
    return bool(
        process.extractOne(letters, _LONG_DIGIT_NAMES, scorer=fuzz.partial_ratio, score_cutoff=_ALIKE)
    )
