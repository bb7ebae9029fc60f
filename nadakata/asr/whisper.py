"""Whisper as a recognizer: the fast path, and what is done when its result looks wrong."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from torch import Tensor

from nadakata.asr.engine import Engine
from nadakata.asr.languages import settle_languages
from nadakata.asr.recognizer import Encoding, Pool, Reading, Request
from nadakata.asr.search import Hypothesis
from nadakata.core.audio import Audio
from nadakata.pretrained.whisper_encoder import SilenceTail


class Whisper:
    def __init__(self, engine: Engine, tail: SilenceTail | None, hints: Sequence[str] = ()) -> None:
        self._engine, self._tail = engine, tail

    def knows(self, language: str) -> bool:
        return language in self._engine.vocabulary.languages

    def encode(self, clips: Sequence[Audio], *, pool: Pool | None, whole: bool) -> list[Encoding]:
        return self._engine.encode(clips, self._tail, pool=pool, whole=whole)

    def read(
        self, requests: Sequence[Request], outputs: Sequence[Tensor], *, word_times: bool
    ) -> list[Reading]:
        found = self._engine.decode(requests, outputs, self._tail)
        return [Reading(self._engine.vocabulary.decode(one.tokens).strip(), one.language) for one in found]
