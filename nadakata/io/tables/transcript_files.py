"""Transcripts that users keep in .txt, .srt and .vtt files, without repeated lines and speakers' names."""

import html
import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from pathlib import Path

from nadakata.core.errors import UsageError
from nadakata.core.limits import MOST_TRANSCRIPT_MEGABYTES
from nadakata.core.row import Span
from nadakata.core.transcript import Segment
from nadakata.io.tables.cells import clock_seconds, exists
from nadakata.io.text_files import read_text

_FLASH_SECONDS = 0.1  # Nothing is said in so short a cue. YouTube scrolls with cues of 0.01 s.
_TOUCHING_SECONDS = 1.0
_MOST_ROLLED_LINES = 8
_TELLING_WORDS = 3

_TURN = re.compile(r"(?:>>+|[-–—](?=\s|[^\W\d]))\s*")
_ROLE = (
    r"(?:unknown )?(?:speaker|spk|agent|agen|caller|customer|client|operator|interviewer|interviewee|host"
    r"|participant|narrator|pembicara|penelepon|pelanggan|nasabah|petugas)(?:[ _]?(?:\d{1,3}|[a-z]))?"
)
_IS_ROLE = re.compile(_ROLE, re.IGNORECASE)
_LABEL = re.compile(
    rf"\[(?P<boxed>[^\[\]]{{1,60}})\]:\s*|[\[(](?P<role>{_ROLE})[\])]:?\s*"
    r"|(?P<name>[^:：!?“”\"]{1,60}?) ?(?::(?:\s+|$)|：\s*)",
    re.IGNORECASE,
)
_ASIDE = re.compile(r"\([^()]*\)|\[[^\[\]]*\]")  # As in "Ani (Guest)".
_MOST_NAME_WORDS = 6
_PARTICLES = frozenset({"al", "bin", "binti", "da", "de", "del", "der", "di", "la", "van", "von"})
# Words with which speech leads up to a colon.
_OPENERS = re.compile(
    r"(?:again|also|answer|attention|caution|dear|example|finally|first|hello|here|hey|hi|i|important|it"
    r"|listen|look|my|no|note|now|ok|okay|option|please|question|remember|reminder|second|so|sorry|step|that"
    r"|the|third|this|update|wait|warning|well|yes|you|your"
    r"|awas|begini|catatan|contoh|contohnya|dengar|halo|ingat|intinya|jadi|jawab|kamu|kedua|ketiga|langkah"
    r"|maaf|misalnya|oke|penting|perhatian|peringatan|pertama|pertanyaan|saya|tolong|ya)(?![\w-])",
    re.IGNORECASE,
)

TRANSCRIPT_SUFFIXES = (".txt", ".srt", ".vtt")

_TIME = r"(?:(\d+):)?(\d+):(\d+(?:[.,]\d+)?)"
_TIMING = re.compile(rf"^[ \t]*{_TIME}[ \t]*(?:[-–—]+>|→)[ \t]*{_TIME}.*$", re.MULTILINE)
_TAG = re.compile(r"</?(?:[biusvc]|font|lang|ruby|rt|\d[\d:.]++)(?:[ \t.][^<>]*)?>", re.IGNORECASE)
_VOICE = re.compile(r"<v(?:\.[^\s<>]*)?[ \t]([^<>]*)>", re.IGNORECASE)
_BREAK = re.compile(r"<br ?/?>", re.IGNORECASE)
_SUBRIP_STYLE = re.compile(r"\{\\[^{}]*\}")
_ENTITY = re.compile(r"&#?\w{1,32};?")  # html.unescape alone fails on thousands of digits.
_CHANNEL = re.compile(r"\[Channel (\d{1,4})\]")


