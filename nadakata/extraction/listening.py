"""One pass of the speech model over parts, for both the words and the voice."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from nadakata.acoustic.voice import pool_layers
from nadakata.asr.recognizer import LEAST_SECONDS_TO_HALVE, Reading, Recognizer, Request
from nadakata.core.audio import Audio
from nadakata.core.errors import UsageError
from nadakata.core.transcript import Segment
from nadakata.extraction.job import Job
from nadakata.extraction.parts import Part
from nadakata.extraction.plan import Plan
from nadakata.extraction.results import TRANSCRIPT
from nadakata.extraction.script import Script
from nadakata.pretrained.vad import FRAMES_A_SECOND

# Whisper holds about 440 tokens, and some scripts take one for every byte.
_MOST_TEXT_BYTES = 440


class Listener:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan

    @cached_property
    def _recognizer(self) -> Recognizer:
        from nadakata.asr.loading import load_recognizer

        return load_recognizer(self._plan.checkpoint, self._plan.options, self._plan.hints)

    def listen(self, parts: Sequence[Part]) -> None:
        """Add what each window gives to its job."""
        to_read: list[tuple[Job, Request]] = []
        to_pool: list[tuple[Job, Audio]] = []
        for number, part in enumerate(parts):
            job = part.job
            languages = self._known_languages(job) if job.wants(TRANSCRIPT) else ()
            for window in part.windows:
                request = Request(window.audio, languages, number, window.speech)
                for one in _with_text(request, job.script) if job.script else [request]:
                    if job.wants(TRANSCRIPT) and (one.text if job.script else one.speech.any()):
                        to_read.append((job, one))
                    elif job.wants("voice"):
                        to_pool.append((job, one.audio))
        self._encode(to_pool, whole=False)
        outputs = self._encode([(job, request.audio) for job, request in to_read], whole=True)
        if to_read:
            requests = [request for _, request in to_read]
            readings = self._recognizer.read(requests, outputs, word_times=self._plan.needs.word_times)
            for (job, request), reading in zip(to_read, readings, strict=True):
                job.by_window[TRANSCRIPT].append((_segment(request, reading), reading.language))

    def _encode(self, windows: Sequence[tuple[Job, Audio]], *, whole: bool) -> list:
        if not windows:
            return []
        pool = pool_layers if any(job.wants("voice") for job, _ in windows) else None
        encodings = self._recognizer.encode([audio for _, audio in windows], pool=pool, whole=whole)
        for (job, audio), encoding in zip(windows, encodings, strict=True):
            if job.wants("voice"):
                job.by_window["voice"].append((encoding.pooled, audio.duration))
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


def _segment(request: Request, reading: Reading) -> Segment:
    """From the first word to the last, or without word times as the voice detector has it."""
    audio, words = request.audio, reading.words
    if words:
        start, end = words[0].start, words[-1].end
    else:
        speaking = np.flatnonzero(request.speech >= request.speech.max() / 2)
        start, end = (audio.start + int(frame) / FRAMES_A_SECOND for frame in (speaking[0], speaking[-1] + 1))
    return Segment(reading.text, start, min(end, audio.end), audio.channel, words)
