"""A quick look at each recording, without a model: its format, length, level and a signature of its sound.

`check` finds faults by it, and `check` and training find copies. A short recording is read whole, and a long
one is sampled. The results are cached, since a sheet is checked again after each mend.
"""

import hashlib
import math
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nadakata.acoustic.fingerprints import OUTLINE_FIELDS, SILENT_DB, STEADY_DB, Outline, outline
from nadakata.core.audio import Audio, AudioArray, AudioSource, MemoryAudio
from nadakata.core.errors import ClipError
from nadakata.core.machine import count_cores
from nadakata.core.options import Options
from nadakata.core.row import Row, Span
from nadakata.io.audio.content import MOST_SECONDS, Header
from nadakata.io.audio.decoding import read_header, stream_audio
from nadakata.io.cache import Cache, cache_key
from nadakata.workers.local import Placement, local_pool
from nadakata.workers.pool import ordered_map

# Raise it when the same file gives another record.
VERSION = 1
WHOLE_SECONDS, SAMPLE_SECONDS = 20, 4
_SAMPLED_AT = (0.25, 0.5, 0.75)
_ENDING_SECONDS = 1
_OUTLINED_SECONDS = 60

# `digest` is equal for identical samples. `seconds` is 0 where nothing could be read.
RECORD = np.dtype(
    [
        ("codec", "S20"),
        ("rate", "i4"),
        ("channels", "i4"),
        ("seconds", "f8"),
        ("sampled", "?"),
        ("digest", "i8"),
        *OUTLINE_FIELDS,
    ]
)


_USUAL_BATCH, _LARGEST_BATCH = 32, 128
_WORTH_PROCESSES_ROWS = 100


@dataclass(eq=False)
class AudioProbes:
    """A `RECORD` for each row, and by the rows' indices, why some failed and what others warned of."""

    records: NDArray[np.void]
    errors: dict[int, str] = field(default_factory=dict)
    warnings: dict[int, list[str]] = field(default_factory=dict)


@dataclass(frozen=True)
class _Reading:
    """What was read of a span: the second at which it ended, the digest of its samples and their outline."""

    end: float
    digest: int
    outline: Outline


class _CacheEntry(NamedTuple):
    """The rows that are cached under `key`. `due` are the `indices` that the entry does not settle."""

    key: str
    indices: list[int]
    due: list[int]


def probe_rows(rows: Sequence[Row], options: Options) -> AudioProbes:
    """The probes of all rows, from the cache or made on all cores. A row without audio has a blank record."""
    from nadakata.core.progress import track  # Worker processes import this module, and need no rich.

    probes, store = AudioProbes(np.zeros(len(rows), RECORD)), Cache(options.cache)
    jobs = count_cores(options.machine.cores)
    batches = [batch for one in _batches(rows) if (batch := _recall(one, store, probes)).due]
    total = sum(len(batch.due) for batch in batches)

    def probed() -> Iterator[int]:
        tasks = ([span for index in batch.due if (span := rows[index].span)] for batch in batches)
        with ExitStack() as stack:
            results: Iterator[AudioProbes] = map(probe_spans, tasks)
            if jobs > 1 and total >= _WORTH_PROCESSES_ROWS:
                pool = stack.enter_context(local_pool([Placement()] * jobs))
                results = ordered_map(pool, probe_spans, tasks, ahead=8 * jobs)
            for batch, result in zip(batches, results, strict=True):
                _keep(batch, result, store, probes)
                yield from batch.due

    for _ in track(probed(), "Listening", total=total, show=options.progress):
        pass
    return probes


def probe_spans(spans: Sequence[Span]) -> AudioProbes:
    """The probes of some spans, in this process and without the cache."""
    probes, header_of = AudioProbes(np.zeros(len(spans), RECORD)), cache(_header)
    for index, span in enumerate(spans):
        warnings: list[str] = []
        try:
            probes.records[index] = _record(span, header_of(span.source), warnings.append)
        except ClipError as error:
            probes.errors[index] = str(error).removeprefix(f"{span.source}: ")
        else:
            if warnings:
                probes.warnings[index] = [
                    one.removeprefix(f"{span.source}: ") for one in dict.fromkeys(warnings)
                ]
    return probes


