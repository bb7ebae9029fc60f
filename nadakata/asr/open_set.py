"""Open-set language detection: Whisper chooses among the expected languages, unless it hears another."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from torch import Tensor

from nadakata.asr.languages import likeliest
from nadakata.asr.recognizer import Request
from nadakata.asr.whisper import Whisper
from nadakata.io.languages import ANY_OTHER
from nadakata.pretrained.vad import FRAMES_A_SECOND

_LIKE_INDONESIAN = ("id", "ms", "jv", "su")
_FEWEST_SECONDS = 1.2
_RULED_OUT = 0.1
# Whisper gives accented or synthetic Indonesian to any language, but seldom with this much.
_SURE, _SURE_OF_ENGLISH = 0.95, 0.7


def unexpected_language(heard: Mapping[str, float], expected: Sequence[str]) -> str | None:
    """The language that Whisper's probabilities plainly show, if it is none of the `expected`."""
    merged: dict[str, float] = defaultdict(float)
    for code, probability in heard.items():
        merged["id" if code in _LIKE_INDONESIAN else code] += probability
    own = {"id" if code in _LIKE_INDONESIAN else code for code in expected}
    best = likeliest(merged)
    # Whisper does not miss English, so it need not be sure which other language it hears.
    if own == {"en"} and merged["en"] < _RULED_OUT:
        return None if best == "en" else best
    return best if best not in own and merged[best] >= (_SURE_OF_ENGLISH if best == "en" else _SURE) else None


class OpenSetWhisper(Whisper):
    """Where a request's languages include `ANY_OTHER`, those that its recording is plainly in are added."""

    def knows(self, language: str) -> bool:
        return language == ANY_OTHER or super().knows(language)

    def read(self, requests: Sequence[Request], outputs: Sequence[Tensor], *, word_times: bool) -> Any:
        expected = [tuple(code for code in one.languages if code != ANY_OTHER) for one in requests]
        asked = [
            place
            for place, one in enumerate(requests)
            if ANY_OTHER in one.languages and one.speech.sum() >= _FEWEST_SECONDS * FRAMES_A_SECOND
        ]
        # With a text given, the decoder stops once it has weighed the languages.
        probes = [replace(requests[place], languages=(), text=".") for place in asked]
        found = self._engine.decode(probes, [outputs[place] for place in asked], self._tail)
        added: dict[int, set[str]] = defaultdict(set)
        for place, hypothesis in zip(asked, found, strict=True):
            if expected[place] and (language := unexpected_language(hypothesis.languages, expected[place])):
                added[requests[place].recording].add(language)
        widened = [
            replace(one, languages=(*own, *sorted(added[one.recording])))
            for one, own in zip(requests, expected, strict=True)
        ]
        return super().read(widened, outputs, word_times=word_times)
