"""Whisper as a recognizer: the fast path, and what is done when its result looks wrong."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from torch import Tensor

from nadakata.asr import doubts
from nadakata.asr.engine import Engine
from nadakata.asr.hints import Hints, respell
from nadakata.asr.lag import attention_lag
from nadakata.asr.languages import settle_languages
from nadakata.asr.omissions import joined, omitted
from nadakata.asr.recognizer import LEAST_SECONDS_TO_HALVE, Encoding, Pool, Reading, Request
from nadakata.asr.rivals import find_rivals
from nadakata.asr.search import Hypothesis
from nadakata.asr.silence import hears_silence
from nadakata.asr.word_times import time_words
from nadakata.core.audio import Audio
from nadakata.core.letters import letters_of
from nadakata.pretrained.whisper_encoder import SilenceTail

_PADDED_AT_ONCE = 32


@dataclass(eq=False)
class _Attempt:
    request: Request
    output: Tensor
    hypothesis: Hypothesis


class Whisper:
    def __init__(self, engine: Engine, tail: SilenceTail | None, hints: Sequence[str] = ()) -> None:
        self._engine, self._tail = engine, tail
        self._hints = Hints(hints, engine.vocabulary) if hints else None

    def knows(self, language: str) -> bool:
        return language in self._engine.vocabulary.languages

    def encode(self, clips: Sequence[Audio], *, pool: Pool | None, whole: bool) -> list[Encoding]:
        return self._engine.encode(clips, self._tail, pool=pool, whole=whole)

    def read(
        self, requests: Sequence[Request], outputs: Sequence[Tensor], *, word_times: bool
    ) -> list[Reading]:
        found = self._engine.decode(requests, outputs, self._tail)
        attempts = [_Attempt(*parts) for parts in zip(requests, outputs, found, strict=True)]
        given = [one for one in attempts if one.request.text is not None]
        free = [one for one in attempts if one.request.text is None]
        spoken = [one for one in free if self._is_speech(one) or doubts.is_surely_speech(one.request)]
        self._settle_languages(spoken)
        lost = [one for one in spoken if doubts.lost_its_place(one.hypothesis, one.request)]
        long = [one for one in lost if one.request.audio.duration >= LEAST_SECONDS_TO_HALVE]
        readings = dict(zip(long, self._read_in_halves(long, word_times), strict=True))
        whole = [one for one in spoken if one not in readings]
        self._pad_in_full(
            [
                one
                for one in whole
                if one in lost or doubts.is_unsure(one.hypothesis) or not self._is_speech(one)
            ]
        )
        whole = [one for one in whole if self._is_speech(one)]
        # Small models stop after one sentence even with the padding.
        short = [one for one in whole if one in lost and doubts.skips_speech(one.hypothesis, one.request)]
        readings |= dict(zip(short, self._read_in_halves(short, word_times), strict=True))
        whole = [one for one in whole if one not in readings]
        if self._hints:
            self._respell(whole, self._hints)
        readings |= {one: self._reading(one, word_times) for one in given + whole}
        listening = {one: readings[one] for one in whole if one.request.listen_for and readings[one].words}
        if listening:
            readings |= self._with_omissions(self._with_rivals(listening))
        return [readings.get(one, Reading()) for one in attempts]

    def _is_speech(self, one: _Attempt) -> bool:
        has_words = bool(letters_of(self._text(one.hypothesis)))  # Not just "♪♪" or "...".
        hears = hears_silence(self._engine, self._tail)
        return has_words and doubts.is_speech(one.hypothesis, one.request, hears_silence=hears)

    def _settle_languages(self, attempts: Sequence[_Attempt]) -> None:
        """Fix each window's language, and read again those that strayed from their recording's."""
        recordings = defaultdict(list)
        for one in attempts:
            recordings[one.request.recording, one.request.languages].append(one)
        for windows in recordings.values():
            languages = settle_languages(
                [(one.hypothesis.languages, one.request.audio.duration) for one in windows]
            )
            for one, language in zip(windows, languages, strict=True):
                one.request = replace(one.request, languages=(language,))
        self._read_again([one for one in attempts if one.hypothesis.language not in one.request.languages])

    def _read_in_halves(self, attempts: Sequence[_Attempt], word_times: bool) -> list[Reading]:
        if not attempts:
            return []
        halves = [half for one in attempts for half in one.request.halves()]
        readings = self.read(halves, self._engine.outputs(halves, self._tail), word_times=word_times)
        return [
            Reading(
                f"{first.text} {second.text}".strip(),
                one.hypothesis.language,
                first.words + second.words,
                first.rivals + second.rivals,
            )
            for one, first, second in zip(attempts, readings[::2], readings[1::2], strict=True)
        ]

    def _pad_in_full(self, attempts: Sequence[_Attempt]) -> None:
        """Take what Whisper writes with its usual 30 s, unless that loses its place too."""
        if self._tail is None:
            return
        for first in range(0, len(attempts), _PADDED_AT_ONCE):
            group = attempts[first : first + _PADDED_AT_ONCE]
            requests = [one.request for one in group]
            found = self._engine.decode(requests, self._engine.outputs(requests, None), None)
            for one, padded in zip(group, found, strict=True):
                if not doubts.lost_its_place(padded, one.request):
                    one.hypothesis = padded

    def _respell(self, attempts: Sequence[_Attempt], hints: Hints) -> None:
        heard = {one: self._text(one.hypothesis) for one in attempts}
        primed = [(one, {"context": context}) for one in attempts if (context := hints.context(heard[one]))]
        proposals = [
            (one, respelling)
            for (one, _), hinted in zip(primed, self._decode_with(primed), strict=True)
            for respelling in hints.respellings(heard[one], self._text(hinted))
        ]
        trials = self._decode_with(
            [(one, {"text": respell(heard[one], [change])}) for one, change in proposals]
        )
        accepted = defaultdict(list)
        for (one, change), trial in zip(proposals, trials, strict=True):
            if sum(one.hypothesis.log_probs) - sum(trial.log_probs) <= change.allowance:
                accepted[one].append(change)
        for one, changes in accepted.items():
            one.request = replace(one.request, text=respell(heard[one], changes))
        self._read_again(list(accepted))

    def _with_rivals(self, readings: dict[_Attempt, Reading]) -> dict[_Attempt, Reading]:
        engine = self._engine

        def run(one: _Attempt) -> Reading:
            tree, reading = engine.tree(one.output, self._tail), readings[one]
            rivals = find_rivals(tree, engine.vocabulary, one.request, one.hypothesis, reading.words)
            return replace(reading, rivals=rivals)

        return dict(zip(readings, engine.lanes.map(run, list(readings)), strict=True))

    def _with_omissions(self, readings: dict[_Attempt, Reading]) -> dict[_Attempt, Reading]:
        """Whoever listens for a word must hear every one, so what was passed over is read by itself."""
        pieces = [(one, piece) for one in readings for piece in omitted(one.request, readings[one].words)]
        if requests := [piece for _, piece in pieces]:
            found = self.read(requests, self._engine.outputs(requests, self._tail), word_times=True)
            for (one, _), reading in zip(pieces, found, strict=True):
                readings[one] = joined(readings[one], reading)
        return readings

    def _decode_with(self, changes: Sequence[tuple[_Attempt, dict[str, Any]]]) -> list[Hypothesis]:
        """Decode windows again from the encoder's output, with some fields of their requests changed."""
        requests = [replace(one.request, **fields) for one, fields in changes]
        return self._engine.decode(requests, [one.output for one, _ in changes], self._tail)

    def _read_again(self, attempts: Sequence[_Attempt]) -> None:
        for one, hypothesis in zip(attempts, self._decode_with([(one, {}) for one in attempts]), strict=True):
            one.hypothesis = hypothesis

    def _reading(self, attempt: _Attempt, word_times: bool) -> Reading:
        hypothesis, engine = attempt.hypothesis, self._engine
        reading = Reading(self._text(hypothesis), hypothesis.language)
        if not word_times:
            return reading
        lag = attention_lag(engine, self._tail)
        return replace(reading, words=time_words(hypothesis, engine.vocabulary, attempt.request, lag))

    def _text(self, hypothesis: Hypothesis) -> str:
        return self._engine.vocabulary.decode(hypothesis.tokens).strip()
