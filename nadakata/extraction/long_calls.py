"""Cutting a long recording into segments: between sentences if its words are timed, or else in its pauses."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import groupby, islice

import numpy as np

from nadakata.core.clip import ClipFeatures
from nadakata.core.errors import ClipError
from nadakata.core.letters import closing_mark
from nadakata.core.row import Row, Span
from nadakata.core.transcript import Segment, Transcript, Word
from nadakata.extraction.batch_progress import OnAudio
from nadakata.extraction.decoding import stream_with_sides
from nadakata.extraction.request import WINDOWS_VERSION, ExtractionRequest, Segmentation
from nadakata.extraction.segmenter import cut_windows
from nadakata.io.audio.content import content_key
from nadakata.io.cache import Cache, cache_key
from nadakata.pretrained.vad import FRAMES_A_SECOND, clearest_pause

_VERSION = 2
_SPEAKING = 0.35
_MARGIN_SECONDS = 0.2
# A break counts as much as a pause of this many seconds.
_SENTENCE_BREAK, _CLAUSE_BREAK = 1.0, 0.2
# A segment may run this many times over its length, and longer where only a weak break could end it.
_OVERRUN, _OVERRUN_WITHOUT_BREAK = 1.25, 2.5


@dataclass(frozen=True)
class PauseCuts:
    """One span's segments as (channel, start, end), and what decoding it told."""

    segments: list[tuple[int | None, float, float]]
    duration: float
    warnings: list[str]


# Calls `cut_at_pauses`, in this process or another.
FindPauses = Callable[[Span, float], PauseCuts]


@dataclass(frozen=True, eq=False)
class SplitRow:
    """A row that was cut into `segments`, or whose words were timed, before its features were extracted.

    `whole` is what is known of it so far, and `rows` are what is still to extract. A segment has its
    transcript if the cutting gave one.
    """

    whole: ClipFeatures
    rows: Sequence[Row] = ()
    segments: Sequence[tuple[Span, Transcript | None]] = ()

    def join(self, clips: Iterator[ClipFeatures]) -> ClipFeatures:
        """The row's result. Those of its `rows` are taken from `clips`."""
        own = list(islice(clips, len(self.rows)))
        if error := next((clip.error for clip in [self.whole, *own] if clip.error), None):
            return ClipFeatures(error=error)
        if not self.segments:
            return replace(self.whole, features=own[0].features) if own else self.whole
        segments = tuple(
            replace(
                clip, transcript=said or clip.transcript, span=span, duration=(span.end or 0) - span.start
            )
            for clip, (span, said) in zip(own, self.segments, strict=True)
        )
        transcript = self.whole.transcript
        if transcript is None and (parts := [clip.transcript for clip in segments if clip.transcript]):
            text = " ".join(part.text for part in parts if part.text)
            language = max(parts, key=lambda part: len(part.text)).language
            transcript = Transcript(text, language, tuple(one for part in parts for one in part.segments))
        warnings = dict.fromkeys(warning for clip in [self.whole, *own] for warning in clip.warnings)
        span = self.whole.span
        if span and not any(part.channel for part, _ in self.segments):
            span = replace(span, channel=None)
        return replace(
            self.whole, transcript=transcript, warnings=tuple(warnings), segments=segments, span=span
        )


def split_row(
    row: Row,
    timed: ClipFeatures | None,
    rule: Segmentation | None,
    request: ExtractionRequest,
    find: FindPauses,
) -> SplitRow | None:
    """Cut a row by the `rule`. `timed` has its words, if they were timed. None leaves the row as it is.

    Without audio features to extract, it is cut between its sentences, which is more exact.
    """
    span, said = row.span, timed.transcript if timed else None
    assert span is not None
    if timed and timed.error:
        return SplitRow(timed)

    def to_extract(part: Span, words: Transcript | None) -> Row:
        part = replace(part, channel=part.channel or span.channel)
        if words is None:
            return replace(row, span=part, text=None)
        return Row(part if request.audio_features else None, words.text, words.language)

    if rule:
        try:
            whole, segments = _cut(span, timed, rule.seconds, find, by_words=not request.audio_features)
        except ClipError as error:
            return SplitRow(ClipFeatures(error=str(error)))
        # A header can be wrong, and two channels often hold the same speech.
        if segments and rule.applies(whole.duration, len({part.channel for part, _ in segments})):
            return SplitRow(whole, [to_extract(*segment) for segment in segments], segments)
    if timed and (row.text is None or request.alignment):
        return SplitRow(timed, [to_extract(span, said)])
    return None


