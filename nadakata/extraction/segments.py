"""Where to cut a long recording: between sentences if its words are timed, or else in its pauses."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import groupby

import numpy as np

from nadakata.core.row import Span
from nadakata.core.transcript import Segment, Transcript, Word
from nadakata.extraction.joining import main_language
from nadakata.extraction.request import WINDOWS_VERSION
from nadakata.io.audio.content import content_key
from nadakata.io.cache import Cache, cache_key
from nadakata.pretrained.vad import FRAMES_A_SECOND, clearest_pause

_VERSION = 1
_SPEAKING = 0.35
_MARGIN_SECONDS = 0.2
_SENTENCE_ENDS, _CLAUSE_ENDS = tuple(".?!。？！…"), tuple(",;:、，")
# A break counts as much as a pause of this many seconds.
_SENTENCE_BREAK, _CLAUSE_BREAK = 1.0, 0.2
# A stretch may run this many times over its length, and longer where only a weak break could end it.
_OVERRUN, _OVERRUN_WITHOUT_BREAK = 1.25, 2.5


@dataclass(frozen=True)
class Pauses:
    """One span's stretches as (channel, start, end), and what decoding it told."""

    stretches: list[tuple[int | None, float, float]]
    duration: float
    warnings: list[str]


def cut_at_pauses(span: Span, seconds: float, cache: Cache) -> Pauses:
    """Raises ClipError."""
    key = cache_key("stretches", _VERSION, WINDOWS_VERSION, content_key(span), seconds)
    if (stored := cache.get(key)) is None:
        stored = json.dumps(asdict(_listen_for_pauses(span, seconds))).encode()
        cache.put(key, stored)
    found = Pauses(**json.loads(stored))
    return replace(
        found, warnings=[warning.replace("{file}", str(span.source)) for warning in found.warnings]
    )


def _listen_for_pauses(span: Span, seconds: float) -> Pauses:
    from nadakata.extraction.segmenter import cut_windows
    from nadakata.io.audio.audio import stream_audio

    warnings: list[str] = []
    stretches, end = [], span.start

    def timed(blocks: Iterator) -> Iterator:
        nonlocal end
        for block in blocks:
            end = max(end, block.end)
            yield block

    for channel, side in groupby(timed(stream_audio(span, warnings.append)), key=lambda block: block.channel):
        runs = [
            window.audio.start + np.array(run) / FRAMES_A_SECOND
            for window in cut_windows(side)
            for run in _speaking(window.speech, int(_OVERRUN * seconds * FRAMES_A_SECOND))
        ]
        if runs:
            starts, ends = np.transpose(runs)
            groups = _group(starts, ends, starts[1:] - ends[:-1], seconds, weak=0)
            stretches += [(channel, *_padded(starts, ends, *group, span.start, end)) for group in groups]
    stretches.sort(key=lambda stretch: stretch[1])
    return Pauses(stretches, end - span.start, [w.replace(str(span.source), "{file}") for w in warnings])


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
    """The stretches of a span that ends at `end`, in order of time, each with its words."""
    stretches = []
    for channel in dict.fromkeys(segment.channel for segment in transcript.segments):
        side = [
            (word, part.language or transcript.language)
            for part in transcript.segments
            if part.channel == channel
            for word in part.words
        ]
        if not side:
            continue
        words = [word for word, _ in side]
        starts, ends = np.array([[word.start, word.end] for word in words]).T
        breaks = (starts[1:] - ends[:-1]).clip(0) + [_break_after(word) for word in words[:-1]]
        for first, last in _group(starts, ends, breaks, seconds, weak=_SENTENCE_BREAK / 2):
            start, stop = _padded(starts, ends, first, last, span.start, end)
            stretches.append(
                (Span(span.source, channel, start, stop), said_as(side[first : last + 1], channel))
            )
    return sorted(stretches, key=lambda stretch: stretch[0].start)


def share_words(transcript: Transcript, spans: Sequence[Span]) -> list[Transcript]:
    """Each timed word goes to the nearest of `spans` on its side."""
    shares: list[list[tuple[Word, str | None]]] = [[] for _ in spans]
    starts, ends = np.array([[span.start, span.end] for span in spans], dtype=float).T
    for segment in transcript.segments:
        elsewhere = np.array([span.channel != segment.channel for span in spans]) * 1e9
        for word in segment.words:
            middle = (word.start + word.end) / 2
            nearest = (np.maximum(starts - middle, middle - ends) + elsewhere).argmin()
            shares[nearest].append((word, segment.language or transcript.language))
    return [
        said_as(words, span.channel) if words else Transcript("", transcript.language)
        for words, span in zip(shares, spans, strict=True)
    ]


def said_as(words: Sequence[tuple[Word, str | None]], channel: int | None) -> Transcript:
    """The transcript of words that come with their languages, in a segment for each change of language."""
    segments = []
    for language, run in groupby(words, lambda pair: pair[1]):
        own = tuple(word for word, _ in run)
        text = " ".join(word.text.strip() for word in own)
        segments.append(Segment(text, own[0].start, own[-1].end, channel, own, language))
    language = main_language(segments)
    return Transcript(" ".join(segment.text for segment in segments), language, tuple(segments))


def _break_after(word: Word) -> float:
    text = word.text.rstrip("\"'”’)» ")
    return _SENTENCE_BREAK * text.endswith(_SENTENCE_ENDS) + _CLAUSE_BREAK * text.endswith(_CLAUSE_ENDS)


def _group(
    starts: np.ndarray, ends: np.ndarray, breaks: np.ndarray, seconds: float, *, weak: float
) -> list[tuple[int, int]]:
    """The first and last unit of each stretch. Whatever is too long is parted at its strongest break."""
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
    """With some of the pause on either side, but none of a neighbour's half of it."""
    before = (ends[first - 1] + starts[first]) / 2 if first else earliest
    after = (ends[last] + starts[last + 1]) / 2 if last + 1 < len(starts) else latest
    start = round(float(max(starts[first] - _MARGIN_SECONDS, before)), 3)
    return start, max(round(float(min(ends[last] + _MARGIN_SECONDS, after)), 3), start + 0.02)
