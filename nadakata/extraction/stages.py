"""One pass of the speech model over parts, for both the words and the voice."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

from nadakata.acoustic.extractors import Voice
from nadakata.acoustic.grid import Timed
from nadakata.acoustic.voice import pool_chosen
from nadakata.asr.recognizer import LEAST_SECONDS_TO_HALVE, Recognizer, Request
from nadakata.core.audio import Audio
from nadakata.core.errors import UsageError
from nadakata.extraction.alignment import Script
from nadakata.extraction.chunks import Part
from nadakata.extraction.job import Job
from nadakata.extraction.plan import Plan
from nadakata.extraction.results import TRANSCRIPT

# Whisper holds about 440 tokens, and some scripts take one for every byte.
_MOST_TEXT_BYTES = 440
_FRAMES_A_SECOND = 50  # in Whisper, and in wav2vec2 and its kin


class _Sound(NamedTuple):
    part: Part
    audio: Audio
    shift: float


class Listener:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan

    @cached_property
    def _recognizer(self) -> Recognizer:
        from nadakata.asr.loading import load_recognizer

        return load_recognizer(self._plan.checkpoint, self._plan.options, self._plan.hints)

    def listen(self, parts: Sequence[Part]) -> None:
        """Add what each window gives to its job."""
        to_read: list[tuple[_Sound, Request]] = []
        to_pool: list[_Sound] = []
        needs = self._plan.needs
        for number, part in enumerate(parts):
            languages = self._known_languages(part.job) if part.wants_words else ()
            script = part.job.script if part.for_words else None
            for window in part.windows:
                request = Request(window.audio, languages, number, window.speech, keywords=needs.keywords)
                for one in _with_text(request, script) if script else [request]:
                    sound = _Sound(part, one.audio, window.shift)
                    if part.wants_words and (one.text if script else one.speech.any()):
                        to_read.append((sound, one))
                    elif part.wanted("voice"):
                        to_pool.append(sound)
        self._encode(to_pool, whole=False)
        outputs = self._encode([sound for sound, _ in to_read], whole=True)
        if to_read:
            requests = [request for _, request in to_read]
            readings = self._recognizer.read(requests, outputs, word_times=needs.word_times)
            for (sound, _), segments in zip(to_read, readings, strict=True):
                sound.part.job.by_window[TRANSCRIPT].extend(segments)

    def _encode(self, sounds: Sequence[_Sound], *, whole: bool) -> list:
        if not sounds:
            return []
        wanted = (one.settings for sound in sounds for one in sound.part.wanted("voice"))
        voices = {extractor for extractor in wanted if isinstance(extractor, Voice)}

        def pool(states: list) -> Any:
            return {one: pool_chosen(states, one.layers, one.step, _FRAMES_A_SECOND) for one in voices}

        encodings = self._recognizer.encode([sound.audio for sound in sounds], pool=pool, whole=whole)
        for (part, audio, shift), encoding in zip(sounds, encodings, strict=True):
            pooled: Any = encoding.pooled
            for one in part.wanted("voice"):
                part.job.by_window[one.key].append(Timed.of(pooled[one.settings], audio, shift))
        return [encoding.output for encoding in encodings]

    def _known_languages(self, job: Job) -> tuple[str, ...]:
        """A language that the user named must be known. One that a model merely remembers need not be."""
        codes = self._plan.languages_of(job.row)
        for code in codes:
            if not self._recognizer.knows(code) and code in (job.row.language, *self._plan.languages):
                job.error = f"{self._plan.checkpoint.name} does not know the language '{code}'."
                if code in self._plan.languages:
                    raise UsageError(f"--language: {job.error}")
        return tuple(filter(self._recognizer.knows, codes))


def _with_text(request: Request, script: Script) -> list[Request]:
    text = script.said_in(request.audio)
    if len(text.encode()) <= _MOST_TEXT_BYTES or request.audio.duration < LEAST_SECONDS_TO_HALVE:
        return [replace(request, text=text)]
    return [one for half in request.halves() for one in _with_text(half, script)]
