"""Parquet files, measured before they are unpacked."""

from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from nadakata.core.errors import UsageError
from nadakata.core.limits import MOST_SHEET_MEGABYTES
from nadakata.io.sheets.tables import Sheet, check_shape, sheet_from_frame

_ROWS_AT_ONCE = 4096


def read_parquet(path: Path) -> Sheet:
    import pyarrow.parquet as pq

    try:
        with pq.ParquetFile(path) as file:
            _check_unpacked(path, file.metadata)
            batches = file.iter_batches(_ROWS_AT_ONCE, use_threads=False)
            table = pa.Table.from_batches(batches, file.schema_arrow)
        frame = table.to_pandas(integer_object_nulls=True, use_threads=False)
    except (pa.ArrowException, OSError, ValueError, KeyError, TypeError) as error:
        # The last three come from damage to the note that pandas leaves in the file.
        raise UsageError(f"Cannot read {path} as Parquet: {error}") from error
    return sheet_from_frame(frame, str(path))


def _check_unpacked(path: Path, metadata: Any) -> None:
    """A value that repeats is stored once, so the sizes that the file states can be far too small."""
    import pyarrow.parquet as pq

    check_shape(path, metadata.num_rows, metadata.num_columns)
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    chunks = [group.column(at) for group in groups for at in range(group.num_columns)]
    size = sum(max(chunk.total_uncompressed_size, 8 * chunk.num_values) for chunk in chunks)
    texts = {chunk.path_in_schema for chunk in chunks if chunk.physical_type == "BYTE_ARRAY"}
    coded = {chunk.path_in_schema for chunk in chunks if chunk.has_dictionary_page}
    delta = {chunk.path_in_schema for chunk in chunks if "DELTA" in "".join(chunk.encodings)}
    most = MOST_SHEET_MEGABYTES * 10**6
    if size <= most and (columns := sorted(texts & coded - delta)):
        with pq.ParquetFile(path, read_dictionary=columns) as file:
            batches = file.iter_batches(16 * _ROWS_AT_ONCE, columns=columns, use_threads=False)
            size = max(size, sum(_decoded_bytes(array) for batch in batches for array in batch.columns))
    if size > most:
        raise UsageError(
            f"Cannot read {path}: it unpacks to {size / 10**6:,.0f} MB, and the limit is "
            f"{MOST_SHEET_MEGABYTES:,} MB."
        )


def _decoded_bytes(array: pa.Array) -> int:
    if isinstance(array, pa.DictionaryArray):
        return int(pc.sum(pc.binary_length(array.dictionary).take(array.indices), min_count=0).as_py())
    if isinstance(array, pa.StructArray):
        return sum(map(_decoded_bytes, array.flatten()))
    if isinstance(array, pa.ListArray | pa.LargeListArray):
        return _decoded_bytes(array.values)
    return int(array.nbytes)