def _header(file: AudioSource) -> Header:
    header = read_header(file)
    if math.isfinite(header.seconds) or isinstance(file, AudioArray):
        return header
    from nadakata.io.audio.container import last_timestamp  # Arrays and texts need no PyAV.

    return header._replace(seconds=last_timestamp(file))


def _record(span: Span, header: Header, warn: Callable[[str], None]) -> tuple:
    stated = min(header.seconds, span.end or math.inf) - span.start
    sampled = _sampled(span, stated, warn) if WHOLE_SECONDS < stated <= MOST_SECONDS else None
    reading = sampled or _read(stream_audio(span, warn, as_recorded=True))
    form = header.codec, header.rate, header.channels
    return *form, reading.end - span.start, bool(sampled), reading.digest, *reading.outline


def _sampled(span: Span, seconds: float, warn: Callable[[str], None]) -> _Reading | None:
    """The reading of a few samples, or None if they hold no sound or the file ends before its header says."""
    starts = [span.start + share * seconds - SAMPLE_SECONDS / 2 for share in _SAMPLED_AT]
    samples = [replace(span, start=start, end=start + SAMPLE_SECONDS) for start in starts]
    with suppress(ClipError):
        reading = _read(block for sample in samples for block in stream_audio(sample, warn, as_recorded=True))
        if reading.outline.level_db >= SILENT_DB and reading.outline.range_db >= STEADY_DB:
            ending = replace(span, start=span.start + seconds - _ENDING_SECONDS)
            return replace(
                reading, end=max(block.end for block in stream_audio(ending, warn, as_recorded=True))
            )
    return None


def _read(blocks: Iterable[Audio]) -> _Reading:
    """The reading of some blocks.

    The digest is of all their samples. Of many minutes, the loudest is outlined.
    """
    digest, end, held = hashlib.sha256(), 0.0, list[Audio]()
    for block in blocks:
        digest.update(block.samples.tobytes())
        end = max(end, block.end)
        held.append(block)
        if sum(one.duration for one in held) > _OUTLINED_SECONDS:
            held = [max(held, key=lambda one: np.ptp(one.samples))]
    samples = np.concatenate([one.samples for one in held])
    return _Reading(end, int.from_bytes(digest.digest()[:8], signed=True), outline(samples))


def _batches(rows: Sequence[Row]) -> Iterator[dict[int, Span]]:
    """Batches of spans. The spans say where one ends, so a row that comes or goes changes one batch."""
    batch: dict[int, Span] = {}
    for index, row in enumerate(rows):
        if row.span and not row.error:
            batch[index] = row.span
            if len(batch) == _LARGEST_BATCH or not zlib.crc32(ascii(row.span).encode()) % _USUAL_BATCH:
                yield batch
                batch = {}
    if batch:
        yield batch


def _recall(spans: dict[int, Span], store: Cache, probes: AudioProbes) -> _CacheEntry:
    key, indices = cache_key("check", VERSION, [_state(span) for span in spans.values()]), list(spans)
    if kept := store.get(key):
        probes.records[indices] = np.frombuffer(kept, RECORD)
    return _CacheEntry(key, indices, [index for index in indices if not probes.records["seconds"][index]])


def _state(span: Span) -> list[object]:
    """A span's identity, by its file's times and not its content: a long file is not read to its end."""
    if isinstance(span.source, MemoryAudio):
        return [ascii(span)]
    try:
        found = span.source.stat()
    except OSError:
        return []
    return [ascii(span), found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns]


def _keep(batch: _CacheEntry, new: AudioProbes, store: Cache, probes: AudioProbes) -> None:
    """Record new probes. A row that failed or warned stays blank in the cache, and is probed again."""
    probes.records[batch.due] = new.records
    probes.errors |= {batch.due[index]: error for index, error in new.errors.items()}
    probes.warnings |= {batch.due[index]: warnings for index, warnings in new.warnings.items()}
    if len(new.errors) + len(new.warnings) < len(batch.due):
        records = probes.records[batch.indices]
        records["seconds"][[index in probes.warnings for index in batch.indices]] = 0
        store.put(batch.key, records.tobytes())
