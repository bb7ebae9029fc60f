"""From recordings to their cuts, on every channel of every track. What cannot be transcribed is an error."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import TYPE_CHECKING

from nadakata.censoring.cuts import Cut
from nadakata.censoring.outputs import CensorTarget
from nadakata.censoring.words import LANGUAGES, ListedWords
from nadakata.core.audio import RATE
from nadakata.core.clip import ClipFeatures
from nadakata.core.errors import ClipError, log
from nadakata.core.options import Options
from nadakata.core.row import Row, Span
from nadakata.core.transcript import Keyword, Segment
from nadakata.extraction.extractor import Extractor
from nadakata.extraction.progress import first_pass
from nadakata.extraction.request import ExtractionRequest
from nadakata.io.audio.decoding import sides_of
from nadakata.io.audio.rewriting.rewrite import contents_of
from nadakata.io.audio.sides import Sides
from nadakata.io.audio.track import CUT_SHORT, DAMAGED, FIRST_TRACK
from nadakata.redaction.redactor import FEW_WORDS
from nadakata.redaction.sound import redactions_of, with_echoes
from nadakata.redaction.vocabulary import LIKE_INDONESIAN

if TYPE_CHECKING:
    from nadakata.censoring.detector import Detector


_SAME_EDGE_SECONDS = 0.05


@dataclass(frozen=True)
class Transcribed:
    """One row's transcription, and a `second` in the built-in languages if its language was in doubt."""

    first: ClipFeatures
    second: ClipFeatures | None = None

    @property
    def segments(self) -> list[Segment]:
        """The segments of both transcriptions, the second's first."""
        return [*_segments(self.second), *_segments(self.first)]

    @property
    def last_segments(self) -> tuple[Segment, ...]:
        """The segments of the transcription that counts."""
        return _segments(self.second or self.first)

    @property
    def is_cut_short(self) -> bool:
        """Whether the file ends before its header says."""
        return any(CUT_SHORT in warning for warning in self.first.warnings)

    def check(self, file: str, *, any_language: bool) -> None:
        """Raise ClipError unless all of the row was transcribed, in a language that can be censored."""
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


def transcribe_rows(
    rows: Sequence[Row], keywords: tuple[Keyword, ...], settings: Options
) -> list[Transcribed]:
    """Each row's timed words and keyword hits. A row that has a text keeps it, and it is aligned."""
    request = ExtractionRequest(transcript=True, word_times=True, alignment="required", keywords=keywords)
    extract = first_pass(Extractor.for_command(settings), show=settings.progress)
    first = list(extract(rows, request))
    detected = [at for at, row in enumerate(rows) if not (row.language or settings.asr.languages)]
    unsure = [at for at in detected if _is_doubtful(first[at])]
    again = extract([replace(rows[at], languages=tuple(LANGUAGES)) for at in unsure], request)
    second = dict(zip(unsure, again, strict=True))
    return [Transcribed(clip, second.get(at)) for at, clip in enumerate(first)]


def heed(warning: str) -> None:
    """Pass a decoder's warning on, or raise ClipError if it tells of damage."""
    if DAMAGED in warning:
        check_whole(warning)
    if FIRST_TRACK not in warning:
        log.warning(warning)


def check_whole(warning: str) -> None:
    """Raise ClipError for a warning of damage, since another program may play what was not decoded here."""
    if DAMAGED in warning or CUT_SHORT in warning:
        raise ClipError(f"{warning}. To censor what is left, save it as a new file first")


def _segments(clip: ClipFeatures | None) -> tuple[Segment, ...]:
    return clip.transcript.segments if clip and clip.transcript else ()


def _is_strange(segment: Segment) -> bool:
    return segment.language not in (*LANGUAGES, None)


def _is_doubtful(clip: ClipFeatures) -> bool:
    strange = [segment for segment in _segments(clip) if _is_strange(segment)]
    foreign = [segment for segment in strange if segment.language not in LIKE_INDONESIAN]
    return bool(strange) and sum(len(segment.words) for segment in foreign) <= FEW_WORDS


