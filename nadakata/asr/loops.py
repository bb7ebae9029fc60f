"""Noticing that the decoder is repeating itself."""

from collections.abc import Sequence

_LONGEST_PHRASE = 40
# People do repeat themselves, so a loop must be both long and often round.
_LEAST_TOKENS = 32
_LEAST_ROUNDS = 4


def loop_start(tokens: Sequence[int]) -> int | None:
    """Where the second round begins, if `tokens` end in a loop."""
    if len(tokens) < _LEAST_TOKENS:
        return None
    for period in range(1, min(_LONGEST_PHRASE, len(tokens) // _LEAST_ROUNDS) + 1):
        length = max(_LEAST_TOKENS, period * _LEAST_ROUNDS)
        if tokens[-1] == tokens[-1 - period] and tokens[-length:-period] == tokens[period - length :]:
            return len(tokens) - length + period
    return None
