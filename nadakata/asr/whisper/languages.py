"""Language identification: from Whisper's probabilities, and from its transcriptions in a close call."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

# Whisper shares short Indonesian out among its neighbours. Where the user has ruled those out,
# their probability is evidence for it.
_NEIGHBOURS = {"id": ("ms", "jv", "su"), "ms": ("id",)}
_SURE = 0.9
_SURE_SECONDS = 1.5
# The rest are in nats. Whisper learnt mostly from English, and leans to it where there is little speech.
_ENGLISH_LEAN = 2.3
_FOR_FIRST_LISTED, _FOR_RECORDING = 1.0, 1.5
# Among a hundred languages, some stranger often fits a few words by chance.
_AGAINST_UNLISTED = 2.5
_CLOSE_CALL = 1.5
_MOST_CANDIDATES, _MOST_TEXT_WEIGHT = 3, 3.0
# For a language that was not expected. Whisper gives accented or synthetic Indonesian to any language, but
# seldom with this much.
_SURE_OF_UNEXPECTED, _SURE_OF_ENGLISH, _RULED_OUT = 0.95, 0.7, 0.1
_LIKE_INDONESIAN = ("id", *_NEIGHBOURS["id"])


def probability_of(language: str, probs: Mapping[str, float], allowed: Sequence[str] = ()) -> float:
    """Whisper's probability for a language, with those of its neighbours that are not `allowed`."""
    return probs[language] + sum(probs.get(n, 0) for n in _NEIGHBOURS.get(language, ()) if n not in allowed)


def weigh_languages(probs: Mapping[str, float], allowed: Sequence[str]) -> dict[str, float]:
    """Each allowed language's probability, given that it is one of them. Empty allows all."""
    if not allowed:
        return dict(probs)
    weights = {code: 1e-12 + probability_of(code, probs, allowed) for code in allowed}
    return {code: weight / sum(weights.values()) for code, weight in weights.items()}


def likeliest(weights: Mapping[str, float]) -> str:
    """The language with the largest weight."""
    return max(weights, key=weights.__getitem__)


@dataclass(frozen=True)
class Detection:
    """Whisper's probabilities of all its languages, for so many `seconds` of speech."""

    probs: Mapping[str, float]
    seconds: float
    allowed: Sequence[str] = ()

    @property
    def language(self) -> str:
        """The likeliest of the allowed languages."""
        return likeliest(weigh_languages(self.probs, self.allowed))

    @property
    def is_sure(self) -> bool:
        """Whether that language is likely enough, over enough speech, to stand alone."""
        probability = probability_of(self.language, self.probs, self.allowed)
        return probability >= _SURE and self.seconds >= _SURE_SECONDS


def recording_language(windows: Sequence[Detection]) -> str | None:
    """A recording's language, by the vote of the windows that are sure.

    Without any that are, it is None where the user's list can decide.
    """
    sure = [window for window in windows if window.is_sure]
    votes: Counter[str] = Counter()
    for window in sure or [window for window in windows if not window.allowed]:
        weights = weigh_languages(window.probs, window.allowed)
        votes.update({code: weight * window.seconds for code, weight in weights.items()})
    return likeliest(votes) if votes else None


def candidate_languages(window: Detection, prior: str | None) -> dict[str, float]:
    """One language, or the log-odds of the few whose transcriptions decide. `prior` is the recording's."""
    allowed = window.allowed
    if allowed and prior not in allowed:  # Its language has been settled since, and is not the recording's.
        prior = None
    favourite = prior or allowed[0]
    if not allowed and window.language in _NEIGHBOURS.get(favourite, ()):
        return {favourite: 0.0}
    if window.is_sure:
        return {window.language: 0.0}
    # Unless they are listed, its neighbours count for Indonesian and do not stand themselves.
    passed_over = () if allowed else (*_NEIGHBOURS["id"], *_NEIGHBOURS.get(favourite, ()))
    codes = [code for code in allowed or window.probs if code == favourite or code not in passed_over]
    brevity = 1 / max(1.0, window.seconds)
    scores = {}
    for code in codes:
        lean = _ENGLISH_LEAN * brevity * (code == "en")
        scores[code] = math.log(1e-12 + probability_of(code, window.probs, allowed)) - lean
    scores[favourite] += _FOR_RECORDING if prior else _FOR_FIRST_LISTED * brevity
    scores[favourite] += 0 if allowed else _AGAINST_UNLISTED * brevity
    ranked = sorted(scores, key=scores.__getitem__, reverse=True)[:_MOST_CANDIDATES]
    return {code: scores[code] for code in ranked if scores[ranked[0]] - scores[code] < _CLOSE_CALL}


def choose_language(odds: Mapping[str, float], confidences: Mapping[str, float], length: float) -> str:
    """The best candidate by its log-odds and its transcription's mean log probability.

    A longer text is more evidence. Its `length` is in seconds of speech, or in words if those are more.
    """
    weight = min(max(1.0, length), _MOST_TEXT_WEIGHT)
    return likeliest({code: odds[code] + weight * confidences[code] for code in odds})


def unexpected_language(probs: Mapping[str, float], expected: Sequence[str]) -> str | None:
    """The language that Whisper's probabilities plainly show, if it is none of the `expected`."""
    merged: dict[str, float] = defaultdict(float)
    for code, probability in probs.items():
        merged["id" if code in _LIKE_INDONESIAN else code] += probability
    own = {"id" if code in _LIKE_INDONESIAN else code for code in expected}
    best = likeliest(merged)
    # Whisper does not miss English, so it need not be sure which other language it is.
    if own == {"en"} and merged["en"] < _RULED_OUT:
        return None if best == "en" else best
    sure = _SURE_OF_ENGLISH if best == "en" else _SURE_OF_UNEXPECTED
    return best if best not in own and merged[best] >= sure else None
