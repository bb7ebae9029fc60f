"""Hints: words to expect. They can respell what was transcribed, but never add to it.

Whisper favours the words of its context, even where they were not said. So a window is first decoded without
any, and then again after the hints that resemble something in it. That only proposes respellings. Each must
be nearly as likely as the first transcription, judged without the context.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import cycle, islice

from rapidfuzz import fuzz, process

from nadakata.asr.whisper.vocabulary import WhisperVocabulary
from nadakata.core.letters import letters_of

_CONTEXT_TOKENS = 24
_MOST_HINTS = 8
_LEAST_LIKENESS = 50
_MOST_WORDS = 3  # That one word of a hint may have been transcribed as.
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
    """A list of phrases, of any length, that transcriptions are compared with."""

    def __init__(self, phrases: Sequence[str], vocabulary: WhisperVocabulary) -> None:
        self._vocabulary = vocabulary
        self._phrases = {letters_of(phrase): phrase for phrase in phrases if letters_of(phrase)}
        self._longest = _MOST_WORDS + max(len(phrase.split()) for phrase in phrases)

    def context(self, plain: str) -> tuple[int, ...]:
        """The tokens of the hints that resemble the `plain` transcription, or none.

        They are always of one length, so that windows can share a batch.
        """
        words = [letters_of(word) for word in plain.split()]
        runs = ["".join(words[a:b]) for a, b in _runs(0, len(words), _MOST_WORDS)]
        if not runs or not self._phrases:
            return ()
        keys = list(self._phrases)
        likeness = process.cdist(keys, runs, scorer=fuzz.ratio).max(1)
        masked = {word[0].casefold() for word in plain.split() if "*" in word}
        likeness[[key[0] in masked for key in keys]] = 100
        best = [n for n in (-likeness).argsort(kind="stable")[:_MOST_HINTS] if likeness[n] >= _LEAST_LIKENESS]
        spellings = [self._vocabulary.encode(self._phrases[keys[n]] + ",") for n in best]
        # Filled from the end, so that the likeliest hint stands last and whole.
        backwards = [token for spelling in spellings for token in reversed(spelling)]
        return tuple(islice(cycle(backwards), _CONTEXT_TOKENS))[::-1]

    def respellings(self, plain: str, hinted: str) -> list[Respelling]:
        """Each hint of `hinted`, in place of the few words at that point of `plain` most like it."""
        old = plain.split()
        new = [letters_of(word) for word in hinted.split()]
        matcher = SequenceMatcher(None, [letters_of(word) for word in old], new, autojunk=False)
        found: list[Respelling] = []
        for change, first, end, new_first, new_end in matcher.get_opcodes():
            for key in self._hints_in(new, new_first, new_end) if change == "replace" else ():
                # A phrase may reach into words that were transcribed correctly.
                reach = len(self._phrases[key].split()) - 1
                free = max(first - reach, found[-1].end if found else 0)
                runs = _runs(free, min(end + reach, len(old)), reach + _MOST_WORDS)
                likeness, a, b = max(((_likeness(old[a:b], key), a, b) for a, b in runs), default=(0, 0, 0))
                if likeness >= _LEAST_LIKENESS:
                    text = _in_place_of(" ".join(old[a:b]), self._phrases[key])
                    found.append(Respelling(a, b, text, len(key) * _NATS_A_LETTER))
        return found

    def _hints_in(self, words: Sequence[str], first: int, end: int) -> list[str]:
        """The hints that hold any of the words from `first` up to `end`."""
        runs = _runs(max(0, first - self._longest), min(len(words), end + self._longest), self._longest)
        keys = ("".join(words[a:b]) for a, b in runs if a < end and b > first)
        return [key for key in keys if key in self._phrases]


def respell(text: str, respellings: Sequence[Respelling]) -> str:
    """`text` with the respellings made."""
    words = text.split()
    for one in reversed(respellings):
        words[one.first : one.end] = [one.text]
    return " ".join(words)


def _runs(first: int, end: int, longest: int) -> list[tuple[int, int]]:
    return [(a, b) for a in range(first, end) for b in range(a + 1, min(a + longest, end) + 1)]


def _likeness(words: Sequence[str], key: str) -> float:
    """From 0 to 100. Nothing where the lengths differ much: the hint would swallow or add speech."""
    if len(words) == 1 and "*" in words[0] and words[0][0].casefold() == key[0]:
        return 100
    letters = letters_of("".join(words))
    shorter, longer = sorted([len(letters), len(key)])
    return fuzz.ratio(letters, key) if longer - shorter <= max(2, longer / 3) else 0


def _in_place_of(was: str, becomes: str) -> str:
    """With the capital and the closing mark of the words that it replaces."""
    text = becomes.rstrip(_MARKS) + was[len(was.rstrip(_MARKS)) :]
    return text[:1].upper() + text[1:] if was[0].isupper() else text
