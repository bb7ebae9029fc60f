"""Decoding rows into parts: the audio that is worked on together."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from nadakata.acoustic.spectra.pieces import Piece, cut_pieces
from nadakata.acoustic.telephone import telephone_band
from nadakata.core.audio import Audio
from nadakata.core.errors import ClipError
from nadakata.extraction.job import Job
from nadakata.extraction.request import FeatureSpec
from nadakata.extraction.results import TRANSCRIPT

if TYPE_CHECKING:
    from nadakata.extraction.recording import Recording
    from nadakata.extraction.segmenter import Window


PART_SECONDS = 240


@dataclass(eq=False)
class Part:
    """A few minutes at most of one form of a row. A row's `last` part is always given, even empty.

    It holds one side's `windows` of speech, or for spectral measures `pieces` of the whole.
    """

    job: Job
    measures: Sequence[FeatureSpec] = ()
    for_words: bool = False
    windows: "list[Window]" = field(default_factory=list)
    pieces: list[Piece] = field(default_factory=list)
    seconds: float = 0.0
    last: bool = False

    def wanted(self, *families: str) -> list[FeatureSpec]:
        return [one for one in self.measures if one.family in families and self.job.wants(one.key)]

    @property
    def wants_words(self) -> bool:
        return self.for_words and self.job.wants(TRANSCRIPT)


def decode_parts(job: Job) -> Iterator[Part]:
    """Where a row is cut into parts depends on that row alone, so its results do too."""
    latest = None
    try:
        for part in _parts(job) if job.needs_audio else ():
            if latest:
                yield latest
            latest = part
    except ClipError as error:
        job.error = str(error)
    latest = latest or Part(job)
    latest.last = True
    yield latest


def _parts(job: Job) -> Iterator[Part]:
    # Imported here, since a run that finds everything in the cache needs no decoder.
    from nadakata.extraction.recording import Recording

    hearings: dict[tuple[str, bool], list[FeatureSpec]] = {("", False): []} if job.wants(TRANSCRIPT) else {}
    for measure in job.missing_measures:
        hearings.setdefault((measure.take, measure.is_spectral), []).append(measure)
    recording = Recording(job, again=len(hearings) > 1)
    for (take, spectral), measures in hearings.items():
        yield from _pieces(job, recording, measures) if spectral else _windows(job, recording, measures, take)
    if job.lacks_sound:
        for _ in recording.sides(None):
            pass


def _windows(job: Job, recording: "Recording", measures: Sequence[FeatureSpec], take: str) -> Iterator[Part]:
    from nadakata.extraction.segmenter import cut_windows

    def noted(blocks: Iterator[Audio], shift: float) -> Iterator[Audio]:
        for block in blocks:
            job.lengths[take] = max(job.lengths[take], block.end + shift)
            yield block

    part = Part(job, measures, for_words=not take)
    for shift, side in recording.sides(measures[0] if take else None):
        for window in cut_windows(noted(side, shift)):
            other_side = part.windows and part.windows[0].audio.channel != window.audio.channel
            if other_side or part.seconds >= PART_SECONDS:
                yield part
                part = Part(job, measures, for_words=not take)
            audio = telephone_band(window.audio) if job.plan.needs.telephone else window.audio
            part.windows.append(replace(window, audio=audio, shift=shift))
            part.seconds += audio.duration
    yield part


def _pieces(job: Job, recording: "Recording", measures: Sequence[FeatureSpec]) -> Iterator[Part]:
    for piece in cut_pieces(recording.whole(measures[0])):
        if job.plan.needs.telephone:
            piece = replace(piece, samples=telephone_band(Audio(piece.samples)).samples)
        yield Part(job, measures, pieces=[piece], seconds=piece.seconds)
