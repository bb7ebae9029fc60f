"""A stretch of sound to cover, and how far around a word it reaches."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from nadakata.core.transcript import Word

# Word edges are off by about 35 ms. Covering a pause costs nothing, so a cut reaches further there.
_INTO_PREVIOUS, _INTO_NEXT = 0.05, 0.06
_INTO_PAUSE = 0.15


@dataclass(frozen=True)
class Cut:
    """`channel` and `track` count from 1, and None means all. `heard` is what was written there."""

    word: str
    start: float
    end: float
    channel: int | None = None
    track: int | None = None
    heard: str | None = None
    confidence: float | None = None


def widened(start: float, end: float, words: Sequence[Word]) -> tuple[float, float]:
    """The edges of the cut for what is said from `start` to `end`, among one side's `words`.

    In hundredths of a second: a spreadsheet cannot take those for thousands.
    """
    before = max((word.end for word in words if word.end <= start), default=-math.inf)
    after = min((word.start for word in words if word.start >= end), default=math.inf)
    start = max(start - _INTO_PAUSE, min(before, start - _INTO_PREVIOUS), 0.0)
    end = min(end + _INTO_PAUSE, max(after, end + _INTO_NEXT))
    return round(start, 2), round(end, 2)
