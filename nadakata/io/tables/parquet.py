"""Parquet files, measured before they are unpacked."""

from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from nadakata.core.errors import UsageError
from nadakata.core.limits import MOST_SHEET_MEGABYTES
from nadakata.io.tables.base import Sheet, check_shape, sheet_from_frame

_ROWS_AT_ONCE = 1024
_MOST_BYTES = MOST_SHEET_MEGABYTES * 10**6


def read_parquet(path: Path) -> Sheet:
    """Read a Parquet file that is within the limits. Raises UsageError."""
    try:
        with _open(path) as file:
            check_shape(path, file.metadata.num_rows, file.metadata.num_columns)
            if (size := _unpacked_bytes(path, file)) > _MOST_BYTES:
                raise UsageError(
                    f"Cannot read {path}: it unpacks to {size / 10**6:,.0f} MB, and the limit is "
                    f"{MOST_SHEET_MEGABYTES:,} MB."
                )
            batches = file.iter_batches(_ROWS_AT_ONCE, use_threads=False)
            table = pa.Table.from_batches(batches, file.schema_arrow)
        table.validate(full=True)  # Or text that is not UTF-8 would fail only when its row is reached.
        frame = table.to_pandas(integer_object_nulls=True, use_threads=False)
    except (pa.ArrowException, OSError, ValueError, KeyError, TypeError) as error:
        # The last three come from damage to the note that pandas leaves in the file.
        raise UsageError(f"Cannot read {path} as Parquet: {error}") from error
    return sheet_from_frame(frame, str(path), str(path))


def _open(path: Path, **options: Any) -> Any:
    import pyarrow.parquet as pq

    return pq.ParquetFile(path, pre_buffer=False, buffer_size=2**16, **options)


def _unpacked_bytes(path: Path, file: Any) -> int:
    """A value that repeats is stored once, so the sizes that the file states can be far too small."""
    metadata = file.metadata
    stated = sum(metadata.row_group(number).total_byte_size for number in range(metadata.num_row_groups))
    if stated > _MOST_BYTES:
        return int(stated)
    size = 0
    for number in range(metadata.num_row_groups):
        # Reading a row raises for a damaged column's description. Asking for it would end the process.
        next(file.iter_batches(1, [number], use_threads=False), None)
        chunks = list(map(metadata.row_group(number).column, range(metadata.num_columns)))
        size += sum(max(chunk.total_uncompressed_size, 8 * chunk.num_values) for chunk in chunks)
        for chunk in chunks:
            is_text = chunk.physical_type == "BYTE_ARRAY" and "DELTA" not in "".join(chunk.encodings)
            if is_text and chunk.has_dictionary_page and size <= _MOST_BYTES:
                size += _repeated_bytes(path, metadata, number, chunk)
    return size


def _repeated_bytes(path: Path, metadata: Any, group: int, chunk: Any) -> int:
    """Counting is costly, and needless where the longest value would fit in each of the file's cells."""
    columns, cells = [chunk.path_in_schema], metadata.num_rows * metadata.num_columns
    with _open(path, metadata=metadata, read_dictionary=columns) as file:
        first = islice(file.iter_batches(1, [group], columns, use_threads=False), 1)
        longest = (pc.max(pc.binary_length(one.dictionary)).as_py() or 0 for one in _coded(first))
        if max(longest, default=_MOST_BYTES) * max(cells, chunk.num_values) < _MOST_BYTES:
            return 0
        batches = file.iter_batches(64 * _ROWS_AT_ONCE, [group], columns, use_threads=False)
        lengths = (pc.binary_length(one.dictionary).take(one.indices) for one in _coded(batches))
        return sum(pc.sum(part, min_count=0).as_py() for part in lengths)


def _coded(arrays: Iterable[Any]) -> Iterator[pa.DictionaryArray]:
    """The dictionaries among `arrays`, or inside their batches, structs and lists."""
    for array in arrays:
        if isinstance(array, pa.DictionaryArray):
            yield array
        elif isinstance(array, pa.RecordBatch):
            yield from _coded(array.columns)
        elif isinstance(array, pa.StructArray):
            yield from _coded(array.flatten())
        elif isinstance(array, pa.ListArray | pa.LargeListArray):
            yield from _coded([array.values])
