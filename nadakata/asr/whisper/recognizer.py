"""Whisper as a recognizer: the fast path, and what is done when its result looks wrong."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from torch import Tensor

from nadakata.asr.recognizer import LEAST_SECONDS_TO_HALVE, AsrRequest, Encoding, Pool
from nadakata.asr.whisper import hallucinations
from nadakata.asr.whisper.decoding import Hypothesis, beam_search, likeliest_digits
from nadakata.asr.whisper.encoder import SilenceTail
from nadakata.asr.whisper.engine import WhisperEngine
from nadakata.asr.whisper.hints import Hints, respell
from nadakata.asr.whisper.keywords import spot_keywords
from nadakata.asr.whisper.languages import (
    Detection,
    candidate_languages,
    choose_language,
    recording_language,
    unexpected_language,
)
from nadakata.asr.whisper.omissions import SubWindow, divide, is_news, joined, lone_words, merged, omitted
from nadakata.asr.whisper.probing import attention_lag, has_no_speech_token
from nadakata.asr.whisper.token_tree import Tokens
from nadakata.asr.whisper.word_times import time_words
from nadakata.core.audio import Audio
from nadakata.core.letters import letters_of
from nadakata.core.transcript import Segment
from nadakata.io.languages import ANY_OTHER

_PADDED_AT_ONCE = 32
_SECONDS_TO_ADD_A_LANGUAGE = 1.2
# A model that writes one word of whatever it is given would otherwise read a window once a word.
_MOST_DIVISIONS = 5
_DIGITS_ALLOWANCE = 1.5  # In nats.


@dataclass(eq=False)
class _Transcription:
    """`request` comes to name one language, while `asked` and its `first` hypothesis stay as they were."""

    request: AsrRequest
    output: Tensor
    hypothesis: Hypothesis
    timed: tuple[Hypothesis, Segment] | None = None

    def __post_init__(self) -> None:
        self.asked, self.first = self.request, self.hypothesis

    @property
    def detection(self) -> Detection:
        return Detection(self.first.heard, self.asked.speech_seconds, self.asked.languages)

    @property
    def for_pieces(self) -> AsrRequest:
        """Its pieces may be in other languages, but a close call goes to its own."""
        return replace(self.asked, usual=self.hypothesis.language, depth=self.asked.depth + 1)


class Whisper:
    def __init__(self, engine: WhisperEngine, tail: SilenceTail | None) -> None:
        self._engine, self._tail = engine, tail

    @cached_property
    def _has_no_speech_token(self) -> bool:
        return has_no_speech_token(self._engine, self._tail)

    @cached_property
    def _attention_lag(self) -> float:
        return attention_lag(self._engine, self._tail)

    def knows(self, language: str) -> bool:
        return language == ANY_OTHER or language in self._engine.vocabulary.languages

    def encode(self, clips: Sequence[Audio], *, pool: Pool | None, whole: bool) -> list[Encoding]:
        return self._engine.encode(clips, self._tail, pool=pool, whole=whole)

    def read(
        self, requests: Sequence[AsrRequest], outputs: Sequence[Tensor], *, word_times: bool
    ) -> list[list[Segment]]:
        readings = map(merged, self._read(requests, outputs))
        return [[one if word_times else replace(one, words=()) for one in reading] for reading in readings]

    def _read(self, requests: Sequence[AsrRequest], outputs: Sequence[Tensor]) -> list[list[Segment]]:
        """Always with word times, which show the speech that was passed over."""
        attempts = self._first_pass(requests, outputs)
        given = [one for one in attempts if one.request.text is not None]
        free = [one for one in attempts if one.request.text is None]
        spoken = [one for one in free if self._is_speech(one) or hallucinations.is_surely_speech(one.request)]
        self._settle_languages(spoken)
        self._search_widely(
            [o for o in spoken if o.asked.usual and hallucinations.is_worth_a_beam(o.hypothesis)]
        )
        self._read_as_digits([one for one in spoken if one.asked.usual])
        lost = [one for one in spoken if hallucinations.lost_its_place(one.hypothesis)]
        long = [one for one in lost if one.request.audio.duration >= LEAST_SECONDS_TO_HALVE]
        readings = self._read_in_halves(long)
        divided, unwritten = self._read_in_pieces([one for one in spoken if one not in lost])
        readings |= divided
        whole = [one for one in spoken if one not in readings]
        poor = [one for one in whole if one in lost or self._is_poor(one)]
        padded = self._pad_in_full(poor)
        divided, also_unwritten = self._read_in_pieces([one for one in poor if one in padded or one in lost])
        readings, unwritten = readings | divided, unwritten | also_unwritten
        whole = [one for one in whole if one not in readings and self._is_speech(one)]
        for hints in dict.fromkeys(one.request.hints for one in whole if one.request.hints):
            hinted = [one for one in whole if one.request.hints == hints]
            self._respell(hinted, Hints(hints, self._engine.vocabulary))
        segments = {one: self._segment(one) for one in given + whole}
        listening = {one: segments[one] for one in whole if one.request.keywords and segments[one].words}
        if listening:
            segments |= self._with_omissions(self._with_rivals(listening))
        readings |= {one: [segment, *unwritten.get(one, ())] for one, segment in segments.items()}
        return [readings[one] if one in readings else _unwritten(one.request) for one in attempts]

    def _first_pass(self, requests: Sequence[AsrRequest], outputs: Sequence[Tensor]) -> list[_Transcription]:
        """Decode each window greedily, choosing among its expected languages.

        Where those include `ANY_OTHER` and a window is plainly in another language, that one is added for
        its whole recording, which is decoded again.
        """
        expected = [
            replace(one, languages=tuple(code for code in one.languages if code != ANY_OTHER))
            for one in requests
        ]
        found = self._engine.decode(expected, outputs, self._tail)
        attempts = [_Transcription(*parts) for parts in zip(expected, outputs, found, strict=True)]

        added: dict[int, set[str]] = defaultdict(set)
        for request, one in zip(requests, attempts, strict=True):
            is_open = ANY_OTHER in request.languages and request.speech_seconds >= _SECONDS_TO_ADD_A_LANGUAGE
            languages = one.asked.languages
            if is_open and languages and (other := unexpected_language(one.first.heard, languages)):
                added[request.recording].add(other)
        changes = [
            (one, {"languages": (*one.asked.languages, *sorted(others))})
            for one in attempts
            if (others := added[one.asked.recording])
        ]
        widened = {
            one: _Transcription(replace(one.asked, languages=fields["languages"]), one.output, hypothesis)
            for (one, fields), hypothesis in zip(changes, self._decode_with(changes), strict=True)
        }
        return [widened.get(one, one) for one in attempts]

    def _read_anew(self, requests: Sequence[AsrRequest]) -> list[list[Segment]]:
        return self._read(requests, self._engine.outputs(requests, self._tail)) if requests else []

    def _is_speech(self, one: _Transcription) -> bool:
        has_words = bool(letters_of(self._text(one.hypothesis)))  # Not just "♪♪" or "...".
        return has_words and hallucinations.is_speech(
            one.hypothesis, one.request, has_no_speech_token=self._has_no_speech_token
        )

    def _is_poor(self, one: _Transcription) -> bool:
        """Whether a reading with full padding may help. An unsure piece has had a beam search instead."""
        return not self._is_speech(one) or (hallucinations.is_unsure(one.hypothesis) and not one.asked.usual)

    def _settle_languages(self, attempts: Sequence[_Transcription]) -> None:
        """Give each window one language. In a close call it is read in both, and the readings are weighed."""
        recordings = defaultdict(list)
        for one in attempts:
            recordings[one.asked.recording, one.asked.languages].append(one)
        candidates: dict[_Transcription, dict[str, float]] = {}
        for windows in recordings.values():
            usual = recording_language([one.detection for one in windows])
            candidates |= {o: candidate_languages(o.detection, o.asked.usual or usual) for o in windows}
        read = {(one, one.first.language): one.first for one in attempts}
        unread = [(one, code) for one in attempts for code in candidates[one] if (one, code) not in read]
        again = self._decode_with([(one, {"languages": (code,)}) for one, code in unread])
        read |= zip(unread, again, strict=True)
        for one, odds in candidates.items():
            confidences = {code: hallucinations.confidence(read[one, code]) for code in odds}
            language = choose_language(odds, confidences, one.asked.speech_seconds)
            one.request, one.hypothesis = replace(one.request, languages=(language,)), read[one, language]

    def _search_widely(self, attempts: Sequence[_Transcription]) -> None:
        """Take a beam search's text where it is likelier. Pieces lack context, so greedy choices go wrong."""
        engine = self._engine

        def run(one: _Transcription) -> Tokens | None:
            tree, most = engine.tree(one.output, self._tail), 2 * len(one.hypothesis.log_probs)
            return beam_search(tree, engine.vocabulary, one.hypothesis.language, most)

        changes = [
            (one, {"text": engine.vocabulary.decode(tokens)})
            for one, tokens in zip(attempts, engine.threads.map(run, attempts), strict=True)
            if tokens and list(tokens) != one.hypothesis.tokens
        ]
        for (one, _), found in zip(changes, self._decode_with(changes), strict=True):
            one.hypothesis = max(one.hypothesis, found, key=hallucinations.confidence)

    def _read_as_digits(self, attempts: Sequence[_Transcription]) -> None:
        """Said one by one, a digit is easily taken for a word: "A. 9. 2." Take digits if they fit as well."""
        engine = self._engine
        counts = {one: lone_words(self._text(one.hypothesis), len(one.request.phrases)) for one in attempts}
        due = [one for one in attempts if counts[one]]

        def run(one: _Transcription) -> str:
            tree = engine.tree(one.output, self._tail)
            return likeliest_digits(tree, engine.vocabulary, one.hypothesis.language, counts[one])

        changes = [(one, {"text": text}) for one, text in zip(due, engine.threads.map(run, due), strict=True)]
        for one, digits in zip(due, self._decode_with(changes), strict=True):
            if sum(one.hypothesis.log_probs) - sum(digits.log_probs) <= _DIGITS_ALLOWANCE:
                one.hypothesis = digits

    def _read_in_halves(self, attempts: Sequence[_Transcription]) -> dict[_Transcription, list[Segment]]:
        halves = iter(self._read_anew([half for one in attempts for half in one.for_pieces.halves()]))
        return {one: next(halves) + next(halves) for one in attempts}

    def _read_in_pieces(
        self, attempts: Sequence[_Transcription]
    ) -> tuple[dict[_Transcription, list[Segment]], dict[_Transcription, list[Segment]]]:
        """Read by itself what may have been passed over or translated. If that is news, the rest is too.

        Returns the readings of the windows that were divided, and the unwritten speech of the others.
        """
        pieces = {
            one: divide(
                one.for_pieces, self._segment(one), one.first.heard_in_phrases, finely=bool(one.asked.usual)
            )
            for one in attempts
        }
        read: dict[SubWindow, list[Segment]] = {}

        def read_pieces(owners: Sequence[_Transcription], *, suspect: bool) -> None:
            due = [piece for one in owners for piece in pieces[one] if piece.is_suspect == suspect]
            read.update((piece, _unwritten(piece.request)) for piece in due)
            due = [piece for piece in due if piece.request.depth <= _MOST_DIVISIONS]
            read.update(zip(due, self._read_anew([piece.request for piece in due]), strict=True))

        read_pieces(attempts, suspect=True)
        wrong = [
            one
            for one in attempts
            if any(
                is_news(read[piece], piece, one.hypothesis.language) for piece in pieces[one] if piece in read
            )
        ]
        read_pieces(wrong, suspect=False)
        return (
            {one: [segment for piece in pieces[one] for segment in read[piece]] for one in wrong},
            {
                one: [
                    s for piece in pieces[one] if not piece.words for s in read.get(piece, ()) if not s.text
                ]
                for one in attempts
            },
        )

    def _pad_in_full(self, attempts: Sequence[_Transcription]) -> list[_Transcription]:
        """Take what Whisper writes with its usual 30 s, unless that loses its place. Returns who took it."""
        taken = []
        for first in range(0, len(attempts) if self._tail else 0, _PADDED_AT_ONCE):
            group = attempts[first : first + _PADDED_AT_ONCE]
            requests = [one.request for one in group]
            found = self._engine.decode(requests, self._engine.outputs(requests, None), None)
            for one, padded in zip(group, found, strict=True):
                if not hallucinations.lost_its_place(padded):
                    one.hypothesis = padded
                    taken.append(one)
        return taken

    def _respell(self, attempts: Sequence[_Transcription], hints: Hints) -> None:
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

    def _with_rivals(self, readings: dict[_Transcription, Segment]) -> dict[_Transcription, Segment]:
        engine = self._engine

        def run(one: _Transcription) -> Segment:
            tree, reading = engine.tree(one.output, self._tail), readings[one]
            keyword_hits = spot_keywords(tree, engine.vocabulary, one.request, one.hypothesis, reading.words)
            return replace(reading, keyword_hits=keyword_hits)

        return dict(zip(readings, engine.threads.map(run, list(readings)), strict=True))

    def _with_omissions(self, readings: dict[_Transcription, Segment]) -> dict[_Transcription, Segment]:
        """Whoever listens for a word must hear every one, so what was passed over is read by itself."""
        pieces = [(one, piece) for one in readings for piece in omitted(one.request, readings[one].words)]
        for (one, _), found in zip(pieces, self._read_anew([piece for _, piece in pieces]), strict=True):
            readings[one] = joined([readings[one], *(segment for segment in found if segment.words)])
        return readings

    def _decode_with(self, changes: Sequence[tuple[_Transcription, dict[str, Any]]]) -> list[Hypothesis]:
        """Decode windows again from the encoder's output, with some fields of their requests changed."""
        requests = [replace(one.request, **fields) for one, fields in changes]
        return self._engine.decode(requests, [one.output for one, _ in changes], self._tail)

    def _read_again(self, attempts: Sequence[_Transcription]) -> None:
        for one, hypothesis in zip(attempts, self._decode_with([(one, {}) for one in attempts]), strict=True):
            one.hypothesis = hypothesis

    def _segment(self, one: _Transcription) -> Segment:
        hypothesis, engine = one.hypothesis, self._engine
        if one.timed is None or one.timed[0] is not hypothesis:
            words = time_words(hypothesis, engine.vocabulary, one.request, self._attention_lag)
            one.timed = hypothesis, one.request.segment(self._text(hypothesis), hypothesis.language, words)
        return one.timed[1]

    def _text(self, hypothesis: Hypothesis) -> str:
        return self._engine.vocabulary.decode(hypothesis.tokens).strip()


def _unwritten(request: AsrRequest) -> list[Segment]:
    """What is left of a window or piece that gets no words: the times of its speech, if it surely has any."""
    return [request.segment("")] if hallucinations.holds_a_word(request.speech) else []
