"""How much audio rows hold, known without decoding them."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from threading import Event

import numpy as np

from nadakata.core.machine import count_cores
from nadakata.core.options import Options
from nadakata.core.row import Row, Span

_BYTES_A_SECOND = 10_000  # Between Opus and WAV.
_HEADERS_READ = 200
_CHUNK_ROWS_A_CORE, _CHUNK_SECONDS_A_CORE = 2000, 900
_CLUSTER_CORES = 128


def stated_length_of(row: Row) -> tuple[float, int]:
    """Seconds and channels by the header. A row of several spans counts as short: the user cut it."""
    if len(row.span) != 1 or row.error:
        return 0.0, 0
    from nadakata.io.audio.lengths import stated_length

    return stated_length(row.span)


def guess_seconds(span: Span, bytes_a_second: float = _BYTES_A_SECOND) -> float:
    """By the file's size, without opening it."""
    if span.end is not None:
        return span.end - span.start
    return max(_size(span.source) / bytes_a_second - span.start, 0.0)


def estimate_seconds(rows: Sequence[Row], is_heard: Callable[[Row], bool], stopped: Event) -> np.ndarray:
    """Some rows' headers are read, and tell how the sizes of other files of their kind turn into time."""
    seconds, step = np.zeros(len(rows)), max(len(rows) // _HEADERS_READ, 1)
    known: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(2))  # By extension: bytes and seconds.
    for place, row in enumerate(rows):
        if stopped.is_set():
            break
        if not is_heard(row):
            continue
        file = row.span.source
        if place % step == 0 or file.suffix not in known:
            header = stated_length_of(Row(Span(file)))[0]
            if 0 < header < math.inf:
                known[file.suffix] += _size(file), header
                seconds[place] = sum(guess_seconds(span, _size(file) / header) for span in SPANS(row))
                continue
        size, length = known[file.suffix]
        rate = size / length if length else _BYTES_A_SECOND
        seconds[place] = sum(guess_seconds(span, rate) for span in SPANS(row))
    return seconds


def in_chunks(
    rows: Sequence[Row], options: Options, seconds_of: Callable[[Row], float]
) -> Iterator[list[tuple[Row, float]]]:
    """Rows with their seconds, a few minutes' work at a time, for what holds all that it is given."""
    cores = _CLUSTER_CORES if options.machine.cluster else count_cores(options.machine.cores)
    chunk: list[tuple[Row, float]] = []
    seconds = 0.0
    for row in rows:
        chunk.append((row, own := seconds_of(row)))
        seconds += guess_seconds(row.span) if math.isinf(own) else own
        if len(chunk) >= cores * _CHUNK_ROWS_A_CORE or seconds >= cores * _CHUNK_SECONDS_A_CORE:
            yield chunk
            chunk, seconds = [], 0.0
    if chunk:
        yield chunk


def _size(file: Path) -> int:
    try:
        return file.stat().st_size
    except (OSError, ValueError):
        return 0