class CutFinder:
    """Finds the cuts of `targets`. All first tracks are transcribed at once, to share batches."""

    def __init__(
        self,
        targets: Sequence[CensorTarget],
        listed: ListedWords,
        detector: "Detector | None",
        settings: Options,
        *,
        one_track: bool,
    ) -> None:
        self._listed, self._detector, self._settings, self._one_track = listed, detector, settings, one_track
        transcribed = iter(
            transcribe_rows([row for target in targets for row in target.rows], listed.keywords, settings)
        )
        self._transcribed = {target: list(islice(transcribed, len(target.rows))) for target in targets}

    def cuts(self, target: CensorTarget) -> list[Cut]:
        """One recording's cuts, on all of its tracks. Raises ClipError."""
        channels = contents_of(target.file).channels
        tracks = target.tracks(len(channels), one_track=self._one_track)
        cuts = self._track_cuts(target.rows, self._transcribed[target], channels[0], str(target.file))
        if len(channels) == 1:
            return cuts
        cuts = [replace(cut, track=1) for cut in cuts]
        for track, count in enumerate(channels[1:tracks], start=2):
            cuts += [replace(cut, track=track) for cut in self._further_cuts(target, track, count)]
        return cuts

    def read_whole(self, target: CensorTarget) -> bool:
        """Whether all of a recording was decoded, so that a copy of it holds nothing unchecked."""
        return not any(one.is_cut_short for one in self._transcribed[target])

    def _further_cuts(self, target: CensorTarget, track: int, channels: int) -> list[Cut]:
        """The cuts of a further track. It may be a dub, so no given text or language is taken for it."""
        rows = [Row(replace(row.span, track=track)) for row in target.rows if row.span]
        settings = replace(self._settings, asr=replace(self._settings.asr, languages=()))
        transcribed = transcribe_rows(rows, self._listed.keywords, settings)
        for warning in (warning for one in transcribed for warning in one.first.warnings):
            check_whole(warning)
        name = f"{target.file}, track {track}"
        try:
            return self._track_cuts(rows, transcribed, channels, name)
        except ClipError as error:
            cause = str(error).replace(f"{target.file}: ", f"{name}: ", 1)
            raise ClipError(f"{cause}. --one-track leaves the further tracks out") from error

    def _track_cuts(
        self, rows: Sequence[Row], transcribed: Sequence[Transcribed], channels: int, name: str
    ) -> list[Cut]:
        found: list[Cut] = []
        for row, one in zip(rows, transcribed, strict=True):
            one.check(name, any_language=bool(self._listed.own) or not self._listed.builtin)
            found += [cut for segment in one.segments for cut in self._listed.cuts(segment)]
            if self._detector and row.span:
                found += self._detector.cuts(row.span, one.last_segments, self._listed)
        if any(cut.channel for cut in found):
            found += _echoes_of(found, sides_of(next(row.span for row in rows if row.span)))
        if self._settings.asr.redaction:
            found = self._redactions(rows, transcribed, name) + found
        cuts = list(_distinct(found))
        if channels > 2 and not any(row.span and row.span.channel for row in rows):
            # A channel without speech of its own repeats another, and there is no telling which.
            found_on = {segment.channel for one in transcribed for segment in one.segments}
            echoes = [channel for channel in range(1, channels + 1) if channel not in found_on]
            cuts += [replace(cut, channel=echo) for cut in cuts if cut.channel for echo in echoes]
        return sorted(cuts, key=lambda cut: (cut.start, cut.channel or 0))

    def _redactions(self, rows: Sequence[Row], transcribed: Sequence[Transcribed], name: str) -> list[Cut]:
        """The cuts of one track's personal values, on all its channels.

        All of it is written, so all of it is searched, whatever part the rows name or their texts leave out.
        """
        whole = next(Span(row.span.source, track=row.span.track) for row in rows if row.span)
        if not any(row.span == whole and row.text is None for row in rows):
            (searched,) = transcribe_rows([Row(whole)], self._listed.keywords, self._settings)
            searched.check(name, any_language=True)
            transcribed = [*transcribed, searched]
        said = [clip.transcript for one in transcribed for clip in (one.first, one.second) if clip]
        found = with_echoes((one for own in said if own for one in redactions_of(own)), whole)
        return [Cut(one.tag, one.start, one.end, confidence=1.0) for one in found]


def _echoes_of(cuts: Sequence[Cut], sides: Sides) -> list[Cut]:
    """The cuts on the other channels that hear these. An echo is not transcribed, but can be understood."""
    return [
        replace(
            cut,
            channel=echo.target + 1,
            # The recording may end before a late echo begins.
            start=round(max(cut.start + min(echo.delay / RATE, (cut.end - cut.start) / 2), 0.0), 2),
            end=round(cut.end + max(echo.delay / RATE, 0), 2),
        )
        for cut in cuts
        for echo in sides.echoes_at(cut.start)
        if echo.source + 1 == cut.channel
    ]


def _distinct(cuts: Iterable[Cut]) -> Iterator[Cut]:
    """The cuts less those that repeat one: two lists, or two transcriptions, often find the same word."""
    near: dict[int, list[Cut]] = defaultdict(list)  # The kept cuts that reach into each second.
    for cut in cuts:
        if not any(_repeats(cut, other) for other in near[int(cut.start)]):
            for second in range(int(cut.start - _SAME_EDGE_SECONDS), int(cut.end + _SAME_EDGE_SECONDS) + 1):
                near[second].append(cut)
            yield cut


def _repeats(cut: Cut, other: Cut) -> bool:
    slack = _SAME_EDGE_SECONDS if cut.word == other.word else 0
    return cut.channel == other.channel and other.start - slack <= cut.start and cut.end <= other.end + slack
