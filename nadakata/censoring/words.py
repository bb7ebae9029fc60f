"""The built-in word lists, and which of a transcript's words are listed or were probably a listed word."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib.resources import files

import regex

from nadakata.censoring.cuts import Cut, widened
from nadakata.core.letters import letters_of
from nadakata.core.transcript import Keyword, Segment, Word
from nadakata.text.keyword_hits import hit_confidence, keyword_for
from nadakata.text.matching import Matcher, split_words

LANGUAGES = ("en", "id")

# English builds new swear words on these without end, and has next to no harmless word that holds one.
_COMPOUND = regex.compile(r"fuck|bitch|^cunt|^shit(?!ak|tah|tim|su|z|e$)|(?<!mi|cu|ku)shit$")
_ALSO_NAMES = regex.compile(r"Dick\b")


_FEWEST_LETTERS_INSIDE = 5

Found = tuple[str, int, int]  # An entry, and the range of words that hold it.


@dataclass(frozen=True)
class WordList:
    """The built-in list of one language.

    `words` are cut where they are written, and those also in `guessed` where they were probably said.

    The `harmless` words and phrases hold a listed word, or look like a form of one.
    """

    words: tuple[str, ...] = ()
    guessed: tuple[str, ...] = ()
    harmless: tuple[str, ...] = ()


@cache
def built_in(language: str) -> WordList:
    """A language's list, from `lists/`. `~` marks a word that is never guessed, and `!` a harmless one."""
    text = (files("nadakata.censoring") / "lists" / f"{language}.txt").read_text(encoding="utf-8")
    lines = (line for line in text.splitlines() if line and not line.startswith("#"))
    entries = [entry.strip() for line in lines for entry in line.split(",")]
    return WordList(
        tuple(entry.removeprefix("~") for entry in entries if entry[0] != "!"),
        tuple(entry for entry in entries if entry[0] not in "~!"),
        tuple(entry[1:] for entry in entries if entry[0] == "!"),
    )


def is_rude_compound(word: str) -> bool:
    """Whether a lower-case English word is built on a swear word."""
    return bool(_COMPOUND.search(word))


def is_name(word: str, previous: str | None) -> bool:
    """Whether a swear word is a name here: written with a capital where no sentence begins."""
    return bool(previous and previous[-1] not in ".?!" and _ALSO_NAMES.match(word))


class ListedWords:
    """The words to cut.

    The user's `own` words, the built-in lists, or both. A guess needs a confidence above `threshold`.
    """

    def __init__(self, own: Sequence[str], allow: Sequence[str], *, builtin: bool, threshold: float) -> None:
        self.own, self.builtin = tuple(own), builtin
        self._allow, self._threshold = tuple(allow), threshold
        self._matchers = cache(self._make_matchers)

    @property
    def keywords(self) -> tuple[Keyword, ...]:
        """The words for keyword spotting, whatever the allow list, so that the cache holds."""
        words = {(word, code) for code in LANGUAGES if self.builtin for word in built_in(code).guessed}
        words.update((word, "") for word in self.own if "*" not in word)
        return tuple(keyword_for(word, self._threshold, code) for word, code in sorted(words))

    def cuts(self, segment: Segment) -> Iterator[Cut]:
        """A segment's cuts, the surest first: written words, then keyword hits. They may overlap."""
        words, texts = segment.words, [word.text for word in segment.words]
        for entry, first, end in self._written(texts, segment.language):
            edges = widened(words[first].start, words[end - 1].end, words)
            yield Cut(entry, *edges, segment.channel, heard=" ".join(texts[first:end]), confidence=1.0)
        if not segment.keyword_hits:
            return
        guessed = built_in(segment.language).guessed if self.builtin and segment.language in LANGUAGES else ()
        kept, taken = self.allowed(words, segment.language), self._written(texts, segment.language)
        kept += [word for _, first, end in taken for word in words[first:end]]
        for hit in sorted(segment.keyword_hits, key=lambda hit: -hit.odds):
            run = [word for word in words if hit.start <= word.start < hit.end]
            confidence = hit_confidence(hit, segment.language)
            wanted = (hit.text in self.own or hit.text in guessed) and not any(w in kept for w in run)
            if wanted and confidence > self._threshold and self._written([hit.text], segment.language):
                kept += run
                edges = widened(hit.start, hit.end, words)
                yield Cut(hit.text, *edges, segment.channel, None, hit.heard, min(round(confidence, 2), 0.99))

    def allowed(self, words: Sequence[Word], language: str | None) -> list[Word]:
        """The words that the user allows."""
        matches = self._matchers(language)[2].find([word.text for word in words])
        return [word for match in matches for word in words[match.first : match.end]]

    def _written(self, texts: Sequence[str], language: str | None) -> list[Found]:
        own, ours, allowed = self._matchers(language)
        found = [(match.entry, match.first, match.end) for match in own.find(texts)]
        if not self.builtin:
            return found
        for match in (match for matcher in ours for match in matcher.find(texts)):
            if not is_name(texts[match.first], texts[match.first - 1] if match.first else None):
                found.append((match.entry, match.first, match.end))
        for at, text in enumerate(texts):
            if any(map(is_rude_compound, split_words(text))) and not allowed.find([text]):
                found.append((letters_of(text), at, at + 1))
        return found

    def _make_matchers(self, language: str | None) -> tuple[Matcher, list[Matcher], Matcher]:
        """For the user's words, each built-in list and the allowed words, in speech of that language.

        People borrow swear words, so another language's plainest count too, but not those like "tai".
        """
        ours = []
        for code in LANGUAGES if self.builtin else ():
            listed, at_home = built_in(code), language in (code, None)
            # Indonesian's loose spelling rules would find its words in English ones.
            rules = code if at_home or code == "en" else None
            words = listed.words if at_home else listed.guessed
            ours.append(Matcher(words, rules, allow=[*self._allow, *listed.harmless]))
        return Matcher(self.own, language, allow=self._allow), ours, Matcher(self._allow, language)


def spelling_test(cuts: Sequence[Cut]) -> Callable[[str], bool]:
    """A test of whether a tag's text holds a word of `cuts`. A cut without a word may be any built-in one."""
    words = {text for cut in cuts for text in (cut.word, cut.heard) if text and letters_of(text)}
    if any(not (cut.word or cut.heard) for cut in cuts):
        words.update(word for code in LANGUAGES for word in built_in(code).words)
    return _spelling_test(frozenset(words))


@lru_cache(maxsize=16)
def _spelling_test(words: frozenset[str]) -> Callable[[str], bool]:
    matchers = cache(lambda: [Matcher(sorted(words), code) for code in LANGUAGES])
    # In a tag, words are often run together or joined by underscores, as in a file's name.
    long = [letters for letters in map(letters_of, words) if len(letters) >= _FEWEST_LETTERS_INSIDE]

    def spells(text: str) -> bool:
        if not words:
            return False
        joined, parts = letters_of(text), text.replace("_", " ").split()
        return any(word in joined for word in long) or any(matcher.find(parts) for matcher in matchers())

    return spells