@dataclass(frozen=True)
class TranscriptFile:
    """The speech in a transcript file. Text without times has no `cues`."""

    text: str
    cues: tuple[Segment, ...] = ()

    @cached_property
    def _middles(self) -> list[tuple[float, int]]:
        return sorted(((cue.start + cue.end) / 2, at) for at, cue in enumerate(self.cues))

    def during(self, span: Span) -> str:
        """The text of the cues whose middle lies in the span, so that neighbouring spans never share one."""
        if not self.cues:
            return self.text
        end = float("inf") if span.end is None else span.end
        first, last = (bisect_left(self._middles, (edge, 0)) for edge in (span.start, end))
        cues = (self.cues[at] for at in sorted(at for _, at in self._middles[first:last]))
        return " ".join(
            cue.text for cue in cues if span.channel is None or cue.channel in (None, span.channel)
        )


def read_transcript(path: Path) -> TranscriptFile:
    """Read a .txt, .srt or .vtt file. Raises UsageError."""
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
    """The transcript beside a recording, such as `call.srt` or `call.wav.srt` beside `call.wav`.

    A .txt has no times, so it serves only a whole file.
    """
    if not isinstance(span.source, Path):
        return None
    whole = span == Span(span.source)
    for suffix in TRANSCRIPT_SUFFIXES[0 if whole else 1 :]:
        for stem in (span.source.stem, span.source.name):
            for name in (stem + suffix, stem + suffix.upper()):
                if exists(span.source.parent / name):
                    return span.source.parent / name
    return None


@dataclass(frozen=True)
class Cue:
    """One caption. Its `lines` have no markup and are not blank. `voices` are from its WebVTT voice tags."""

    lines: tuple[str, ...]
    start: float = 0.0
    end: float = 0.0
    channel: int | None = None
    voices: tuple[str, ...] = ()

    @property
    def words(self) -> list[str]:
        """The words of all its lines."""
        return " ".join(self.lines).split()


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
    channel = _CHANNEL.match(text)
    lines = _lines(_unescaped(text[channel.end() if channel else 0 :]))
    start, end = clock_seconds(*timing.groups()[:3]), clock_seconds(*timing.groups()[3:])
    return Cue(lines, start, end, int(channel[1]) if channel else None, voices)


def _unescaped(text: str) -> str:
    return _ENTITY.sub(lambda found: html.unescape(found[0]), text).replace("\u2060", "")


def _lines(text: str) -> tuple[str, ...]:
    return tuple(" ".join(words) for words in map(str.split, text.split("\n")) if words)


def without_repeats(cues: Sequence[Cue]) -> list[Cue]:
    """In roll-up and paint-on captions, each cue without what it carries over from the one before.

    People repeat themselves too, so nothing goes unless the file as a whole rolls.
    """
    latest: dict[int | None, Cue] = {}
    carried, signs, plain = [], [], 0
    for cue in cues:
        before, latest[cue.channel] = latest.get(cue.channel), cue
        carried.append(count := _carried_words(before, cue) if before else 0)
        if count and (count < len(cue.words) or _is_flash(cue)):
            signs.append(count >= _TELLING_WORDS and (len(cue.lines) > 1 or _is_flash(cue)))
        elif before and before.lines and cue.lines and cue.start - before.end <= _TOUCHING_SECONDS:
            plain += not count
    if 2 * len(signs) < plain or not (len(signs) > 1 or (any(signs) and not plain)):
        return list(cues)
    return [_without_first(cue, count) for cue, count in zip(cues, carried, strict=True)]


def _is_flash(cue: Cue) -> bool:
    return cue.end - cue.start < _FLASH_SECONDS


def _carried_words(before: Cue, cue: Cue) -> int:
    """How many of the cue's first words are the last lines of the cue before it."""
    if before.voices and cue.voices and cue.voices[0] not in before.voices:
        return 0
    touching = cue.start - before.end <= _TOUCHING_SECONDS
    words, counts = cue.words, []
    for kept in range(min(len(before.lines), _MOST_ROLLED_LINES), 0, -1):
        shown = " ".join(before.lines[-kept:]).split()
        scrolled = len(cue.lines) > kept and cue.lines[:kept] == before.lines[-kept:]
        if scrolled or (touching and words[: len(shown)] == shown):
            counts.append(len(shown))
    # Where a line is said again and again, each cue that lasts still brings one.
    return next((count for count in counts if count < len(words) or _is_flash(cue)), max(counts, default=0))