def _cut(
    span: Span, timed: ClipFeatures | None, seconds: float, find: FindPauses, *, by_words: bool
) -> tuple[ClipFeatures, Sequence[tuple[Span, Transcript | None]]]:
    if by_words and timed and timed.transcript:
        return timed, cut_at_sentences(span, timed.transcript, seconds, span.start + timed.duration)
    cuts = find(span, seconds)
    whole = timed or ClipFeatures(None, {}, content_key(span), cuts.duration, tuple(cuts.warnings), span=span)
    spans = [replace(span, channel=one, start=start, end=end) for one, start, end in cuts.segments]
    if spans and whole.transcript and whole.transcript.segments:
        return whole, list(zip(spans, share_words(whole.transcript, spans), strict=True))
    return whole, [(part, None) for part in spans]


def cut_at_pauses(span: Span, seconds: float, cache: Cache, on_audio: OnAudio) -> PauseCuts:
    """Where to cut a span into segments of about `seconds`, by the voice detector. Raises ClipError."""
    key = cache_key("segments", _VERSION, WINDOWS_VERSION, content_key(span), seconds)
    if (stored := cache.get(key)) is None:
        stored = json.dumps(asdict(_find_pauses(span, seconds, cache, on_audio))).encode()
        cache.put(key, stored)
    found = PauseCuts(**json.loads(stored))
    return replace(
        found, warnings=[warning.replace("{file}", str(span.source)) for warning in found.warnings]
    )


def _find_pauses(span: Span, seconds: float, cache: Cache, on_audio: OnAudio) -> PauseCuts:
    warnings: list[str] = []
    segments, end = [], span.start

    def timed(blocks: Iterator) -> Iterator:
        nonlocal end
        for block in blocks:
            on_audio(max(block.end - end, 0))
            end = max(end, block.end)
            yield block

    for channel, blocks in groupby(
        timed(stream_with_sides(span, warnings.append, cache)), key=lambda block: block.channel
    ):
        runs = [
            window.audio.start + np.array(run) / FRAMES_A_SECOND
            for window in cut_windows(blocks, cache)
            for run in _speaking(window.speech, int(_OVERRUN * seconds * FRAMES_A_SECOND))
        ]
        if runs:
            starts, ends = np.transpose(runs)
            groups = _group(starts, ends, starts[1:] - ends[:-1], seconds, weak=0)
            segments += [(channel, *_padded(starts, ends, *group, span.start, end)) for group in groups]
    segments.sort(key=lambda segment: segment[1])
    return PauseCuts(segments, end - span.start, [w.replace(str(span.source), "{file}", 1) for w in warnings])


