"""From a transcript to the tokens that features are counted from."""

from dataclasses import dataclass, field
from typing import NamedTuple

from nadakata.text import english, indonesian
from nadakata.text.language_id.for_tokens import language_code, language_of_words
from nadakata.text.numbers import say_numbers
from nadakata.text.numerals import is_numeral
from nadakata.text.pretokens import PreToken, normalise, pretokenize, substitute, unchanged
from nadakata.text.spelling import expand_contraction, expand_reduplication, standard_spelling, unstretch
from nadakata.text.stems import stem
from nadakata.text.word_lists import word_cache

_STOP_WORDS = {"id": indonesian.STOP_WORDS, "en": english.STOP_WORDS}
_MOST_KEPT_CHARACTERS = 300_000

# The language, and each prepared word with its place in the text.
_Words = tuple[str | None, list[tuple[str, int, int]]]


class Preparation(NamedTuple):
    """The steps of `tokenize`, in order. Each can be switched off."""

    normalise: bool = True
    fold_case: bool = True
    unstretch: bool = True
    contractions: bool = True
    reduplication: bool = True
    slang: bool = True
    numbers: bool = True
    stop_words: bool = True
    stem: bool = True


ALL_STEPS = Preparation()


@dataclass(slots=True)
class Token:
    """A prepared word and its stem. `text[start:end]` is what the user wrote for it."""

    form: str
    stem: str
    start: int = field(compare=False)
    end: int = field(compare=False)


def tokenize(text: str, language: str | None = None, steps: Preparation = ALL_STEPS) -> list[Token]:
    """The tokens of one text. Without a language, it is guessed from this text alone."""
    language, words = _recent_words(text, language, steps._replace(stop_words=False, stem=False))
    return [
        Token(form, root, start, end)
        for form, start, end in words
        if (root := _stem_unless_stopped(form, language, steps))
    ]


def _words(text: str, language: str | None, steps: Preparation) -> _Words:
    """All but the last two steps."""
    clean, starts, ends = normalise(text) if steps.normalise else unchanged(text)
    written = pretokenize(clean)
    language = language_code(language) or language_of_words(pretoken.text for pretoken in written)
    pretokens: list[PreToken] = []
    for pretoken in written:
        words = _respell(pretoken.text, language, steps)
        pretokens += (pretoken,) if words is None else substitute(words, pretoken, pretoken)
    if steps.numbers and language:
        pretokens = say_numbers(pretokens, language)
    return language, [(form, starts[start], ends[end - 1]) for form, start, end, _ in pretokens]


class _RecentWords:
    """`_words` with a memory. A batch of rows is read by each feature set, and again for its reasons."""

    def __init__(self) -> None:
        self._kept: dict[tuple[str, str | None, Preparation], _Words] = {}
        self._characters = 0

    def __call__(self, text: str, language: str | None, steps: Preparation) -> _Words:
        if (found := self._kept.get(key := (text, language, steps))) is None:
            found = _words(*key)
            if self._characters + len(text) > _MOST_KEPT_CHARACTERS:
                self._kept, self._characters = {}, 0
            if len(text) <= _MOST_KEPT_CHARACTERS:
                self._kept[key] = found
                self._characters += len(text) + 1
        return found


_recent_words = _RecentWords()


@word_cache
def _respell(written: str, language: str | None, steps: Preparation) -> tuple[str, ...] | None:
    """None when the word stays as written. A respelt word is in lower case even without `fold_case`."""
    if is_numeral(written):
        return None
    undotted = written.replace(".", "")
    folded = word = undotted.casefold()
    if steps.unstretch:
        word = unstretch(word, language)
    if steps.contractions and language == "en":
        word = expand_contraction(word)
    if steps.reduplication and language == "id":
        word = expand_reduplication(word)
    if steps.slang:
        word = " ".join(standard_spelling(part, language) for part in word.split())
    if word == folded and not steps.fold_case:
        word = undotted
    return None if word == written else tuple(word.split())


@word_cache
def _stem_unless_stopped(form: str, language: str | None, steps: Preparation) -> str | None:
    word = form.lower()
    if steps.stop_words and word in _STOP_WORDS.get(language or "", ()):
        return None
    root = stem(word, language) if steps.stem else word
    return form if root == word else root
