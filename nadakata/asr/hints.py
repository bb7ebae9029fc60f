"""Words to listen for. They can respell what was heard, but never add to it.

Whisper favours the words of its context, even where they were not said. So a window is first read
without any; then again after the hints that resemble something in it; and a hint from the second
reading is kept only in place of words that are spelt much like it.
"""

from collections.abc import Sequence
from difflib import SequenceMatcher
from itertools import cycle, islice

from rapidfuzz import fuzz, process

from nadakata.asr.vocabulary import Vocabulary
from nadakata.core.letters import letters_of

_CONTEXT_TOKENS = 24
_MOST_HINTS = 8
_LEAST_LIKENESS = 50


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

    def respell(self, heard: str, hinted: str) -> str:
        """`heard`, with the hints of `hinted` where it has something like them."""
        old, new = heard.split(), hinted.split()
        old_letters, new_letters = ([letters_of(word) for word in words] for words in (old, new))
        is_hint = self._hint_words(new_letters)
        result = []
        for change, a, b, c, d in SequenceMatcher(
            None, old_letters, new_letters, autojunk=False
        ).get_opcodes():
            likeness = fuzz.ratio("".join(old_letters[a:b]), "".join(new_letters[c:d]))
            unmasks = change == "replace" and b - a == d - c and "*" in "".join(old[a:b])
            takes = change == "replace" and any(is_hint[c:d]) and (likeness >= _LEAST_LIKENESS or unmasks)
            result += [*new[c : d - 1], _stem(new[d - 1]) + _ending(old[b - 1])] if takes else old[a:b]
        return " ".join(result)

    def _hint_words(self, words: Sequence[str]) -> list[bool]:
        found = [False] * len(words)
        for size in range(1, 1 + max(len(phrase.split()) for phrase in self._phrases.values())):
            for first in range(len(words) - size + 1):
                if "".join(words[first : first + size]) in self._phrases:
                    found[first : first + size] = [True] * size
        return found


def _stem(word: str) -> str:
    return word.rstrip(".,!?")


def _ending(word: str) -> str:
    return word[len(_stem(word)) :]
