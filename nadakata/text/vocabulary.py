"""Which listed words one written word may be."""

from collections import defaultdict
from collections.abc import Iterable
from enum import IntEnum

from nadakata.text import disguises, indonesian
from nadakata.text.affixes import english_forms, indonesian_bases, is_ordinary
from nadakata.text.remembering import remembered

_SHORTEST_BY_SOUND = 4
_FEWEST_CONSONANTS = 4
_LONGEST_WORD = 60


class How(IntEnum):
    """How a word was recognised, the surest first."""

    EXACT = 0
    INFLECTED = 1
    RESPELT = 2
    MASKED = 3


Readings = dict[str, How]


class Vocabulary:
    """`read(word)` gives the listed words that a lower-case word may be, the likeliest first.

    `run_together` are phrases written as one word, which match only as they are spelt.
    """

    def __init__(self, listed: Iterable[str], language: str | None, run_together: Iterable[str]) -> None:
        self._language = language
        self.forms: dict[str, Readings] = defaultdict(dict)
        self._by_sound: dict[str, list[str]] = defaultdict(list)
        self._by_consonants: dict[str, list[str]] = defaultdict(list)
        for word in dict.fromkeys(listed):
            self._add(word)
        for phrase in run_together:
            self.forms[phrase].setdefault(phrase, How.RESPELT)
        self.read = remembered(self._read)

    def _add(self, word: str) -> None:
        self.forms[word][word] = How.EXACT
        if self._language == "en":
            for form in [word, *sorted(english_forms(word))]:
                self.forms[form].setdefault(word, How.INFLECTED)
                for spelling in disguises.english_misspellings(form):
                    self.forms[spelling].setdefault(word, How.RESPELT)
        elif self._language == "id" and len(word) >= _SHORTEST_BY_SOUND:
            self._by_sound[disguises.indonesian_sound(word)].append(word)
            if len(skeleton := disguises.consonants(word)) >= _FEWEST_CONSONANTS:
                self._by_consonants[skeleton].append(word)

    def _read(self, word: str) -> Readings:
        if len(word) > _LONGEST_WORD:
            word = disguises.shortened(word)[:_LONGEST_WORD]
        found = self._as_spelt(word)
        if self._language == "id" and (standard := indonesian.SLANG.get(word)) in self.forms:
            found = {standard: How.RESPELT} | found
        if found or (self._language in ("en", "id") and is_ordinary(word, self._language)):
            return dict(sorted(found.items(), key=lambda reading: reading[1]))
        spellings = disguises.plain_spellings(word, self._language)
        if (bare := word.strip("*@$_-")) != word and len(bare) > 2:
            spellings.append(bare)
        for spelling in spellings[1:]:
            if found := self._as_spelt(spelling):
                return dict.fromkeys(found, How.RESPELT)
        if self._language == "id":
            spellings += [base for spelling in spellings for base in indonesian_bases(spelling)]
            # "Jalankan" is a form of "jalan", however much "jalank" sounds like "jalang".
            if word.isalpha() and any(is_ordinary(spelling, "id") for spelling in spellings):
                return {}
            if found := self._by_ear(spellings):
                return found
        return next(filter(None, map(self._unmasked, spellings)), {})

    def _as_spelt(self, word: str) -> Readings:
        found = dict(self.forms.get(word, {}))
        if self._language == "id":
            for base in indonesian_bases(word):
                if base in self.forms:
                    found.setdefault(base, How.INFLECTED)
        return found

    def _by_ear(self, spellings: list[str]) -> Readings:
        for word in spellings:
            if len(word) >= _SHORTEST_BY_SOUND and not is_ordinary(word, "id"):
                fuller = self._by_consonants.get(disguises.consonants(word), [])
                found = self._by_sound.get(disguises.indonesian_sound(word)) or [
                    full for full in fuller if disguises.lacks_only_vowels(word, full)
                ]
                if found:
                    return dict.fromkeys(found, How.RESPELT)
        return {}

    def _unmasked(self, word: str) -> Readings:
        for pattern in disguises.mask_patterns(word, self._language):
            found = {
                listed: How.MASKED
                for form in filter(pattern.fullmatch, self.forms)
                for listed, how in self.forms[form].items()
                if how <= How.INFLECTED
            }
            if found:
                return found
        return {}
