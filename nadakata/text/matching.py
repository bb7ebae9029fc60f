"""Finds listed words and phrases among written or transcribed words, however they are inflected or hidden."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from enum import IntEnum
from typing import NamedTuple

import regex

from nadakata.core.letters import UNSPACED
from nadakata.text import indonesian, word_forms
from nadakata.text.language_id.for_tokens import language_code
from nadakata.text.pretokens import normalise
from nadakata.text.word_forms import english_forms, indonesian_bases, is_ordinary
from nadakata.text.word_lists import word_cache

_SHORTEST_BY_SOUND = 4
_FEWEST_CONSONANTS = 4
_LONGEST_WORD = 60


_SIGN = rf"[[\p{{L}}\p{{M}}\p{{N}}*$@]--[{UNSPACED}]]"
_PART = regex.compile(
    rf"""
      \bf-(?:ing?|ed|ers?)?(?![\p{{L}}\p{{N}}-])
    | {_SIGN}++ (?: (?: ' | [\#%&_]++ | (?<=\b.{{1,3}})(?:![!\#%&]*+|--++) ) {_SIGN}++ )*+
      (?: (?<=\b\p{{L}}{{1,2}}) (?:--++|__++) | [\#%&]{{2,}}+ )?
    | [[{UNSPACED}]&&\p{{L}}]\p{{M}}*+
    """,
    regex.VERBOSE | regex.V1,
)
_EMPHASIS = regex.compile(r"(\*++)([^*]++)\1")
_SHORTEST_JOINED = 6
_FEWEST_SPELT_OUT = 3
_LONGEST_KEPT = 30


class MatchKind(IntEnum):
    """How a word was recognised, the surest first."""

    EXACT = 0
    INFLECTED = 1
    RESPELT = 2
    MASKED = 3


Candidates = dict[str, MatchKind]


class Match(NamedTuple):
    """A listed word or phrase that was found.

    `words[first:end]` hold `entry`, which is given as it was listed. `said` is the text that matched.
    """

    first: int
    end: int
    entry: str
    how: MatchKind
    said: str


class Matcher:
    """Finds a list's words and phrases in a sequence of words.

    Matches whole words only. English ("en") and Indonesian ("id") entries also match their inflections and
    misspellings; masked, leet, drawn-out and spelt-out words match in every language.

    Nothing is matched inside a word or phrase of `allow`. Keep a matcher: it remembers recent words.
    """

    def __init__(self, entries: Iterable[str], language: str | None = None, *, allow: Iterable[str] = ()):
        self._language = language_code(language)
        phrases = [(tuple(parts), entry) for entry in entries if (parts := split_words(entry))]
        joined = {"".join(words): entry for words, entry in reversed(phrases) if _may_be_one_word(words)}
        self._entries: dict[tuple[str, ...], str] = {(word,): entry for word, entry in joined.items()}
        self._entries.update(reversed(phrases))  # Of entries that read alike, the first is kept.
        self._beginnings = {words[:end] for words, _ in phrases for end in range(1, len(words))}
        listed = (word for words, _ in phrases for word in words)
        self._lexicon = Lexicon(listed, self._language, joined)
        self._allowed = Matcher(allowed, language) if (allowed := list(allow)) else None

    def find(self, words: Sequence[str]) -> list[Match]:
        """The matches in order, the longest where several start together. `words` may carry punctuation.

        Two matches share a position only where one item of `words` holds both, as "fuck-shit" does.
        """
        split = [_parts(word) for word in words]
        parts = [part for own in split for part in own]
        found = list(self._scan(parts))
        if found and self._allowed:
            allowed = (match for match in self._allowed._scan(parts) if match.how <= MatchKind.INFLECTED)
            covering = {at: match for match in allowed for at in range(match.first, match.end)}
            found = [match for match in found if not _excuses(covering.get(match.first), match)]
        if not found:
            return []
        indices = [at for at, own in enumerate(split) for _ in own]
        return [match._replace(first=indices[match.first], end=indices[match.end - 1] + 1) for match in found]

    def _scan(self, parts: list[str]) -> Iterator[Match]:
        candidates = list(map(self._lexicon.read, parts))
        joined = dict(self._joined(parts))
        done = 0
        for at, own in enumerate(candidates):
            if at < done or not (own or at in joined):
                continue
            starts = [(at + 1, own), *([joined[at]] if at in joined else [])]
            options = [
                option for after, first in starts for option in self._phrases(first, after, candidates)
            ]
            if options:
                done, how, entry = min(options, key=lambda option: (-option[0], option[1]))
                yield Match(at, done, entry, how, " ".join(parts[at:done]))

    def _phrases(
        self, first: Candidates, at: int, candidates: list[Candidates], begun: tuple[str, ...] = ()
    ) -> Iterator[tuple[int, MatchKind, str]]:
        """The entries that go on from `begun` with a word of `first`, and then with the words from `at`."""
        for word, how in first.items():
            phrase = (*begun, word)
            if phrase in self._entries:
                yield at, how, self._entries[phrase]
            if phrase in self._beginnings and at < len(candidates):
                for end, later, entry in self._phrases(candidates[at], at + 1, candidates, phrase):
                    yield end, max(how, later), entry

    def _joined(self, parts: list[str]) -> Iterator[tuple[int, tuple[int, Candidates]]]:
        """Words written as two ("mother fucker") or spelt out ("f u c k"): start, end and candidates."""
        forms = self._lexicon.forms
        for at, pair in enumerate(map(str.__add__, parts, parts[1:])):
            if len(pair) == 2:
                yield from self._spelt_out(parts, at)
            elif pair in forms and len(pair) >= _SHORTEST_JOINED:
                ordinary = [is_ordinary(part, self._language) for part in parts[at : at + 2]]
                # Only frequent English words are known, so one of them is enough to doubt: "her ass".
                if not (all(ordinary) if self._language == "id" else any(ordinary)):
                    yield at, (at + 2, dict.fromkeys(forms[pair], MatchKind.RESPELT))

    def _spelt_out(self, parts: list[str], at: int) -> Iterator[tuple[int, tuple[int, Candidates]]]:
        if at and len(parts[at - 1]) == 1 and parts[at - 1] not in "aiu":  # Those three are words too.
            return
        end = at
        while end < min(len(parts), at + 20) and len(parts[end]) == 1:
            end += 1
        for last in (end, end - 1) if parts[end - 1] in "aiu" else (end,):
            if last - at >= _FEWEST_SPELT_OUT and (found := self._lexicon.read("".join(parts[at:last]))):
                yield at, (last, dict.fromkeys(found, MatchKind.RESPELT))
                return


def split_words(text: str) -> list[str]:
    """A text's words in lower case, without punctuation but with their masks."""
    return [part for word in text.split() for part in _parts(word)]


class Lexicon:
    """The listed words of one language, indexed by their forms, sounds and consonants.

    `read(word)` gives the listed words that a lower-case word may be, the likeliest first.

    `run_together` are phrases written as one word, which match only as they are spelt.
    """

    def __init__(self, listed: Iterable[str], language: str | None, run_together: Iterable[str]) -> None:
        self._language = language
        self.forms: dict[str, Candidates] = defaultdict(dict)
        self._by_sound: dict[str, list[str]] = defaultdict(list)
        self._by_consonants: dict[str, list[str]] = defaultdict(list)
        for word in dict.fromkeys(listed):
            self._add(word)
        for phrase in run_together:
            self.forms[phrase].setdefault(phrase, MatchKind.RESPELT)
        self.read = word_cache(self._read)

    def _add(self, word: str) -> None:
        self.forms[word][word] = MatchKind.EXACT
        if self._language == "en":
            for form in [word, *sorted(english_forms(word))]:
                self.forms[form].setdefault(word, MatchKind.INFLECTED)
                for spelling in word_forms.english_misspellings(form):
                    self.forms[spelling].setdefault(word, MatchKind.RESPELT)
        elif self._language == "id" and len(word) >= _SHORTEST_BY_SOUND:
            self._by_sound[word_forms.indonesian_sound(word)].append(word)
            if len(skeleton := word_forms.consonants(word)) >= _FEWEST_CONSONANTS:
                self._by_consonants[skeleton].append(word)

    def _read(self, word: str) -> Candidates:
        if len(word) > _LONGEST_WORD:
            word = word_forms.shortened(word)[:_LONGEST_WORD]
        found = self._as_spelt(word)
        if self._language == "id" and (standard := indonesian.SLANG.get(word)) in self.forms:
            found = {standard: MatchKind.RESPELT} | found
        if found or (self._language in ("en", "id") and is_ordinary(word, self._language)):
            return dict(sorted(found.items(), key=lambda candidate: candidate[1]))
        spellings = word_forms.plain_spellings(word, self._language)
        if (bare := word.strip("*@$_-")) != word and len(bare) > 2:
            spellings.append(bare)
        for spelling in spellings[1:]:
            if found := self._as_spelt(spelling):
                return dict.fromkeys(found, MatchKind.RESPELT)
        if self._language == "id":
            spellings += [base for spelling in spellings for base in indonesian_bases(spelling)]
            # "Jalankan" is a form of "jalan", however much "jalank" sounds like "jalang".
            if word.isalpha() and any(is_ordinary(spelling, "id") for spelling in spellings):
                return {}
            if found := self._by_phonetics(spellings):
                return found
        return next(filter(None, map(self._unmasked, spellings)), {})

    def _as_spelt(self, word: str) -> Candidates:
        found = dict(self.forms.get(word, {}))
        if self._language == "id":
            for base in indonesian_bases(word):
                if base in self.forms:
                    found.setdefault(base, MatchKind.INFLECTED)
        return found

    def _by_phonetics(self, spellings: list[str]) -> Candidates:
        for word in spellings:
            if len(word) >= _SHORTEST_BY_SOUND and not is_ordinary(word, "id"):
                fuller = self._by_consonants.get(word_forms.consonants(word), [])
                found = self._by_sound.get(word_forms.indonesian_sound(word)) or [
                    full for full in fuller if word_forms.lacks_only_vowels(word, full)
                ]
                if found:
                    return dict.fromkeys(found, MatchKind.RESPELT)
        return {}

    def _unmasked(self, word: str) -> Candidates:
        for pattern in word_forms.mask_patterns(word, self._language):
            found = {
                listed: MatchKind.MASKED
                for form in filter(pattern.fullmatch, self.forms)
                for listed, how in self.forms[form].items()
                if how <= MatchKind.INFLECTED
            }
            if found:
                return found
        return {}


def _parts(word: str) -> tuple[str, ...]:
    """In a script without spaces a whole text is one word, which is not worth keeping."""
    return _recent_parts(word) if len(word) <= _LONGEST_KEPT else _cut(word)


def _cut(word: str) -> tuple[str, ...]:
    parts = _PART.findall(normalise(word.replace("—", " "))[0].casefold())
    return tuple(plain[2] if (plain := _EMPHASIS.fullmatch(part)) else part for part in parts)


_recent_parts = word_cache(_cut)


def _may_be_one_word(parts: Sequence[str]) -> bool:
    return len(parts) > 1 and sum(map(len, parts)) >= _SHORTEST_JOINED


def _excuses(allowed: Match | None, match: Match) -> bool:
    """Allowing "bajing" does not excuse the listed "bajingan"."""
    if allowed is None or allowed.end < match.end:
        return False
    return allowed.how <= match.how or allowed.end - allowed.first > match.end - match.first
