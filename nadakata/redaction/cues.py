"""Cues: the words that say what a number is, such as "your PIN" and "the balance", and which one applies."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

from nadakata.redaction import vocabulary as known
from nadakata.redaction.tokens import Token
from nadakata.redaction.vocabulary import Kind

# In tokens: how far a cue reaches in its own sentence, and how far a weak and a strong one reach beyond it.
_SENTENCE_REACH, _WEAK_REACH, REACH = 10, 20, 40
_REACH_BACK = 3

_PATTERNS = [
    *((pattern, kind, True) for kind, pattern in known.STRONG_CUES.items()),
    (known.STRONG_PLAIN_CUE, None, True),
    *((pattern, kind, False) for kind, pattern in known.WEAK_CUES.items()),
    (known.WEAK_PLAIN_CUE, None, False),
]
_ANY_CUE = re.compile(
    rf"(?<!\S)(?:{'|'.join(f'(?P<cue{at}>{one[0]})(?= )' for at, one in enumerate(_PATTERNS))})"
)


class Cue(NamedTuple):
    """Words in `tokens[first:end]` that name a `kind` of value.

    A *plain* cue has no kind: it speaks of an amount, a time or a date.
    """

    first: int
    end: int
    sentence: int
    kind: Kind | None
    is_strong: bool


class Cues:
    """The cues of one conversation."""

    def __init__(self, tokens: Sequence[Token]) -> None:
        self._tokens, self._cues = tokens, list[Cue]()
        starts = list(accumulate((len(token.text) + 1 for token in tokens), initial=0))
        for match in _ANY_CUE.finditer("".join(f"{token.text} " for token in tokens)):
            first, end = (bisect_left(starts, place) for place in match.span())
            _, kind, is_strong = _PATTERNS[int(str(match.lastgroup).removeprefix("cue"))]
            cue = Cue(first, end, tokens[first].sentence, kind, is_strong)
            if not self._asks_for_birthdate(cue):
                self._cues.append(cue)
        self._ends = [cue.end for cue in self._cues]

    def between(self, start: int, stop: int) -> list[Cue]:
        """The cues that end after token `start` and by token `stop`."""
        return self._cues[bisect_right(self._ends, start) : bisect_right(self._ends, stop)]

    def of(self, first: int, end: int, since: int = 0) -> Cue | None:
        """The cue for the numbers in `tokens[first:end]`. Those up to token `since` have had their answer.

        That is the one in their own sentence, or else the question that they answer.
        """
        before, sentence = self.between(max(first - REACH, since), first), self._tokens[first].sentence
        own = [one for one in before if one.sentence == sentence and first - one.end <= _SENTENCE_REACH]
        if not own and (later := self._named_afterwards(end)):
            return later
        if own and own[-1].kind is None:
            return own[-1]
        # "The number is" and "on the card" say less than the question before them did.
        strong = [one for one in before if one.is_strong]
        if strong and (strong[-1].kind or not own):
            cue = strong[-1]
        elif near := own or [one for one in before if first - one.end <= _WEAK_REACH]:
            cue = near[-1]
        else:
            return None
        named = (one.kind for one in reversed(before) if one.kind not in (None, Kind.NUMBER, Kind.BIRTHDATE))
        return cue._replace(kind=next(named, cue.kind)) if cue.kind == Kind.NUMBER else cue

    def _named_afterwards(self, end: int) -> Cue | None:
        """As in "1987 is my PIN"."""
        for cue in self.between(end, end + 2 * _REACH_BACK)[:1]:
            words = {token.text for token in self._tokens[end : cue.first]}
            if cue.kind and cue.is_strong and cue.first - end <= _REACH_BACK and words & known.COPULAS:
                return cue
        return None

    def _asks_for_birthdate(self, cue: Cue) -> bool:
        """The "kapan" of "lahirnya kapan" asks for no due date."""
        last = self._cues[-1] if self._cues else None
        is_next = last and last.sentence == cue.sentence and cue.first - last.end <= 1
        return bool(last and is_next and last.kind == Kind.BIRTHDATE and cue.kind is None)
