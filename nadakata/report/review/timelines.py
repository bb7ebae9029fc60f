"""What the review page draws along a segment's time: when each word was said, pitch and loudness."""

import base64
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate

import numpy as np

from nadakata.acoustic.settings import Contours
from nadakata.core.errors import NadakataError, log
from nadakata.core.letters import letters_of
from nadakata.core.row import Row
from nadakata.core.transcript import Transcript
from nadakata.extraction.alignment import pieces_of
from nadakata.extraction.extractor import Extractor
from nadakata.extraction.progress import extract_rows
from nadakata.extraction.request import ExtractionRequest, FeatureSpec
from nadakata.report.scored import ScoredRows, ScoredSegment

STEP = 0.02
SCALE = {"step": STEP, "lowestHertz": 40, "perOctave": 48, "perDecibel": 2}


# Both go to the highest scores first. Aligning costs twice as much as transcribing; contours cost space.
ALIGNED_HOURS, CONTOUR_HOURS = 1, 12
_CONTOURS = FeatureSpec(Contours(step=STEP, pitch="hz"))
_ALIGNED = ExtractionRequest(transcript=True, alignment="required")
_SPEECH_DB = 30  # below the loudest frame
_ESTIMATED = "The transcript was not aligned to the sound, so its words’ times are estimates."
_NO_CONTOURS = f"Pitch and loudness are drawn only for the {CONTOUR_HOURS} hours with the highest scores."

# The word with the spaces after it, its start and end, and its channel.
TimedWord = tuple[str, float | None, float | None, int | None]


@dataclass(frozen=True)
class SegmentTimeline:
    """One segment's timed words and packed contours, with what the reader should know of them."""

    words: list[TimedWord]
    contours: dict[str, str] | None
    caveats: list[str]


@dataclass(frozen=True, eq=False)
class Timelines:
    """The alignments and contours that were extracted for the page, from which each timeline is made."""

    aligned: Mapping[ScoredSegment, Transcript]
    frames: Mapping[ScoredSegment, np.ndarray | None]

    def of(self, segment: ScoredSegment) -> SegmentTimeline:
        """A segment's timeline. Words that were not aligned get estimated times."""
        transcript, own = self.aligned.get(segment, segment.prediction.transcript), self.frames.get(segment)
        caveats = [_NO_CONTOURS] if segment.span and segment not in self.frames else []
        if transcript is None or (words := _timed(transcript)) is None:
            words = _estimated(transcript.text if transcript else "", segment, own)
            caveats += [_ESTIMATED] if words and segment.span else []
        return SegmentTimeline(words, None if own is None else pack_contours(own[:, 0], own[:, 1]), caveats)


def gather_timelines(scored: ScoredRows, extractor: Extractor, *, voice: bool, show: bool) -> Timelines:
    """Align the segments that lack word times and, with `voice`, extract contours, highest scores first."""
    with_audio = [segment for row in scored.segments for segment in row if segment.span]
    with_audio.sort(key=lambda segment: -(segment.score or 0))
    aligned = _aligned(
        _within(ALIGNED_HOURS, [one for one in with_audio if _lacks_times(one)]), extractor, show
    )
    if not voice:
        return Timelines(aligned, dict.fromkeys(with_audio))
    drawn = _within(CONTOUR_HOURS, with_audio)
    clips = extract_rows(
        extractor,
        [_row(one) for one in drawn],
        ExtractionRequest(features=frozenset([_CONTOURS])),
        show=show,
        warn=False,
    )
    return Timelines(
        aligned, {one: clip.features.get(_CONTOURS.key) for clip, one in zip(clips, drawn, strict=True)}
    )


def _within(hours: float, segments: Sequence[ScoredSegment]) -> list[ScoredSegment]:
    totals = accumulate(one.end - one.span.start for one in segments if one.span)
    return [segment for segment, total in zip(segments, totals, strict=True) if total <= 3600 * hours]


def _row(segment: ScoredSegment) -> Row:
    assert segment.span is not None
    transcript = segment.prediction.transcript or Transcript("")
    return Row(segment.span, transcript.text or None, transcript.language)


def _lacks_times(segment: ScoredSegment) -> bool:
    transcript = segment.prediction.transcript
    return bool(transcript and transcript.text.strip() and _timed(transcript) is None)


def _aligned(
    segments: Sequence[ScoredSegment], extractor: Extractor, show: bool
) -> dict[ScoredSegment, Transcript]:
    """The aligned transcripts. The scores stand without them, so a missing recogniser is no error."""
    try:
        rows = [_row(segment) for segment in segments]
        clips = list(extract_rows(extractor, rows, _ALIGNED, show=show, warn=False)) if rows else []
    except NadakataError as error:
        log.warning(f"The review page estimates the words' times, since they could not be aligned: {error}")
        return {}
    return {
        segment: clip.transcript for segment, clip in zip(segments, clips, strict=True) if clip.transcript
    }


def _timed(transcript: Transcript) -> list[TimedWord] | None:
    """The transcript's timed words, or None unless all the text has times."""
    if not transcript.segments or not all(segment.words for segment in transcript.segments):
        return None
    words: list[TimedWord] = []
    for segment in transcript.segments:
        text, at = segment.text + " ", 0
        for word in segment.words:
            # The segment's text tells whether a space follows, as it does not in Chinese or Thai.
            written = word.text.strip()
            found = text.find(written, at)
            at = max(found + len(written), at) if found >= 0 else at
            spaced = found < 0 or text[at : at + 1].isspace()
            words.append((written + " " * spaced, word.start, word.end, segment.channel))
    whole = len(letters_of("".join(word[0] for word in words))) >= len(letters_of(transcript.text))
    return words if whole else None


def _estimated(text: str, segment: ScoredSegment, frames: np.ndarray | None) -> list[TimedWord]:
    """Words that share out the time in which something sounds, by their length."""
    pieces = pieces_of(text)
    if segment.span is None or not pieces:
        return [(piece, None, None, None) for piece in pieces]
    times = np.array([segment.span.start, segment.end])
    if frames is not None and np.isfinite(loudness := frames[:, 1]).any():
        times = segment.span.start + STEP * np.flatnonzero(loudness > np.nanmax(loudness) - _SPEECH_DB)
    letters = np.cumsum([0, *(len(letters_of(piece)) + 1 for piece in pieces)])
    edges = np.interp(letters / letters[-1], np.linspace(0, 1, len(times)), times).tolist()
    return [(piece, edges[index], edges[index + 1], None) for index, piece in enumerate(pieces)]


def pack_contours(pitch_hz: np.ndarray, intensity_db: np.ndarray) -> dict[str, str] | None:
    """Pitch and loudness in base64, at a byte a frame and 0 where there is none. None if nothing sounds."""
    if np.isnan(intensity_db).all():
        return None
    return {
        "pitch": _packed(SCALE["perOctave"] * np.log2(pitch_hz / SCALE["lowestHertz"])),
        "loudness": _packed(SCALE["perDecibel"] * intensity_db),
    }


def _packed(levels: np.ndarray) -> str:
    return base64.b64encode(np.nan_to_num(levels.round().clip(1, 255)).astype(np.uint8).tobytes()).decode()
