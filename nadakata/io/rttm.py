"""RTTM, the format in which diarisers exchange turns: one line for each, with its recording and speaker."""

import math
import os
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple
from unicodedata import normalize

from nadakata.core.errors import ClipError, UsageError
from nadakata.core.limits import MOST_TRANSCRIPT_MEGABYTES
from nadakata.core.row import RttmFile, Span
from nadakata.core.transcript import Transcript
from nadakata.io.text_files import check_size, read_text

_NUMBER = r"[-+]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:e[-+]?\d+)?"
# The standard forbids spaces in names, but tools and people write them.
_TURN = re.compile(
    rf"SPEAKER (?P<recording>.+?) (?P<channel>\d{{1,4}}|[AB]|<?NA>?) (?P<start>{_NUMBER})"
    rf" (?P<length>{_NUMBER}) <?NA>? \S+ (?P<speaker>.+?)(?: (?:NA|-?\d*[.,]\d+))*(?: <NA>.*)?",
    re.IGNORECASE,
)
_OTHER_RECORD = re.compile(
    r";|#|(?:SPKR-INFO|SEGMENT|NOSCORE|NO_RT_METADATA|LEXEME|NON-LEX|NON-SPEECH|FILLER|EDIT|IP|SU|CB|A/P) ",
    re.IGNORECASE,
)
_LONGEST_LINE = 1000
_KEPT_FILES = 16


class NamedTurn(NamedTuple):
    """A turn as another tool gave it. `channel` is None unless its recording's turns name several."""

    speaker: str
    start: float
    end: float
    channel: int | None = None


def rttm_path(rttm: RttmFile, span: Span) -> Path:
    """The file that holds a span's turns. In a folder it is named after the recording."""
    path = Path(rttm.path)
    return path / f"{Path(str(span.source)).stem}.rttm" if os.path.isdir(path) else path  # noqa: PTH112


def read_turns(rttm: RttmFile, span: Span) -> list[NamedTurn]:
    """The turns within a span, in order of time. Raises ClipError."""
    path, source = rttm_path(rttm, span), Path(str(span.source))
    try:
        check_size(path, MOST_TRANSCRIPT_MEGABYTES)
        status = path.stat()
        recordings = _read(path, (status.st_size, status.st_mtime_ns, status.st_ctime_ns))
    except UsageError as error:
        raise ClipError(f"{span.source}: {error}") from None
    name = next((key for key in map(_key, (source.stem, source.name)) if key in recordings), None)
    if name is None and (len(recordings) > 1 or (recordings and rttm.shared and path == Path(rttm.path))):
        raise ClipError(f"{span.source}: {path} has no turns for a recording called '{source.stem}'")
    turns = recordings[name] if name is not None else next(iter(recordings.values()), [])
    end = math.inf if span.end is None else span.end
    return [
        turn._replace(start=max(turn.start, span.start), end=min(turn.end, end))
        for turn in turns
        if turn.start < end and turn.end > span.start
        if span.channel is None or turn.channel in (None, span.channel)
    ]


@lru_cache(_KEPT_FILES)
def _read(path: Path, version: object) -> Mapping[str, Sequence[NamedTurn]]:
    return parse_rttm(read_text(path, MOST_TRANSCRIPT_MEGABYTES), str(path))


def parse_rttm(text: str, where: str) -> dict[str, list[NamedTurn]]:
    """Each recording's turns, in order of time. Raises UsageError."""
    recordings = defaultdict(set)
    for number, spaced in enumerate(text.split("\n"), start=1):
        if not (line := " ".join(spaced.split())) or _OTHER_RECORD.match(line):
            continue
        if len(line) > _LONGEST_LINE or not (found := _TURN.fullmatch(line)):
            raise UsageError(
                f"{where}, line {number}: it is not a turn such as "
                "'SPEAKER call 1 3.72 2.67 <NA> <NA> ani <NA> <NA>'"
            )
        start, length = (float(found[name].replace(",", ".")) for name in ("start", "length"))
        if length < 0 or not math.isfinite(start + length):
            raise UsageError(f"{where}, line {number}: a turn cannot last {length:g} s from {start:g} s")
        channel = int(mark) if (mark := found["channel"].upper()).isdigit() else "AB".find(mark) + 1
        if length:
            turn = NamedTurn(found["speaker"], start, round(start + length, 6), channel)
            recordings[_key(found["recording"])].add(turn)
    return {name: _in_order(turns) for name, turns in recordings.items()}


def _in_order(turns: set[NamedTurn]) -> list[NamedTurn]:
    """Most tools write one channel number whatever the audio has, and some count from 0."""
    channels = {turn.channel or 0 for turn in turns}
    renumbered = (
        turn._replace(channel=(turn.channel or 0) + (0 in channels) if len(channels) > 1 else None)
        for turn in turns
    )
    return sorted(renumbered, key=lambda turn: (turn.start, turn.end, turn.speaker))


def _key(recording: str) -> str:
    return _field(normalize("NFC", recording)).casefold()


def _field(name: str) -> str:
    return "_".join(name.split()) or "<NA>"


def format_rttm(transcript: Transcript, recording: str) -> str:
    """The lines of a diarised transcript's turns."""
    labels = {speaker.number: _field(speaker.label) for speaker in transcript.speakers}
    return "".join(
        f"SPEAKER {_field(recording)} {turn.channel or 1} {turn.start:.3f} {turn.end - turn.start:.3f} "
        f"<NA> <NA> {labels[turn.speaker]} <NA> <NA>\n"
        for turn in transcript.turns
    )
