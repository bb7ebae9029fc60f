"""Finding a category's phrases in speech, however they were inflected, spelt or misheard."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import accumulate, product
from typing import NamedTuple

from rapidfuzz import process
from rapidfuzz.distance import Levenshtein

from nadakata.categories.files import Category
from nadakata.text.language_id.for_tokens import guess_language, language_code
from nadakata.text.matching import Matcher, MatchKind
from nadakata.text.number_words import NUMBER_WORDS
from nadakata.text.tokens import Preparation, tokenize
from nadakata.text.word_forms import indonesian_sound, is_ordinary
from nadakata.text.word_lists import word_cache, words

_STANDARD_WORDS = Preparation(stop_words=False, stem=False)
_FILLERS = words("eh ehm em emm hm hmm mm uh uhm um er erm ah anu")
_NEGATIONS = words("not no never tidak tak bukan belum jangan")
_NUMBERS = {word for one in NUMBER_WORDS.values() for word in (*one.values, *one.multipliers)}
# A telephone line blurs whether a stop is voiced, and which nasal was said.
_ALIKE = str.maketrans("bdgjmy", "ptkcni")
_ENCLITIC = re.compile(r"(?<=....)nya$")
_SILENT = re.compile(r"h|(.)(?=\1)")
# One sound in so many may be wrong, and none in a phrase of fewer.
_SOUNDS_AN_EDIT = 7
_SHORTEST_BY_SOUND = 6
_OTHER_FORM, _SAME_SOUND = 0.95, 0.9


class PhraseMatch(NamedTuple):
    """The words from `first` up to `end` hold a phrase. `score` is 1 if they are its very words."""

    first: int
    end: int
    score: float


class PhraseFinder:
    """Finds each category's `phrases`, except where they are part of one of its `not_examples`."""

    def __init__(self, categories: Mapping[str, Category]) -> None:
        self._categories = {name: one for name, one in categories.items() if one.phrases}
        self._lists: dict[tuple[tuple[str, ...], str | None], _PhraseList] = {}

    def find(self, said: Sequence[str], language: str | None) -> Iterator[tuple[str, PhraseMatch]]:
        """Each match with its category's name. The words that were `said` carry the spaces after them."""
        if not self._categories:
            return
        language = language_code(language) or guess_language("".join(said))
        readings = [_Speech(said, one) for one in ([language] if language else ["id", "en"])]
        for speech, (name, category) in product(readings, self._categories.items()):
            if matches := self._find(category.phrases, speech):
                barred = self._find(category.not_examples, speech)
                inside = {at for one in barred for at in range(one.first, one.end)}
                yield from ((name, one) for one in matches if not {one.first, one.end - 1} <= inside)

    def _find(self, phrases: tuple[str, ...], speech: "_Speech") -> list[PhraseMatch]:
        if (key := (phrases, speech.language)) not in self._lists:
            self._lists[key] = _PhraseList(*key)
        return self._lists[key].find(speech)


class _Speech:
    """Words in their standard spelling, with numbers written out and without fillers."""

    def __init__(self, said: Sequence[str], language: str | None) -> None:
        self.said, self.language = said, language
        tokens = tokenize("".join(said), language, _STANDARD_WORDS)
        self._tokens = [token for token in tokens if token.form not in _FILLERS]
        self.forms = [token.form for token in self._tokens]
        self._sounds = [_sound(form) for form in self.forms]
        self._runs: dict[int, list[str]] = {}

    def sounds(self, size: int) -> list[str]:
        """The sound of each run of `size` words."""
        if size not in self._runs:
            firsts = range(len(self.forms) - size + 1)
            self._runs[size] = ["".join(self._sounds[first : first + size]) for first in firsts]
        return self._runs[size]

    def place(self, first: int, end: int) -> tuple[int, int]:
        """Where a run of its words lies in `said`."""
        last = bisect_right(self._ends, self._tokens[end - 1].end - 1)
        return bisect_right(self._ends, self._tokens[first].start), last + 1

    @cached_property
    def _ends(self) -> list[int]:
        return list(accumulate(map(len, self.said)))


class _PhraseList:
    """Some phrases, made ready for the speech of one language."""

    def __init__(self, phrases: Sequence[str], language: str | None) -> None:
        self._matcher = Matcher(phrases, language)
        self._phrases = [one for text in phrases if (one := _Speech([text], language)).forms]

    def find(self, speech: _Speech) -> list[PhraseMatch]:
        written = [
            PhraseMatch(one.first, one.end, 1.0 if one.how == MatchKind.EXACT else _OTHER_FORM)
            for one in self._matcher.find([word.strip() for word in speech.said])
        ]
        return written + [match for phrase in self._phrases for match in _by_sound(phrase, speech)]


def _by_sound(phrase: _Speech, speech: _Speech) -> Iterator[PhraseMatch]:
    """The runs of words that sound nearly like the phrase. A recognizer also joins and splits words."""
    count = len(phrase.forms)
    [sound] = phrase.sounds(count)
    edits, slack = len(sound) // _SOUNDS_AN_EDIT, 1 + count // 6
    for size in range(max(count - slack, 1), count + slack + 1):
        near = process.extract_iter(
            sound, speech.sounds(size), scorer=Levenshtein.distance, score_cutoff=edits
        )
        for _, distance, first in near:
            heard = speech.forms[first : first + size]
            if heard == phrase.forms:
                yield PhraseMatch(*speech.place(first, first + size), 1.0)
            elif len(sound) >= _SHORTEST_BY_SOUND and _may_be_misheard(phrase, heard, distance):
                yield PhraseMatch(*speech.place(first, first + size), _SAME_SOUND - 2 * distance / len(sound))


def _may_be_misheard(phrase: _Speech, heard: list[str], distance: float) -> bool:
    """False where the difference is one of meaning: a negation, a number, or just another common word."""
    if _fixed_words(heard) != _fixed_words(phrase.forms):
        return False
    for change in Levenshtein.opcodes(phrase.forms, heard) if distance else ():
        wanted, got = (
            phrase.forms[change.src_start : change.src_end],
            heard[change.dest_start : change.dest_end],
        )
        if change.tag != "replace":
            continue
        sounds = ["".join(map(_sound, one)) for one in (wanted, got)]
        # In a few words one other word is another phrase: "susah bayar" is not "sudah bayar".
        is_real = len(phrase.forms) <= 3 and all(is_ordinary(word, phrase.language) for word in got)
        if sounds[0] != sounds[1] and is_real and len(phrase.forms) == len(heard):
            return False
        if len(phrase.forms) <= 3 and Levenshtein.normalized_distance(*sounds) > 0.5:
            return False
    return True


def _fixed_words(forms: Sequence[str]) -> tuple[int, list[str]]:
    """What a mishearing must leave alone: how many negations there are, and the numbers."""
    return sum(form in _NEGATIONS for form in forms), [
        one for one in forms if one in _NUMBERS or one.isdigit()
    ]


@word_cache
def _sound(word: str) -> str:
    """A rough phonetic key. Indonesian spelling is nearly phonetic, and its rules do English no harm."""
    return _SILENT.sub("", indonesian_sound(_ENCLITIC.sub("", word)).translate(_ALIKE)) or word
