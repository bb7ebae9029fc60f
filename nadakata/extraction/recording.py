"""A row's audio, in each form that its measures want to hear."""

import hashlib
from collections import deque
from collections.abc import Iterator
from concurrent.futures import CancelledError
from itertools import chain, groupby
from typing import NamedTuple

from nadakata.core.audio import RATE, Audio, Samples
from nadakata.extraction.job import Job
from nadakata.extraction.request import FeatureSpec
from nadakata.extraction.results import SOUND, Sound
from nadakata.io.audio import audio
from nadakata.io.audio.content import content_key
from nadakata.io.audio.decoding import decode
from nadakata.io.cache import cache_key

_HELD_SECONDS = 1800


class _Block(NamedTuple):
    """`shift` turns the file's time into the row's, in which its spans follow each other from 0."""

    span: int
    shift: float
    audio: Audio


class Recording:
    """One that is heard `again` is decoded once, unless it is too long to hold."""

    def __init__(self, job: Job, *, again: bool) -> None:
        self._job, self._again = job, again
        self._held: list[_Block] | None = None

    def sides(self, form: FeatureSpec | None) -> Iterator[tuple[float, Iterator[Audio]]]:
        """The shift and the blocks of each side, prepared and augmented as `form` is."""
        if form is None or not form.take:
            for (_, shift, _), side in groupby(self._blocks(), lambda b: (b.span, b.shift, b.audio.channel)):
                yield shift, (block.audio for block in side)
            return
        for channel, side in groupby(self._blocks(), lambda block: block.audio.channel):
            head = next(side)
            blocks = self._altered((block.audio.samples for block in chain([head], side)), form)
            yield 0.0, _timed(blocks, head.audio.start + head.shift, channel)

    def whole(self, form: FeatureSpec) -> Iterator[Samples]:
        """The row from end to end, with the sides of a call mixed."""
        blocks = self._mixed()
        yield from self._altered(blocks, form) if form.take else blocks
        if self._again or self._job.lacks_sound:  # A preparation may have stopped before the end.
            deque(blocks, maxlen=0)

    def _mixed(self) -> Iterator[Samples]:
        for number, blocks in groupby(self._blocks(), lambda block: block.span):
            span, head = self._job.row.span[number], next(blocks).audio
            if span.channel is None and head.channel is not None:
                # Sides come one after the other, so to add them up would take the memory of a whole side.
                yield from (block.samples.sum(axis=0) for block in decode(span, lambda _: None))
            else:
                yield from chain([head.samples], (block.audio.samples for block in blocks))

    def _altered(self, blocks: Iterator[Samples], form: FeatureSpec) -> Iterator[Samples]:
        from nadakata.acoustic.altering.augmenting import Copy
        from nadakata.acoustic.altering.steps import altered

        copy = None
        if form.augmentation and form.copy:
            seed = int(cache_key([content_key(span) for span in self._job.row.span], form.copy), 16)
            copy = Copy(form.augmentation.or_usual(), seed, self._job.plan.backgrounds(form))
        return altered(blocks, form.preparation, copy)

    def _blocks(self) -> Iterator[_Block]:
        for block in self._held or self._decoded():
            if self._job.plan.abandoned.is_set():
                raise CancelledError
            yield block

    def _decoded(self) -> Iterator[_Block]:
        job, held, seconds = self._job, list[_Block](), 0.0
        digest, duration, warnings = hashlib.sha256(), 0.0, list[str]()
        for number, span in enumerate(job.row.span):
            earlier = duration
            for block in audio.stream_audio(span, warnings.append):
                if job.wants(SOUND):
                    digest.update(block.samples.tobytes())
                duration, seconds = earlier + block.end - span.start, seconds + block.duration
                held.append(_Block(number, earlier - span.start, block))
                yield held[-1]
                if not self._again or seconds > _HELD_SECONDS:
                    held.clear()
        self._held = held
        if job.lacks_sound:
            file = str(job.row.span.source)
            job.note_sound(
                Sound(digest.hexdigest(), duration, tuple(w.replace(file, "{file}") for w in warnings))
            )


def _timed(blocks: Iterator[Samples], start: float, channel: int | None) -> Iterator[Audio]:
    first = round(start * RATE)
    for samples in blocks:
        yield Audio(samples, first / RATE, channel)
        first += len(samples)