def _without_first(cue: Cue, count: int) -> Cue:
    lines = []
    for words in map(str.split, cue.lines):
        if words[count:]:
            lines.append(" ".join(words[count:]))
        count = max(count - len(words), 0)
    return replace(cue, lines=tuple(lines))


@dataclass(frozen=True)
class _CaptionLine:
    """A parsed line. `label` stands before a colon or in brackets. A `turn` begins with a dash or >>."""

    label: str | None
    rest: str
    whole: str
    turn: bool
    boxed: bool


def spoken_texts(cues: Sequence[Cue]) -> list[str]:
    """Each cue's text, without the speakers' names that begin its lines."""
    parsed = [list(map(_parse_line, cue.lines)) for cue in cues]
    names = _speaker_names(
        [lines for cue, lines in zip(cues, parsed, strict=True) if lines and not cue.voices]
    )
    return [
        " ".join(line.rest if line.label in (cue.voices or names) else line.whole for line in lines).strip()
        for cue, lines in zip(cues, parsed, strict=True)
    ]


def _parse_line(line: str) -> _CaptionLine:
    turn = _TURN.match(line)
    found = _LABEL.match(line, turn.end() if turn else 0)
    whole = line.lstrip("> ") if line.startswith(">>") else line
    if not found:
        return _CaptionLine(None, whole, whole, bool(turn), boxed=False)
    label = found["name"] or found["boxed"] or found["role"]
    return _CaptionLine(label, line[found.end() :], whole, bool(turn), boxed=not found["name"])


def _speaker_names(cues: Sequence[Sequence[_CaptionLine]]) -> set[str]:
    """The labels that name a speaker. "Idiot: pay now" looks like one, so the whole file is the evidence."""
    # Within a cue, a line may begin anywhere in a sentence.
    starts = [
        line
        for lines in cues
        for at, line in enumerate(lines)
        if not at or line.turn or _follows_stop(lines, at)
    ]
    labelled = [(line.label, line) for line in starts if line.label]
    counts = Counter(label for label, _ in labelled)
    share = sum(bool(lines[0].label) for lines in cues) / max(len(cues), 1)
    shaped = {label for label in counts if _looks_like_name(label) and not _OPENERS.match(label)}
    names = {
        label
        for label, line in labelled
        if line.boxed
        or _IS_ROLE.fullmatch(label)
        or (label in shaped and (counts[label] > 1 or (label.isupper() and not line.rest.isupper())))
    }
    if share >= 2 / 3 and (len(labelled) > 1 or any(" " in label for label in shaped)):
        names |= shaped
    elif names:
        names |= {label for label, line in labelled if label in shaped and (line.turn or " " in label)}
    # Zoom labels every cue, with whatever people called themselves: "budi", "Ani's iPhone", "The Smiths".
    if share >= 0.9 and (names or max(counts.values()) > 1):
        short = (label for label in counts if len(label.split()) <= _MOST_NAME_WORDS)
        names |= {label for label in short if not _OPENERS.match(label) or (names and counts[label] > 1)}
    return names


def _follows_stop(lines: Sequence[_CaptionLine], at: int) -> bool:
    return lines[at - 1].whole.endswith((".", "?", "!", "…")) or bool(lines[at - 1].label)


def _looks_like_name(label: str) -> bool:
    words = _ASIDE.sub("", label).split()
    if not words or len(words) > _MOST_NAME_WORDS:
        return False
    if len(words) == 1 and "@" in label:
        return True
    if not any(map(str.isalpha, label)):
        return sum(map(str.isdigit, label)) > 6  # One who dialled in.
    # A script without capitals tells nothing by its shape.
    return words[0][0].isupper() and all(not word[0].islower() or word in _PARTICLES for word in words)
