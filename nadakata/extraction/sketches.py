"""Listening to every row on all cores, and remembering it, since a sheet is checked again after each mend."""

import zlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from typing import NamedTuple

import numpy as np

from nadakata.core.audio import MemoryAudio
from nadakata.core.machine import count_cores
from nadakata.core.options import Options
from nadakata.core.progress import track
from nadakata.core.row import Row, Span
from nadakata.extraction.sounds import RECORD, VERSION, Sounds, listen
from nadakata.io.cache import Cache, cache_key
from nadakata.workers.local import Placement, local_pool
from nadakata.workers.pool import ordered_map

_USUAL_BATCH, _LARGEST_BATCH = 32, 128
_WORTH_PROCESSES_ROWS = 100


class _Batch(NamedTuple):
    """`due` are those of the `places` that the cache's entry under `key` does not settle."""

    key: str
    places: list[int]
    due: list[int]


def listen_to_rows(rows: Sequence[Row], options: Options) -> Sounds:
    sounds, store = Sounds(np.zeros(len(rows), RECORD)), Cache(options.cache)
    jobs = count_cores(options.machine.cores)
    batches = [batch for one in _batches(rows) if (batch := _recall(one, store, sounds)).due]
    total = sum(len(batch.due) for batch in batches)

    def heard() -> Iterator[int]:
        tasks = ([span for place in batch.due if (span := rows[place].span)] for batch in batches)
        with ExitStack() as stack:
            results: Iterator[Sounds] = map(listen, tasks)
            if jobs > 1 and total >= _WORTH_PROCESSES_ROWS:
                pool = stack.enter_context(local_pool([Placement()] * jobs))
                results = ordered_map(pool, listen, tasks, ahead=8 * jobs)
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


def _recall(spans: dict[int, Span], store: Cache, sounds: Sounds) -> _Batch:
    key, places = cache_key("check", VERSION, [_state(span) for span in spans.values()]), list(spans)
    if kept := store.get(key):
        sounds.records[places] = np.frombuffer(kept, RECORD)
    return _Batch(key, places, [place for place in places if not sounds.records["seconds"][place]])


def _state(span: Span) -> list[object]:
    """Goes by the file's times and not by its content, since a long file is not read to its end."""
    if isinstance(span.source, MemoryAudio):
        return [ascii(span)]
    try:
        found = span.source.stat()
    except OSError:
        return []
    return [ascii(span), found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns]


def _keep(batch: _Batch, heard: Sounds, store: Cache, sounds: Sounds) -> None:
    """A row that failed or gave a warning is left blank in the cache, and so is heard again next time."""
    sounds.records[batch.due] = heard.records
    sounds.errors |= {batch.due[place]: error for place, error in heard.errors.items()}
    sounds.warnings |= {batch.due[place]: warnings for place, warnings in heard.warnings.items()}
    if len(heard.errors) + len(heard.warnings) < len(batch.due):
        records = sounds.records[batch.places]
        records["seconds"][[place in sounds.warnings for place in batch.places]] = 0
        store.put(batch.key, records.tobytes())
