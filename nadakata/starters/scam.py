"""The rules of `scam-id`: scores Indonesian text by a scam's moves, whatever its slang and leet."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Mapping
from functools import cache
from typing import NamedTuple

from nadakata.starters import scam_patterns
from nadakata.starters.starter import Judgement
from nadakata.text.stems import is_indonesian_root
from nadakata.text.tokens import Preparation, tokenize
from nadakata.text.word_forms import indonesian_bases, plain_spellings
from nadakata.text.word_lists import word_cache

_PLAIN_TEXT = -3.0
_WARNING = re.compile("|".join(scam_patterns.WARNINGS))


_STEPS = Preparation(numbers=False, stop_words=False, stem=False)
_SENTENCE_END = re.compile(r"[.!?]\s|\n")
_GAP = r" (?:(?!tidak |jangan |bukan |\. )[^ ]+ ){0,5}?"
_LEET_WORD = re.compile(r"(?<![\w@])(?=\w*[a-z]\d+[a-z]|\w*[a-z]{3}\d\b|\d[a-z]{4})\w{4,20}", re.IGNORECASE)


def judge_scam(text: str) -> Judgement:
    """The judgement of an Indonesian text. Each move counts once, by its weightiest wording."""
    made: dict[str, tuple[float, str]] = {}
    for move, weight, written in find_moves(text):
        if weight > made.get(move, (0, ""))[0]:
            made[move] = weight, " ".join(written.replace('"', " ").split())
    attributions = {f'{move}: "{written}"': weight for move, (weight, written) in made.items()}
    return Judgement(_PLAIN_TEXT + sum(attributions.values()), "id", attributions)


def find_moves(text: str) -> Iterator[tuple[str, float, str]]:
    """Each move that an Indonesian text makes: its name, its log-odds and its wording."""
    standard = StandardText(text, scam_patterns.SPELLINGS)
    for move, weight, pattern in _patterns():
        for found in standard.find(pattern):
            if not _WARNING.search(found.before):
                yield move, weight, found.written
                break
    for move, patterns in scam_patterns.TYPED.items():
        for weight, typed in patterns:
            if match := re.search(typed, text, re.IGNORECASE):
                yield move, weight, match[0]


@cache
def _patterns() -> list[tuple[str, float, re.Pattern[str]]]:
    return [
        (move, weight, compile_wording("|".join(wordings), scam_patterns.CLASSES))
        for move, patterns in scam_patterns.MOVES.items()
        for weight, wordings in patterns.items()
    ]


def compile_wording(pattern: str, classes: Mapping[str, str]) -> re.Pattern[str]:
    """A regular expression over whole words. CAPITALS name a class; " ~ " is a gap of up to five words of
    one sentence, none of them a negation.
    """
    pattern = re.sub("[A-Z]{2,}", lambda name: f"(?:{classes[name[0]]})", pattern)
    pattern = re.sub(r"\((?!\?)", "(?:", pattern).replace(" ~ ", _GAP)
    return re.compile(f" ({pattern})(?= )")


class WordingMatch(NamedTuple):
    """A place where a text holds a wording.

    `written` is as the text has it. `before` is the standard words of its sentence up to there.
    """

    written: str
    before: str


class StandardText:
    """A text in standard spelling, with "." between its sentences and "," between their clauses."""

    def __init__(self, text: str, spellings: Mapping[str, str]) -> None:
        self._text = text
        self._tokens = tokenize(_LEET_WORD.sub(lambda word: _without_leet(word[0]), text), "id", _STEPS)
        self._offsets: list[int] = []
        parts: list[str] = []
        length = done = 0
        for token in self._tokens:
            gap = text[done : token.start]
            ends = _SENTENCE_END.search(gap) and len(parts) > 0 and len(parts[-1]) > 4  # Not "no. rek".
            mark = " ." if ends else " ," if "," in gap else ""
            self._offsets.append(length + len(mark) + 1)
            parts.append(f"{mark} {spellings.get(token.form, token.form)}")
            length, done = length + len(parts[-1]), token.end
        self.standard = "".join(parts) + " "

    def find(self, pattern: re.Pattern[str]) -> Iterator[WordingMatch]:
        """Each match of a pattern from `compile_wording`."""
        for match in pattern.finditer(self.standard):
            start, end = match.span(1)
            first, last = (self._tokens[bisect_right(self._offsets, at) - 1] for at in (start, end - 1))
            before = self.standard[max(0, start - 200) : start].rpartition(" .")[2]
            yield WordingMatch(self._text[first.start : last.end], before)


@word_cache
def _without_leet(word: str) -> str:
    """Of the same length, so that offsets into the text stay."""
    for spelling in plain_spellings(word.lower(), "id")[1:]:
        if len(spelling) == len(word) and any(
            map(is_indonesian_root, (spelling, *indonesian_bases(spelling)))
        ):
            return spelling
    return word
