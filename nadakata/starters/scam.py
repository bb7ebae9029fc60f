"""Score Indonesian text by the moves of a scam that it makes."""

import re
from collections.abc import Iterator
from functools import cache

from nadakata.starters import scam_moves, scam_words
from nadakata.starters.judgement import Judgement
from nadakata.text.patterns import Wording, compile_wording

_PLAIN_TEXT = -3.0
_WARNING = re.compile("|".join(scam_moves.WARNINGS))


def judge_scam(text: str) -> Judgement:
    """Each move counts once, by its weightiest wording."""
    made: dict[str, tuple[float, str]] = {}
    for move, weight, written in _moves(text):
        if weight > made.get(move, (0, ""))[0]:
            made[move] = weight, " ".join(written.replace('"', " ").split())
    effects = {f'{move}: "{written}"': weight for move, (weight, written) in made.items()}
    return Judgement(_PLAIN_TEXT + sum(effects.values()), "id", effects)


def _moves(text: str) -> Iterator[tuple[str, float, str]]:
    wording = Wording(text, scam_words.SPELLINGS)
    for move, weight, pattern in _patterns():
        for found in wording.find(pattern):
            if not _WARNING.search(found.before):
                yield move, weight, found.written
                break
    for move, patterns in scam_moves.TYPED.items():
        for weight, typed in patterns:
            if match := re.search(typed, text, re.IGNORECASE):
                yield move, weight, match[0]


@cache
def _patterns() -> list[tuple[str, float, re.Pattern[str]]]:
    return [
        (move, weight, compile_wording("|".join(wordings), scam_words.CLASSES))
        for move, patterns in scam_moves.MOVES.items()
        for weight, wordings in patterns.items()
    ]
