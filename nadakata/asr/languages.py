"""Choosing a language from Whisper's probabilities."""

from collections import Counter
from collections.abc import Mapping, Sequence

# Whisper shares short Indonesian out among its neighbours. Where the user has ruled those out,
# their probability is evidence for it.
_NEIGHBOURS = {"id": ("ms", "jv", "su"), "ms": ("id",)}
_SURE = 0.9
_SURE_SECONDS = 3.0


def weigh_languages(heard: Mapping[str, float], allowed: Sequence[str]) -> dict[str, float]:
    """Each allowed language's probability, given that it is one of them. Empty allows all."""
    if not allowed:
        return dict(heard)
    weights = {
        code: 1e-12
        + heard[code]
        + sum(heard.get(n, 0) for n in _NEIGHBOURS.get(code, ()) if n not in allowed)
        for code in allowed
    }
    return {code: weight / sum(weights.values()) for code, weight in weights.items()}


def likeliest(weights: Mapping[str, float]) -> str:
    return max(weights, key=weights.__getitem__)


def settle_languages(windows: Sequence[tuple[Mapping[str, float], float]]) -> list[str]:
    """The language of each (weights, seconds) window of one recording.

    It is the recording's, unless the window is long and plainly in another: callers do switch.
    """
    votes: Counter[str] = Counter()
    for weights, seconds in windows:
        votes.update({code: weight * seconds for code, weight in weights.items()})
    common = likeliest(votes)

    def stands_apart(weights: Mapping[str, float], seconds: float) -> bool:
        own = likeliest(weights)
        return weights[own] >= _SURE and seconds >= _SURE_SECONDS and own not in _NEIGHBOURS.get(common, ())

    return [likeliest(window[0]) if stands_apart(*window) else common for window in windows]
