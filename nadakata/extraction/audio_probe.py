"""A quick look at every recording, without a model: its format, length, level and a signature that finds copies."""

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
from nadakata.core.progress import track
from nadakata.core.row import Row, Span
from nadakata.io.audio.container import last_timestamp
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


@dataclass(eq=False)
class AudioProbes:
    """A record for each row, and by the rows' places, why some failed and what others warned of."""

    records: NDArray[np.void]
    errors: dict[int, str] = field(default_factory=dict)
    warnings: dict[int, list[str]] = field(default_factory=dict)


def probe_spans(spans: Sequence[Span]) -> AudioProbes:
    sounds, header_of = AudioProbes(np.zeros(len(spans), RECORD)), cache(_header)
    for place, span in enumerate(spans):
        warnings: list[str] = []
        try:
            sounds.records[place] = _record(span, header_of(span.source), warnings.append)
        except ClipError as error:
            sounds.errors[place] = str(error).removeprefix(f"{span.source}: ")
        else:
            if warnings:
                sounds.warnings[place] = [
                    one.removeprefix(f"{span.source}: ") for one in dict.fromkeys(warnings)
                ]
    return sounds


def _header(file: AudioSource) -> Header:
    header = read_header(file)
    if math.isfinite(header.seconds) or isinstance(file, AudioArray):
        return header
    return header._replace(seconds=last_timestamp(file))


@dataclass(frozen=True)
class _Reading:
    end: float
    digest: int
    outline: Outline


def _record(span: Span, header: Header, warn: Callable[[str], None]) -> tuple:
    stated = min(header.seconds, span.end or math.inf) - span.start
    sampled = _sampled(span, stated, warn) if WHOLE_SECONDS < stated <= MOST_SECONDS else None
    heard = sampled or _read(stream_audio(span, warn))
    form = header.codec, header.rate, header.channels
    return *form, heard.end - span.start, bool(sampled), heard.digest, *heard.outline


def _sampled(span: Span, seconds: float, warn: Callable[[str], None]) -> _Reading | None:
    """None if all of it must be heard: it ends before its header says, or the samples hold no sound."""
    starts = [span.start + share * seconds - SAMPLE_SECONDS / 2 for share in _SAMPLED_AT]
    samples = [replace(span, start=start, end=start + SAMPLE_SECONDS) for start in starts]
    with suppress(ClipError):
        heard = _read(block for sample in samples for block in stream_audio(sample, warn))
        if heard.outline.level_db >= SILENT_DB and heard.outline.range_db >= STEADY_DB:
            ending = replace(span, start=span.start + seconds - _ENDING_SECONDS)
            return replace(heard, end=max(block.end for block in stream_audio(ending, warn)))
    return None


def _read(blocks: Iterable[Audio]) -> _Reading:
    """The digest is of the samples that `train` compares. Of many minutes, the loudest is outlined."""
    digest, end, held = hashlib.sha256(), 0.0, list[Audio]()
    for block in blocks:
        digest.update(block.samples.tobytes())
        end = max(end, block.end)
        held.append(block)
        if sum(one.duration for one in held) > _OUTLINED_SECONDS:
            held = [max(held, key=lambda one: np.ptp(one.samples))]
    samples = np.concatenate([one.samples for one in held])
    return _Reading(end, int.from_bytes(digest.digest()[:8], signed=True), outline(samples))


_USUAL_BATCH, _LARGEST_BATCH = 32, 128
_WORTH_PROCESSES_ROWS = 100


class _CacheEntry(NamedTuple):
    """`due` are those of the `places` that the cache's entry under `key` does not settle."""

    key: str
    places: list[int]
    due: list[int]


def probe_rows(rows: Sequence[Row], options: Options) -> AudioProbes:
    sounds, store = AudioProbes(np.zeros(len(rows), RECORD)), Cache(options.cache)
    jobs = count_cores(options.machine.cores)
    batches = [batch for one in _batches(rows) if (batch := _recall(one, store, sounds)).due]
    total = sum(len(batch.due) for batch in batches)

    def heard() -> Iterator[int]:
        tasks = ([span for place in batch.due if (span := rows[place].span)] for batch in batches)
        with ExitStack() as stack:
            results: Iterator[AudioProbes] = map(probe_spans, tasks)
            if jobs > 1 and total >= _WORTH_PROCESSES_ROWS:
                pool = stack.enter_context(local_pool([Placement()] * jobs))
                results = ordered_map(pool, probe_spans, tasks, ahead=8 * jobs)
            for batch, result in zip(batches, results, strict=True):
                _keep(batch, result, store, sounds)
                yield from batch.due

    for _ in track(heard(), "Listening", total=total, show=options.progress):
        pass
    return sounds


def _batches(rows: Sequence[Row]) -> Iterator[dict[int, Span]]:
    """The spans themselves say where a batch ends, so a row that is added or removed changes one batch."""
    batch: dict[int, Span] = {}
    for place, row in enumerate(rows):
        if row.span and not row.error:
            batch[place] = row.span
            if len(batch) == _LARGEST_BATCH or not zlib.crc32(ascii(row.span).encode()) % _USUAL_BATCH:
                yield batch
                batch = {}
    if batch:
        yield batch


def _recall(spans: dict[int, Span], store: Cache, sounds: AudioProbes) -> _CacheEntry:
    key, places = cache_key("check", VERSION, [_state(span) for span in spans.values()]), list(spans)
    if kept := store.get(key):
        sounds.records[places] = np.frombuffer(kept, RECORD)
    return _CacheEntry(key, places, [place for place in places if not sounds.records["seconds"][place]])


def _state(span: Span) -> list[object]:
    """Goes by the file's times and not by its content, since a long file is not read to its end."""
    if isinstance(span.source, MemoryAudio):
        return [ascii(span)]
    try:
        found = span.source.stat()
    except OSError:
        return []
    return [ascii(span), found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns]


def _keep(batch: _CacheEntry, heard: AudioProbes, store: Cache, sounds: AudioProbes) -> None:
    """A row that failed or gave a warning is left blank in the cache, and so is heard again next time."""
    sounds.records[batch.due] = heard.records
    sounds.errors |= {batch.due[place]: error for place, error in heard.errors.items()}
    sounds.warnings |= {batch.due[place]: warnings for place, warnings in heard.warnings.items()}
    if len(heard.errors) + len(heard.warnings) < len(batch.due):
        records = sounds.records[batch.places]
        records["seconds"][[place in sounds.warnings for place in batch.places]] = 0
        store.put(batch.key, records.tobytes())
