"""How far to believe the recognizer that a listed word was said where it wrote another."""

import math

from nadakata.core.transcript import Keyword, KeywordHit
from nadakata.text.matching import split_words
from nadakata.text.word_forms import is_ordinary

# In nats. Whisper is less sure of Indonesian, where swear words lie close to everyday ones: kontrol, tolong.
_ORDINARY_INDONESIAN = 4.0


def keyword_for(text: str, threshold: float, language: str = "") -> Keyword:
    """A phrase to spot, wherever its confidence may be over `threshold`. From a half on, all ask the same."""
    share = min(max(threshold, 1e-9), 0.5)
    keyword = Keyword(text, language)
    return keyword._replace(least_odds=max(math.log(share / (1 - share)), keyword.least_odds))


def hit_confidence(hit: KeywordHit, language: str | None) -> float:
    """A confidence from 0 to 1, which is not a calibrated probability."""
    is_everyday = language == "id" and all(is_ordinary(word, "id") for word in split_words(hit.heard))
    return 1 / (1 + math.exp(is_everyday * _ORDINARY_INDONESIAN - hit.odds))
