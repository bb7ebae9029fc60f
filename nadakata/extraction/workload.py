"""How much audio rows hold, known without decoding them."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from threading import Event
from typing import NamedTuple

import numpy as np

from nadakata.core.audio import AudioArray, AudioSource
from nadakata.core.row import Row, Span
from nadakata.io.audio.byte_ranges import size_of
from nadakata.io.audio.decoding import stated_length
from nadakata.pretrained.networks import Networks

_BYTES_A_SECOND = 10_000  # Between Opus and WAV.
_HEADERS_READ = 200
_GROUP_ROWS_A_CORE, _GROUP_SECONDS_A_CORE = 2000, 900
_CLUSTER_CORES = 128


class StatedLength(NamedTuple):
    """What a header says. `seconds` are infinite where it does not say, and both are 0 without audio."""

    seconds: float
    channels: int


def stated_length_of(row: Row) -> StatedLength:
    """The length of a row's audio, by its header."""
    if row.span is None or row.error:
        return StatedLength(0.0, 0)
    return StatedLength(*stated_length(row.span))


def guess_seconds(span: Span, bytes_a_second: float = _BYTES_A_SECOND) -> float:
    """A guess at a span's length by the file's size, without opening it."""
    if span.end is not None:
        return span.end - span.start
    if isinstance(span.source, AudioArray):
        return max(span.source.duration - span.start, 0.0)
    return max(_size(span.source) / bytes_a_second - span.start, 0.0)


def estimate_seconds(rows: Sequence[Row], stopped: Event) -> np.ndarray:
    """About how many seconds of audio each row holds.

    Some rows' headers are read, and tell how the sizes of other files of their kind turn into time.
    """
    seconds, step = np.zeros(len(rows)), max(len(rows) // _HEADERS_READ, 1)
    known: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(2))  # By extension: bytes and seconds.
    for index, row in enumerate(rows):
        if stopped.is_set():
            break
        if row.span is None or row.error:
            continue
        file = row.span.source
        if index % step == 0 or file.suffix not in known:
            header = stated_length_of(Row(Span(file)))[0]
            if 0 < header < math.inf:
                known[file.suffix] += _size(file), header
                seconds[index] = guess_seconds(row.span, _size(file) / header)
                continue
        size, length = known[file.suffix]
        rate = size / length if length else _BYTES_A_SECOND
        seconds[index] = guess_seconds(row.span, rate)
    return seconds


def in_groups(
    rows: Iterable[Row], networks: Networks, length_of: Callable[[Row], StatedLength | None]
) -> Iterator[list[tuple[Row, StatedLength | None]]]:
    """Rows with their lengths, a few minutes' work at a time, for steps that hold all that they are given."""
    cores = _CLUSTER_CORES if networks.machine.cluster else networks.cores
    group: list[tuple[Row, StatedLength | None]] = []
    seconds = 0.0
    for row in rows:
        group.append((row, length := length_of(row)))
        if length and row.span:
            seconds += guess_seconds(row.span) if math.isinf(length.seconds) else length.seconds
        if len(group) >= cores * _GROUP_ROWS_A_CORE or seconds >= cores * _GROUP_SECONDS_A_CORE:
            yield group
            group, seconds = [], 0.0
    if group:
        yield group


def _size(file: AudioSource) -> int:
    try:
        return size_of(file)
    except (OSError, ValueError):
        return 0
