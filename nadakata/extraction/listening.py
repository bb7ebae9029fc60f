"""One pass of the speech model over parts, for both the words and the voice."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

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
            if job.wants(TRANSCRIPT):
                self._check_languages(job)
            for window in part.windows:
                request = Request(window.audio, self._plan.languages_of(job.row), number, window.speech)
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
                job.by_window[TRANSCRIPT].append((_segment(request.audio, reading), reading.language))

    def _encode(self, windows: Sequence[tuple[Job, Audio]], *, whole: bool) -> list:
        if not windows:
            return []
        pool = pool_layers if any(job.wants("voice") for job, _ in windows) else None
        encodings = self._recognizer.encode([audio for _, audio in windows], pool=pool, whole=whole)
        for (job, audio), encoding in zip(windows, encodings, strict=True):
            if job.wants("voice"):
                job.by_window["voice"].append((encoding.pooled, audio.duration))
        return [encoding.output for encoding in encodings]

    def _check_languages(self, job: Job) -> None:
        for code in self._plan.languages_of(job.row):
            if not self._recognizer.knows(code):
                job.error = f"{self._plan.checkpoint.name} does not know the language '{code}'."
                if code in self._plan.languages:
                    raise UsageError(f"--language: {job.error}")


def _with_text(request: Request, script: Script) -> list[Request]:
    text = script.said_in(request.audio)
    if len(text.encode()) <= _MOST_TEXT_BYTES or request.audio.duration < LEAST_SECONDS_TO_HALVE:
        return [replace(request, text=text)]
    return [one for half in request.halves() for one in _with_text(half, script)]


def _segment(audio: Audio, reading: Reading) -> Segment:
    start, end = (
        (reading.words[0].start, reading.words[-1].end) if reading.words else (audio.start, audio.end)
    )
    return Segment(reading.text, start, end, audio.channel, reading.words)
