"""Hearing rows for censoring, where whatever could not be heard is an error."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from nadakata.censoring.word_lists import LANGUAGES
from nadakata.core.clip import ClipFeatures
from nadakata.core.errors import ClipError, log
from nadakata.core.options import Options
from nadakata.core.row import Row
from nadakata.core.transcript import Segment
from nadakata.extraction.extractor import Extractor
from nadakata.extraction.progress import extract_rows
from nadakata.extraction.request import ExtractionRequest
from nadakata.io.audio.track import CUT_SHORT, DAMAGED, FIRST_TRACK

# Whisper cannot tell the language of so few words, and takes Indonesian for its neighbours.
_FEW_WORDS = 3
_LIKE_INDONESIAN = {"ms", "jv", "su"}


@dataclass(frozen=True)
class Heard:
    """`second` is a hearing in the built-in languages, where the first one's language was in doubt."""

    first: ClipFeatures
    second: ClipFeatures | None = None

    @property
    def segments(self) -> list[Segment]:
        return [*_segments(self.second), *_segments(self.first)]

    @property
    def last_segments(self) -> tuple[Segment, ...]:
        return _segments(self.second or self.first)

    @property
    def is_cut_short(self) -> bool:
        return any(CUT_SHORT in warning for warning in self.first.warnings)

    def check(self, file: str, *, any_language: bool) -> None:
        """Raises ClipError unless all of the row was heard, in a language that can be censored."""
        last = self.second or self.first
        if last.error:
            raise ClipError(last.error)
        for warning in last.warnings:
            heed(warning)
        if any(not segment.words for segment in self.segments):
            raise ClipError(f"{file}: some of its words could not be timed")
        if not any_language and (strange := list(filter(_is_strange, self.last_segments))):
            raise ClipError(
                f"{file}: the speech at {strange[0].start:.0f} s is in '{strange[0].language}', for which "
                "there is no built-in list. Give yours with --list, or the right language with --language"
            )
        if not self.segments:
            log.warning(f"{file}: no speech was found")


def hear(rows: Sequence[Row], keywords: tuple[str, ...], settings: Options) -> list[Heard]:
    """A row that has a text keeps it, and it is aligned."""
    request = ExtractionRequest(transcript=True, word_times=True, alignment="required", keywords=keywords)
    extract = partial(extract_rows, Extractor.for_command(settings), show=settings.progress, warn=False)
    first = list(extract(rows, request))
    detected = [at for at, row in enumerate(rows) if not (row.language or settings.asr.languages)]
    unsure = [at for at in detected if _is_doubtful(first[at])]
    again = extract([replace(rows[at], languages=tuple(LANGUAGES)) for at in unsure], request)
    second = dict(zip(unsure, again, strict=True))
    return [Heard(clip, second.get(at)) for at, clip in enumerate(first)]


def heed(warning: str) -> None:
    if DAMAGED in warning:
        check_whole(warning)
    if FIRST_TRACK not in warning:
        log.warning(warning)


def check_whole(warning: str) -> None:
    """Another program may play what could not be decoded here, so damage raises ClipError."""
    if DAMAGED in warning or CUT_SHORT in warning:
        raise ClipError(f"{warning}. To censor what is left, save it as a new file first")


def _segments(clip: ClipFeatures | None) -> tuple[Segment, ...]:
    return clip.transcript.segments if clip and clip.transcript else ()


def _is_strange(segment: Segment) -> bool:
    return segment.language not in (*LANGUAGES, None)


def _is_doubtful(clip: ClipFeatures) -> bool:
    strange = [segment for segment in _segments(clip) if _is_strange(segment)]
    foreign = [segment for segment in strange if segment.language not in _LIKE_INDONESIAN]
    return bool(strange) and sum(len(segment.words) for segment in foreign) <= _FEW_WORDS
