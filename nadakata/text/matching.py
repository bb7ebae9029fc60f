"""Find listed words and phrases among written or transcribed words, however they are inflected or hidden."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import regex

from nadakata.core.letters import UNSPACED
from nadakata.text.affixes import is_ordinary
from nadakata.text.characters import normalise
from nadakata.text.language import language_code
from nadakata.text.remembering import remembered
from nadakata.text.vocabulary import How, Readings, Vocabulary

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


class Match(NamedTuple):
    """`words[first:end]` hold `entry`, which is given as it was listed. `said` is the text that matched."""

    first: int
    end: int
    entry: str
    how: How
    said: str


def split_words(text: str) -> list[str]:
    """A text's words in lower case, without punctuation but with their masks."""
    return [part for word in text.split() for part in _parts(word)]


class Matcher:
    """Matches whole words only. English ("en") and Indonesian ("id") entries also match their inflections
    and misspellings; masked, leet, stretched and spelt-out words match in every language.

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
        self._vocabulary = Vocabulary(listed, self._language, joined)
        self._allowed = Matcher(allowed, language) if (allowed := list(allow)) else None

    def find(self, words: Sequence[str]) -> list[Match]:
        """Matches in order, the longest where several start together. `words` may carry punctuation.

        Two matches share a position only where one item of `words` holds both, as "fuck-shit" does.
        """
        split = [_parts(word) for word in words]
        parts = [part for own in split for part in own]
        found = list(self._scan(parts))
        if found and self._allowed:
            allowed = (match for match in self._allowed._scan(parts) if match.how <= How.INFLECTED)
            covering = {at: match for match in allowed for at in range(match.first, match.end)}
            found = [match for match in found if not _excuses(covering.get(match.first), match)]
        if not found:
            return []
        places = [at for at, own in enumerate(split) for _ in own]
        return [match._replace(first=places[match.first], end=places[match.end - 1] + 1) for match in found]

    def _scan(self, parts: list[str]) -> Iterator[Match]:
        readings = list(map(self._vocabulary.read, parts))
        joined = dict(self._joined(parts))
        done = 0
        for at, own in enumerate(readings):
            if at < done or not (own or at in joined):
                continue
            starts = [(at + 1, own), *([joined[at]] if at in joined else [])]
            options = [option for after, first in starts for option in self._phrases(first, after, readings)]
            if options:
                done, how, entry = min(options, key=lambda option: (-option[0], option[1]))
                yield Match(at, done, entry, how, " ".join(parts[at:done]))

    def _phrases(
        self, first: Readings, at: int, readings: list[Readings], begun: tuple[str, ...] = ()
    ) -> Iterator[tuple[int, How, str]]:
        """The entries that go on from `begun` with a word of `first`, and then with the words from `at`."""
        for word, how in first.items():
            phrase = (*begun, word)
            if phrase in self._entries:
                yield at, how, self._entries[phrase]
            if phrase in self._beginnings and at < len(readings):
                for end, later, entry in self._phrases(readings[at], at + 1, readings, phrase):
                    yield end, max(how, later), entry

    def _joined(self, parts: list[str]) -> Iterator[tuple[int, tuple[int, Readings]]]:
        """Words heard as two ("mother fucker") or spelt out ("f u c k"): start, end and readings."""
        forms = self._vocabulary.forms
        for at, pair in enumerate(map(str.__add__, parts, parts[1:])):
            if len(pair) == 2:
                yield from self._spelt_out(parts, at)
            elif pair in forms and len(pair) >= _SHORTEST_JOINED:
                ordinary = [is_ordinary(part, self._language) for part in parts[at : at + 2]]
                # Only frequent English words are known, so one of them is enough to doubt: "her ass".
                if not (all(ordinary) if self._language == "id" else any(ordinary)):
                    yield at, (at + 2, dict.fromkeys(forms[pair], How.RESPELT))

    def _spelt_out(self, parts: list[str], at: int) -> Iterator[tuple[int, tuple[int, Readings]]]:
        if at and len(parts[at - 1]) == 1 and parts[at - 1] not in "aiu":  # Those three are words too.
            return
        end = at
        while end < min(len(parts), at + 20) and len(parts[end]) == 1:
            end += 1
        for last in (end, end - 1) if parts[end - 1] in "aiu" else (end,):
            if last - at >= _FEWEST_SPELT_OUT and (found := self._vocabulary.read("".join(parts[at:last]))):
                yield at, (last, dict.fromkeys(found, How.RESPELT))
                return


def _parts(word: str) -> tuple[str, ...]:
    """In a script without spaces a whole text is one word, which is not worth keeping."""
    return _recent_parts(word) if len(word) <= _LONGEST_KEPT else _cut(word)


def _cut(word: str) -> tuple[str, ...]:
    parts = _PART.findall(normalise(word.replace("—", " "))[0].casefold())
    return tuple(plain[2] if (plain := _EMPHASIS.fullmatch(part)) else part for part in parts)


_recent_parts = remembered(_cut)


def _may_be_one_word(parts: Sequence[str]) -> bool:
    return len(parts) > 1 and sum(map(len, parts)) >= _SHORTEST_JOINED


def _excuses(allowed: Match | None, match: Match) -> bool:
    """Allowing "bajing" does not excuse the listed "bajingan"."""
    if allowed is None or allowed.end < match.end:
        return False
    return allowed.how <= match.how or allowed.end - allowed.first > match.end - match.first
