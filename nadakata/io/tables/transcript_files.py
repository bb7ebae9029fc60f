"""Transcripts that users keep in .txt, .srt and .vtt files."""

import html
import re
from bisect import bisect_left
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import Path

from nadakata.core.errors import UsageError
from nadakata.core.limits import MOST_TRANSCRIPT_MEGABYTES
from nadakata.core.row import Span
from nadakata.core.transcript import Segment
from nadakata.io.tables.captions import Cue, spoken_texts, without_repeats
from nadakata.io.tables.cells import clock_seconds, exists
from nadakata.io.text_files import read_text

TRANSCRIPT_SUFFIXES = (".txt", ".srt", ".vtt")

_TIME = r"(?:(\d+):)?(\d+):(\d+(?:[.,]\d+)?)"
_TIMING = re.compile(rf"^[ \t]*{_TIME}[ \t]*(?:[-–—]+>|→)[ \t]*{_TIME}.*$", re.MULTILINE)
_TAG = re.compile(r"</?(?:[biusvc]|font|lang|ruby|rt|\d[\d:.]++)(?:[ \t.][^<>]*)?>", re.IGNORECASE)
_VOICE = re.compile(r"<v(?:\.[^\s<>]*)?[ \t]([^<>]*)>", re.IGNORECASE)
_BREAK = re.compile(r"<br ?/?>", re.IGNORECASE)
_SUBRIP_STYLE = re.compile(r"\{\\[^{}]*\}")
_ENTITY = re.compile(r"&#?\w{1,32};?")  # html.unescape alone fails on thousands of digits.
_SIDE = re.compile(r"\[Channel (\d{1,4})\]")


@dataclass(frozen=True)
class TranscriptFile:
    """Text without times has no `cues`."""

    text: str
    cues: tuple[Segment, ...] = ()

    @cached_property
    def _middles(self) -> list[tuple[float, int]]:
        return sorted(((cue.start + cue.end) / 2, at) for at, cue in enumerate(self.cues))

    def during(self, span: Span) -> str:
        """The cues whose middle lies in the span, so that neighbouring spans never share one."""
        if not self.cues:
            return self.text
        end = float("inf") if span.end is None else span.end
        first, last = (bisect_left(self._middles, (edge, 0)) for edge in (span.start, end))
        cues = (self.cues[at] for at in sorted(at for _, at in self._middles[first:last]))
        return " ".join(
            cue.text for cue in cues if span.channel is None or cue.channel in (None, span.channel)
        )


def read_transcript(path: Path) -> TranscriptFile:
    """Raises UsageError."""
    if path.suffix.lower() not in TRANSCRIPT_SUFFIXES:
        raise UsageError(f"Cannot read {path}: a transcript must be a .txt, .srt or .vtt file.")
    text = read_text(path, MOST_TRANSCRIPT_MEGABYTES)
    timings = list(_TIMING.finditer(text))
    if path.suffix.lower() == ".txt" and not timings:
        lines = [Cue((line,)) for line in _lines(text)]
        # One line is too little to tell a speaker's name from "Bank Mandiri: your card is blocked".
        return TranscriptFile(" ".join(filter(None, spoken_texts(lines) if len(lines) > 1 else _lines(text))))
    if not timings and text.strip() and not text.startswith("WEBVTT"):
        raise UsageError(f"Cannot read {path}: no line has times like 00:00:01,000 --> 00:00:02,000.")
    ends = [after for _, after in pairwise([*(timing.start() for timing in timings), len(text)])]
    cues = (
        _cue(timing, text[timing.end() : end], end < len(text))
        for timing, end in zip(timings, ends, strict=True)
    )
    fresh = without_repeats(sorted(cues, key=lambda cue: cue.start))
    texts = zip(fresh, spoken_texts(fresh), strict=True)
    spoken = tuple(Segment(text, cue.start, cue.end, cue.channel) for cue, text in texts if text)
    return TranscriptFile(" ".join(cue.text for cue in spoken), spoken)


def find_sidecar(span: Span) -> Path | None:
    """`call.srt` or `call.wav.srt` beside `call.wav`. A .txt has no times, so it serves only a whole file."""
    whole = span == Span(span.source)
    for suffix in TRANSCRIPT_SUFFIXES[0 if whole else 1 :]:
        for stem in (span.source.stem, span.source.name):
            for name in (stem + suffix, stem + suffix.upper()):
                if exists(span.source.parent / name):
                    return span.source.parent / name
    return None


def _cue(timing: re.Match[str], after: str, followed: bool) -> Cue:
    """`after` runs up to the next cue's times, so it may end with that cue's number or name."""
    subrip = "," in timing[3]
    text, *rest = re.split(r"\n[ \t]*\n" if subrip else r"\n\n", after, maxsplit=1)
    if subrip and not text and rest:  # Rolling captions begin with an empty line.
        text, rest = f"\n{rest[0]}", []
    if followed and not rest:
        text = re.sub(r"\n\d+[ \t]*\n$", "", text)
    voices = tuple(" ".join(_unescaped(name).split()) for name in _VOICE.findall(text))
    text = _TAG.sub("", _BREAK.sub("\n", _SUBRIP_STYLE.sub("", text) if subrip else text)).strip()
    side = _SIDE.match(text)
    lines = _lines(_unescaped(text[side.end() if side else 0 :]))
    start, end = clock_seconds(*timing.groups()[:3]), clock_seconds(*timing.groups()[3:])
    return Cue(lines, start, end, int(side[1]) if side else None, voices)


def _unescaped(text: str) -> str:
    return _ENTITY.sub(lambda found: html.unescape(found[0]), text).replace("\u2060", "")


def _lines(text: str) -> tuple[str, ...]:
    return tuple(" ".join(words) for words in map(str.split, text.split("\n")) if words)
