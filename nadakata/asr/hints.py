"""Words to listen for. They can respell what was heard, but never add to it.

Whisper favours the words of its context, even where they were not said. So a window is first read
without any, and then again after the hints that resemble something in it. That only proposes
respellings. Each must be nearly as likely as what was heard, judged without the context.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import cycle, islice

from rapidfuzz import fuzz, process

from nadakata.asr.vocabulary import Vocabulary
from nadakata.core.letters import letters_of

_CONTEXT_TOKENS = 24
_MOST_HINTS = 8
_LEAST_LIKENESS = 50
# A long, rare word is unlikely to Whisper however clearly it is said, so the allowance grows with it.
_NATS_A_LETTER = 1.0
_MARKS = ".,!?"


@dataclass(frozen=True)
class Respelling:
    """`text` for the words from `first` up to `end`, if it is at most `allowance` nats less likely."""

    first: int
    end: int
    text: str
    allowance: float


class Hints:
    def __init__(self, phrases: Sequence[str], vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        self._phrases = {letters_of(phrase): phrase for phrase in phrases if letters_of(phrase)}

    def context(self, heard: str) -> tuple[int, ...]:
        """Always of one length, so that windows can share a batch. Empty if no hint is like `heard`."""
        words = [letters_of(word) for word in heard.split()]
        runs = ["".join(words[first : first + size]) for size in (1, 2, 3) for first in range(len(words))]
        if not runs or not self._phrases:
            return ()
        keys = list(self._phrases)
        likeness = process.cdist(keys, runs, scorer=fuzz.ratio).max(1)
        masked = {word[0].casefold() for word in heard.split() if "*" in word}
        likeness[[key[0] in masked for key in keys]] = 100
        best = [n for n in (-likeness).argsort(kind="stable")[:_MOST_HINTS] if likeness[n] >= _LEAST_LIKENESS]
        spellings = [self._vocabulary.encode(self._phrases[keys[n]] + ",") for n in best]
        # Filled from the end, so that the likeliest hint stands last and whole.
        backwards = [token for spelling in spellings for token in reversed(spelling)]
        return tuple(islice(cycle(backwards), _CONTEXT_TOKENS))[::-1]

    def respellings(self, heard: str, hinted: str) -> list[Respelling]:
        """The hints of `hinted` that stand where `heard` has something like them."""
        old, new = heard.split(), hinted.split()
        old_letters, new_letters = ([letters_of(word) for word in words] for words in (old, new))
        is_hint, found = self._hint_words(new_letters), []
        for change, a, b, c, d in SequenceMatcher(
            None, old_letters, new_letters, autojunk=False
        ).get_opcodes():
            was, becomes = " ".join(old[a:b]), " ".join(new[c:d])
            is_like = "*" in was or fuzz.ratio(letters_of(was), letters_of(becomes)) >= _LEAST_LIKENESS
            if change == "replace" and any(is_hint[c:d]) and is_like:
                letters = sum(len(new_letters[place]) for place in range(c, d) if is_hint[place])
                found.append(Respelling(a, b, _in_place_of(was, becomes), letters * _NATS_A_LETTER))
        return found

    def _hint_words(self, words: Sequence[str]) -> list[bool]:
        found = [False] * len(words)
        for size in range(1, 1 + max(len(phrase.split()) for phrase in self._phrases.values())):
            for first in range(len(words) - size + 1):
                if "".join(words[first : first + size]) in self._phrases:
                    found[first : first + size] = [True] * size
        return found


def respell(heard: str, respellings: Sequence[Respelling]) -> str:
    words = heard.split()
    for one in reversed(respellings):
        words[one.first : one.end] = [one.text]
    return " ".join(words)


def _in_place_of(was: str, becomes: str) -> str:
    """With the capital and the closing mark of the words that it replaces."""
    text = becomes.rstrip(_MARKS) + was[len(was.rstrip(_MARKS)) :]
    return text[:1].upper() + text[1:] if was[0].isupper() else text
