"""Whisper as a recognizer: one greedy pass, and the fallbacks for when its result looks wrong."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from nadakata.asr.recognizer import (
    LEAST_SECONDS_TO_HALVE,
    AsrRequest,
    Decoding,
    Encoding,
    OnClip,
    Pool,
    Written,
)
from nadakata.asr.whisper import hallucinations
from nadakata.asr.whisper.decoding import Hypothesis, beam_search, likeliest_digits
from nadakata.asr.whisper.encoder import SilenceTail
from nadakata.asr.whisper.engine import WhisperEngine
from nadakata.asr.whisper.hints import Hints, respell
from nadakata.asr.whisper.languages import (
    Detection,
    candidate_languages,
    choose_language,
    recording_language,
    unexpected_language,
)
from nadakata.asr.whisper.merging import Frames
from nadakata.asr.whisper.omissions import SubWindow, adds_words, divide, fills_a_gap, lone_words
from nadakata.asr.whisper.probing import attention_lag, has_no_speech_token
from nadakata.asr.whisper.spotting import spot_keywords
from nadakata.asr.whisper.token_tree import Tokens
from nadakata.asr.whisper.word_times import time_words
from nadakata.core.audio import Audio
from nadakata.core.letters import letters_of
from nadakata.core.transcript import Keyword, Segment
from nadakata.io.languages import ANY_OTHER

_PADDED_AT_ONCE = 32
_SECONDS_TO_ADD_A_LANGUAGE = 1.2
# A model that writes one word of whatever it is given would otherwise decode a window once a word.
_MOST_DIVISIONS = 5
_DIGITS_ALLOWANCE = 1.5  # In nats.


@dataclass(eq=False)
class _DecodedWindow:
    """One window on its way through the recognizer, with the encoder's `output` and its best `hypothesis`.

    `request` comes to name one language, while `asked` and its `first` hypothesis stay as they were.
    """

    request: AsrRequest
    output: Frames
    hypothesis: Hypothesis
    timed: tuple[Hypothesis, Segment] | None = None
    was_padded: bool = False

    def __post_init__(self) -> None:
        self.asked, self.first = self.request, self.hypothesis

    @property
    def detection(self) -> Detection:
        """What the first pass says of its language."""
        return Detection(self.first.language_probs, self.asked.speech_seconds, self.asked.languages)

    @property
    def for_subwindows(self) -> AsrRequest:
        """The request to crop. Its parts may be in other languages, but a close call goes to its own."""
        return replace(self.asked, prior_language=self.hypothesis.language, depth=self.asked.depth + 1)

    @property
    def decoding(self) -> Decoding:
        """What keyword spotting needs of it."""
        found = self.hypothesis
        rivals, log_probs = np.stack(found.rivals, axis=1)
        rivals, log_probs = rivals.astype(np.int32), log_probs.astype(np.float16)
        return Decoding(self.request.place, found.tokens, found.log_probs, rivals, log_probs, self.was_padded)


class Whisper:
    """A `Recognizer` on a Whisper checkpoint. Without a `tail`, every clip is padded to 30 s."""

    def __init__(self, engine: WhisperEngine, tail: SilenceTail | None) -> None:
        self._engine, self._tail = engine, tail

    @cached_property
    def _has_no_speech_token(self) -> bool:
        return has_no_speech_token(self._engine, self._tail)

    @cached_property
    def _attention_lag(self) -> float:
        return attention_lag(self._engine, self._tail)

    def knows(self, language: str) -> bool:
        """Whether the checkpoint has the language, or it is `ANY_OTHER`."""
        return language == ANY_OTHER or language in self._engine.vocabulary.languages

    def encode(
        self, clips: Sequence[Audio], *, pool: Pool | None, whole: bool, on_clip: OnClip
    ) -> list[Encoding]:
        """One pass of the encoder: through all its layers if `whole`, or else the lower ones."""
        return self._engine.encode(clips, self._tail, pool=pool, whole=whole, on_clip=on_clip)

    def spot_keywords(
        self, requests: Sequence[AsrRequest], written: Sequence[list[Written]], keywords: Sequence[Keyword]
    ) -> list[list[Segment]]:
        """The segments that were `written` for each window, with keyword hits and the words passed over."""
        return spot_keywords(
            self._engine, self._tail, self._encode_and_transcribe, requests, written, keywords
        )

    def transcribe(self, requests: Sequence[AsrRequest], outputs: Sequence[Frames]) -> list[list[Written]]:
        """The first pass over the encoder's `outputs`, then each fallback on the windows that need it."""
        windows = self._first_pass(requests, outputs)
        given = [one for one in windows if one.request.text is not None]
        free = [one for one in windows if one.request.text is None]
        spoken = [one for one in free if self._is_speech(one) or hallucinations.is_surely_speech(one.request)]
        self._settle_languages(spoken)
        self._try_beam_search(
            [o for o in spoken if o.asked.prior_language and hallucinations.is_worth_a_beam(o.hypothesis)]
        )
        self._try_digits([one for one in spoken if one.asked.prior_language])
        lost = [one for one in spoken if hallucinations.lost_its_place(one.hypothesis)]
        long = [one for one in lost if one.request.audio.duration >= LEAST_SECONDS_TO_HALVE]
        results = self._transcribe_halves(long)
        divided, added = self._transcribe_subwindows([one for one in spoken if one not in lost])
        results |= divided
        whole = [one for one in spoken if one not in results]
        poor = [one for one in whole if one in lost or self._is_poor(one)]
        padded = self._pad_in_full(poor)
        divided, also_added = self._transcribe_subwindows(
            [one for one in poor if one in padded or one in lost]
        )
        results, added = results | divided, added | also_added
        whole = [one for one in whole if one not in results and self._is_speech(one)]
        for hints in dict.fromkeys(one.request.hints for one in whole if one.request.hints):
            hinted = [one for one in whole if one.request.hints == hints]
            self._respell(hinted, Hints(hints, self._engine.vocabulary))
        results |= {one: [Written(self._segment(one))] for one in given}
        results |= {o: [Written(self._segment(o), o.decoding), *added.get(o, ())] for o in whole}
        return [results[one] if one in results else _unwritten(one.request) for one in windows]

    def _first_pass(self, requests: Sequence[AsrRequest], outputs: Sequence[Frames]) -> list[_DecodedWindow]:
        """Decode each window greedily, choosing among its expected languages.

        Where those include `ANY_OTHER` and a window is plainly in another language, that one is added for
        its whole recording, which is decoded again.
        """
        expected = [
            replace(one, languages=tuple(code for code in one.languages if code != ANY_OTHER))
            for one in requests
        ]
        found = self._engine.decode(expected, outputs, self._tail)
        windows = [_DecodedWindow(*parts) for parts in zip(expected, outputs, found, strict=True)]

        added: dict[int, set[str]] = defaultdict(set)
        for request, one in zip(requests, windows, strict=True):
            is_open = ANY_OTHER in request.languages and request.speech_seconds >= _SECONDS_TO_ADD_A_LANGUAGE
            languages = one.asked.languages
            if is_open and languages and (other := unexpected_language(one.first.language_probs, languages)):
                added[request.recording].add(other)
        changes = [
            (one, {"languages": (*one.asked.languages, *sorted(others))})
            for one in windows
            if (others := added[one.asked.recording])
        ]
        widened = {
            one: _DecodedWindow(replace(one.asked, languages=fields["languages"]), one.output, hypothesis)
            for (one, fields), hypothesis in zip(changes, self._decode_with(changes), strict=True)
        }
        return [widened.get(one, one) for one in windows]

    def _encode_and_transcribe(self, requests: Sequence[AsrRequest]) -> list[list[Written]]:
        return self.transcribe(requests, self._engine.outputs(requests, self._tail)) if requests else []

    def _is_speech(self, one: _DecodedWindow) -> bool:
        has_words = bool(letters_of(self._text(one.hypothesis)))  # Not just "♪♪" or "...".
        return has_words and hallucinations.is_speech(
            one.hypothesis, one.request, has_no_speech_token=self._has_no_speech_token
        )

    def _is_poor(self, one: _DecodedWindow) -> bool:
        """Whether full padding may help. An unsure sub-window has had a beam search instead."""
        return not self._is_speech(one) or (
            hallucinations.is_unsure(one.hypothesis) and not one.asked.prior_language
        )

    def _settle_languages(self, windows: Sequence[_DecodedWindow]) -> None:
        """Give each window one language. In a close call it is decoded in both, and the texts are weighed."""
        recordings = defaultdict(list)
        for one in windows:
            recordings[one.asked.recording, one.asked.languages].append(one)
        candidates: dict[_DecodedWindow, dict[str, float]] = {}
        for group in recordings.values():
            prior_language = recording_language([one.detection for one in group])
            candidates |= {
                o: candidate_languages(o.detection, o.asked.prior_language or prior_language) for o in group
            }
        decoded = {(one, one.first.language): one.first for one in windows}
        missing = [(one, code) for one in windows for code in candidates[one] if (one, code) not in decoded]
        again = self._decode_with([(one, {"languages": (code,)}) for one, code in missing])
        decoded |= zip(missing, again, strict=True)
        for one, odds in candidates.items():
            confidences = {code: hallucinations.confidence(decoded[one, code]) for code in odds}
            words = min(len(self._text(decoded[one, code]).split()) for code in odds)
            language = choose_language(odds, confidences, max(one.asked.speech_seconds, words))
            one.request, one.hypothesis = replace(one.request, languages=(language,)), decoded[one, language]

    def _try_beam_search(self, windows: Sequence[_DecodedWindow]) -> None:
        """Take a beam search's text where it is likelier. Sub-windows lack context, so greedy choices err."""
        engine = self._engine

        def run(one: _DecodedWindow) -> Tokens | None:
            tree, least = engine.tree(one.output, self._tail), hallucinations.confidence(one.hypothesis)
            return beam_search(tree, engine.vocabulary, one.hypothesis, least)

        changes = [
            (one, {"text": engine.vocabulary.decode(tokens)})
            for one, tokens in zip(windows, engine.threads.map(run, windows), strict=True)
            if tokens and list(tokens) != one.hypothesis.tokens
        ]
        for (one, _), found in zip(changes, self._decode_with(changes), strict=True):
            one.hypothesis = max(one.hypothesis, found, key=hallucinations.confidence)

    def _try_digits(self, windows: Sequence[_DecodedWindow]) -> None:
        """Said one by one, a digit is easily taken for a word: "A. 9. 2." Take digits if they fit as well."""
        engine = self._engine
        counts = {one: lone_words(self._text(one.hypothesis), len(one.request.phrases)) for one in windows}
        due = [one for one in windows if counts[one]]

        def run(one: _DecodedWindow) -> str:
            tree = engine.tree(one.output, self._tail)
            return likeliest_digits(tree, engine.vocabulary, one.hypothesis.language, counts[one])

        changes = [(one, {"text": text}) for one, text in zip(due, engine.threads.map(run, due), strict=True)]
        for one, digits in zip(due, self._decode_with(changes), strict=True):
            if sum(one.hypothesis.log_probs) - sum(digits.log_probs) <= _DIGITS_ALLOWANCE:
                one.hypothesis = digits

    def _transcribe_halves(self, windows: Sequence[_DecodedWindow]) -> dict[_DecodedWindow, list[Written]]:
        """Transcribe each window as two, cut at a pause."""
        halves = iter(
            self._encode_and_transcribe([half for one in windows for half in one.for_subwindows.halves()])
        )
        return {one: next(halves) + next(halves) for one in windows}

    def _transcribe_subwindows(
        self, windows: Sequence[_DecodedWindow]
    ) -> tuple[dict[_DecodedWindow, list[Written]], dict[_DecodedWindow, list[Written]]]:
        """Transcribe alone what may have been passed over or translated.

        Words that only fill a gap are added. If it gives any others, the rest is transcribed again too.
        Returns the segments of the windows that were divided, and what to add to the others.
        """
        subwindows = {
            one: divide(
                one.for_subwindows,
                self._segment(one),
                one.first.phrase_language_probs,
                finely=bool(one.asked.prior_language),
            )
            for one in windows
        }
        decoded: dict[SubWindow, list[Written]] = {}

        def transcribe_some(owners: Sequence[_DecodedWindow], *, suspect: bool) -> None:
            due = [
                subwindow
                for one in owners
                for subwindow in subwindows[one]
                if subwindow.is_suspect == suspect
            ]
            decoded.update((subwindow, _unwritten(subwindow.request)) for subwindow in due)
            due = [subwindow for subwindow in due if subwindow.request.depth <= _MOST_DIVISIONS]
            decoded.update(
                zip(due, self._encode_and_transcribe([subwindow.request for subwindow in due]), strict=True)
            )

        transcribe_some(windows, suspect=True)
        segments = {subwindow: [part.segment for part in parts] for subwindow, parts in decoded.items()}
        news = {
            one: [s for s in subwindows[one] if adds_words(segments.get(s, ()), s, one.hypothesis.language)]
            for one in windows
        }
        wrong = [
            one
            for one in windows
            if any(
                self._is_poor(one) or not fills_a_gap(segments[s], s, self._segment(one)) for s in news[one]
            )
        ]
        transcribe_some(wrong, suspect=False)
        return (
            {one: [part for subwindow in subwindows[one] for part in decoded[subwindow]] for one in wrong},
            {
                one: [part for s in subwindows[one] if not s.words for part in decoded.get(s, ())]
                for one in windows
            },
        )

    def _pad_in_full(self, windows: Sequence[_DecodedWindow]) -> list[_DecodedWindow]:
        """Take what Whisper writes with its usual 30 s, and return the windows that took it.

        It is not taken if it loses its place, or has no words where the voice detector is sure of some.
        """
        taken = []
        for first in range(0, len(windows) if self._tail else 0, _PADDED_AT_ONCE):
            group = windows[first : first + _PADDED_AT_ONCE]
            requests = [one.request for one in group]
            found = self._engine.decode(requests, self._engine.outputs(requests, None), None)
            for one, padded in zip(group, found, strict=True):
                is_sure = hallucinations.holds_a_word(one.request.speech) and self._is_speech(one)
                loses_words = is_sure and not self._is_speech(replace(one, hypothesis=padded))
                if not (loses_words or hallucinations.lost_its_place(padded)):
                    one.hypothesis, one.was_padded = padded, True
                    taken.append(one)
        return taken

    def _respell(self, windows: Sequence[_DecodedWindow], hints: Hints) -> None:
        """Take the respellings that the `hints` propose, where they are nearly as likely."""
        plain = {one: self._text(one.hypothesis) for one in windows}
        primed = [(one, {"context": context}) for one in windows if (context := hints.context(plain[one]))]
        proposals = [
            (one, respelling)
            for (one, _), hinted in zip(primed, self._decode_with(primed), strict=True)
            for respelling in hints.respellings(plain[one], self._text(hinted))
        ]
        trials = self._decode_with(
            [(one, {"text": respell(plain[one], [change])}) for one, change in proposals]
        )
        accepted = defaultdict(list)
        for (one, change), trial in zip(proposals, trials, strict=True):
            if sum(one.hypothesis.log_probs) - sum(trial.log_probs) <= change.allowance:
                accepted[one].append(change)
        for one, changes in accepted.items():
            one.request = replace(one.request, text=respell(plain[one], changes))
        self._decode_again(list(accepted))

    def _decode_with(self, changes: Sequence[tuple[_DecodedWindow, dict[str, Any]]]) -> list[Hypothesis]:
        """Decode windows again from the encoder's output, with some fields of their requests changed."""
        requests = [replace(one.request, **fields) for one, fields in changes]
        return self._engine.decode(requests, [one.output for one, _ in changes], self._tail)

    def _decode_again(self, windows: Sequence[_DecodedWindow]) -> None:
        for one, hypothesis in zip(windows, self._decode_with([(one, {}) for one in windows]), strict=True):
            one.hypothesis = hypothesis

    def _segment(self, one: _DecodedWindow) -> Segment:
        hypothesis, engine = one.hypothesis, self._engine
        if one.timed is None or one.timed[0] is not hypothesis:
            words = time_words(hypothesis, engine.vocabulary, one.request, self._attention_lag)
            one.timed = hypothesis, one.request.segment(self._text(hypothesis), hypothesis.language, words)
        return one.timed[1]

    def _text(self, hypothesis: Hypothesis) -> str:
        return self._engine.vocabulary.decode(hypothesis.tokens).strip()


def _unwritten(request: AsrRequest) -> list[Written]:
    """What is left of a window that gets no words: the times of its speech, if it surely has any."""
    return [Written(request.segment(""))] if hallucinations.holds_a_word(request.speech) else []