def _speaking(speech: np.ndarray, longest: int) -> Iterator[tuple[int, int]]:
    """Runs of frames with speech, none over `longest`."""
    edges = np.flatnonzero(np.diff(speech >= min(_SPEAKING, speech.max() or 1), prepend=False, append=False))
    for first, end in edges.reshape(-1, 2).tolist():
        while end - first > longest:
            cut = clearest_pause(speech, first + longest // 3, min(first + longest, end - longest // 3))
            yield first, cut
            first = cut
        yield first, end


def cut_at_sentences(
    span: Span, transcript: Transcript, seconds: float, end: float
) -> list[tuple[Span, Transcript]]:
    """The segments of a span that ends at `end`, in order of time, each with its words."""
    segments = []
    for channel in dict.fromkeys(segment.channel for segment in transcript.segments):
        spoken = [
            (word, part.language or transcript.language)
            for part in transcript.segments
            if part.channel == channel
            for word in part.words
        ]
        if not spoken:
            continue
        words = [word for word, _ in spoken]
        starts, ends = np.array([[word.start, word.end] for word in words]).T
        breaks = (starts[1:] - ends[:-1]).clip(0) + [_break_after(word) for word in words[:-1]]
        for first, last in _group(starts, ends, breaks, seconds, weak=_SENTENCE_BREAK / 2):
            start, stop = _padded(starts, ends, first, last, span.start, end)
            segments.append(
                (
                    replace(span, channel=channel, start=start, end=stop),
                    _transcript_of(spoken[first : last + 1], channel),
                )
            )
    return sorted(segments, key=lambda segment: segment[0].start)


def share_words(transcript: Transcript, spans: Sequence[Span]) -> list[Transcript]:
    """A transcript for each of `spans`. Each timed word goes to the nearest one on its channel."""
    shares: list[list[tuple[Word, str | None]]] = [[] for _ in spans]
    starts, ends = np.array([[span.start, span.end] for span in spans], dtype=float).T
    for segment in transcript.segments:
        elsewhere = np.array([span.channel != segment.channel for span in spans]) * 1e9
        for word in segment.words:
            middle = (word.start + word.end) / 2
            nearest = (np.maximum(starts - middle, middle - ends) + elsewhere).argmin()
            shares[nearest].append((word, segment.language or transcript.language))
    return [
        _transcript_of(words, span.channel) if words else Transcript("", transcript.language)
        for words, span in zip(shares, spans, strict=True)
    ]


def _transcript_of(words: Sequence[tuple[Word, str | None]], channel: int | None) -> Transcript:
    """The transcript of words that come with their languages, in a segment for each change of language."""
    segments = []
    for language, run in groupby(words, lambda pair: pair[1]):
        own = tuple(word for word, _ in run)
        text = " ".join(word.text.strip() for word in own)
        segments.append(Segment(text, own[0].start, own[-1].end, channel, own, language))
    return Transcript.from_segments(segments)


def _break_after(word: Word) -> float:
    return {"sentence": _SENTENCE_BREAK, "clause": _CLAUSE_BREAK, None: 0.0}[closing_mark(word.text)]


def _group(
    starts: np.ndarray, ends: np.ndarray, breaks: np.ndarray, seconds: float, *, weak: float
) -> list[tuple[int, int]]:
    """The first and last unit of each segment. Whatever is too long is parted at its strongest break."""
    groups, waiting = [], [(0, len(starts) - 1)]
    while waiting:
        first, last = waiting.pop()
        length = ends[last] - starts[first]
        if first < last and length > _OVERRUN * seconds:
            shorter = np.minimum(ends[first:last] - starts[first], ends[last] - starts[first + 1 : last + 1])
            # A sliver says too little by itself, so a break that would leave one counts for less.
            cut = first + int(((breaks[first:last] + 0.01) * (3 * shorter / seconds).clip(0.1, 1)).argmax())
            if breaks[cut] >= weak or length > _OVERRUN_WITHOUT_BREAK * seconds:
                waiting += [(cut + 1, last), (first, cut)]
                continue
        groups.append((first, last))
    return groups


def _padded(
    starts: np.ndarray, ends: np.ndarray, first: int, last: int, earliest: float, latest: float
) -> tuple[float, float]:
    """A segment's start and end, with some of the pause around it but none of a neighbour's half of it."""
    before = (ends[first - 1] + starts[first]) / 2 if first else earliest
    after = (ends[last] + starts[last + 1]) / 2 if last + 1 < len(starts) else latest
    start = round(float(max(starts[first] - _MARGIN_SECONDS, before)), 3)
    return start, max(round(float(min(ends[last] + _MARGIN_SECONDS, after)), 3), start + 0.02)
