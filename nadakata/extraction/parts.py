"""Decoding rows into parts: the windows that are worked on together."""

import hashlib
from collections.abc import Iterator
from concurrent.futures import CancelledError
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import TYPE_CHECKING

from nadakata.acoustic.telephone import telephone_band
from nadakata.core.audio import Audio
from nadakata.core.errors import ClipError
from nadakata.extraction.job import Job
from nadakata.extraction.results import Sound

if TYPE_CHECKING:
    from nadakata.extraction.windows import Window

_PART_SECONDS = 240


@dataclass(eq=False)
class Part:
    """A few minutes at most of one side of a row. A row's `last` part is always given, even empty."""

    job: Job
    windows: "list[Window]" = field(default_factory=list)
    last: bool = False

    @property
    def seconds(self) -> float:
        return sum(window.audio.duration for window in self.windows)


def decode_parts(job: Job) -> Iterator[Part]:
    """Where a row is cut into parts depends on that row alone, so its results do too."""
    part = Part(job)
    try:
        for window in _windows(job) if job.needs_audio else ():
            other_side = part.windows and part.windows[0].audio.channel != window.audio.channel
            if other_side or part.seconds >= _PART_SECONDS:
                yield part
                part = Part(job)
            if job.plan.needs.telephone:
                window = replace(window, audio=telephone_band(window.audio))
            part.windows.append(window)
    except ClipError as error:
        job.error = str(error)
    part.last = True
    yield part


def _windows(job: Job) -> "Iterator[Window]":
    # Imported here, since a run that finds everything in the cache needs no decoder.
    from nadakata.extraction.windows import cut_windows
    from nadakata.io.audio import stream_audio

    digest, duration, warnings = hashlib.sha256(), 0.0, list[str]()

    def noted(blocks: Iterator[Audio], earlier: float, start: float) -> Iterator[Audio]:
        nonlocal duration
        for block in blocks:
            if job.plan.abandoned.is_set():
                raise CancelledError
            digest.update(block.samples.tobytes())
            duration = earlier + block.end - start
            yield block

    for span in job.row.spans:
        blocks = noted(stream_audio(span, warnings.append), duration, span.start)
        for _, side in groupby(blocks, key=lambda block: block.channel):
            yield from cut_windows(side)
    file = str(job.row.spans[0].file)
    job.note_sound(Sound(digest.hexdigest(), duration, tuple(w.replace(file, "{file}") for w in warnings)))
