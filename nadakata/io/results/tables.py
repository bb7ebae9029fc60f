"""Writing results as .csv, .jsonl, .parquet or .xlsx, so that text stays text."""

import datetime as dt
import io
import json
import math
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, TextIO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from nadakata.core.errors import UsageError, unknown_choice
from nadakata.io.atomic import atomic_file, check_writable
from nadakata.io.formulas import guard
from nadakata.io.sheets.cells import is_missing

_CELLS_AT_ONCE = 4_000_000
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]')  # A spreadsheet set to split at semicolons must not split a cell.
_XLSX_ROWS, _XLSX_COLUMNS, _XLSX_CHARACTERS, _XLSX_LARGEST_INTEGER = 1_048_575, 16_384, 32_767, 10**15


def check_output(path: str | Path, extra_suffixes: Iterable[str] = ()) -> None:
    """Raise UsageError, before any work starts, if `path` has an unknown extension or cannot be written."""
    known = [*_WRITERS, *extra_suffixes]
    if Path(path).suffix.lower() not in (suffix.lower() for suffix in known):
        raise unknown_choice("output format", Path(path).suffix or str(path), known)
    check_writable(path)


def write_table(frame: pd.DataFrame, path: str | Path) -> None:
    """Write `frame`, without its index, in the format of the extension. It appears only when complete."""
    check_output(path)
    with atomic_file(path) as draft:
        _WRITERS[Path(path).suffix.lower()](frame, draft)


def write_csv(frame: pd.DataFrame, text_stream: TextIO) -> None:
    """Write CSV in which a cell that a spreadsheet would compute begins with an apostrophe."""
    text_stream.write(",".join(_csv_cell(name) for name in frame.columns) + "\n")
    for part in _parts(frame):
        cells = [_csv_column(column) for _, column in part.items()]
        lines = pc.binary_join_element_wise(*cells, ",", null_handling="replace")
        text_stream.writelines((line or '""') + "\n" for line in lines.to_pylist())


def _parts(frame: pd.DataFrame) -> Iterator[pd.DataFrame]:
    step = min(max(_CELLS_AT_ONCE // max(frame.shape[1], 1), 1), 10_000)
    return (frame.iloc[first : first + step] for first in range(0, len(frame) if frame.size else 0, step))


def _csv_column(column: pd.Series) -> pa.Array:
    # Arrow prints numbers many times faster than pandas, and a table of features holds millions.
    if isinstance(column.dtype, np.dtype) and column.dtype in (np.float32, np.float64, np.int64):
        return pa.array(column.to_numpy(), from_pandas=True).cast(pa.string())
    return pa.array([_csv_cell(cell) for cell in column.tolist()], pa.string())


def _csv_cell(cell: object) -> str:
    text = guard(as_text(cell) or "")
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def _plain(cell: Any) -> Any:
    """The cell as None, a bool, a number, a string, a list or a dictionary."""
    if isinstance(cell, str):
        # A file name that is not UTF-8 holds lone surrogates, which no format can store.
        return cell if cell.isascii() else cell.encode(errors="backslashreplace").decode()
    if is_missing(cell):
        return None
    if isinstance(cell, np.ndarray | np.number | np.bool_):
        cell = cell.tolist()
    if isinstance(cell, list | tuple):
        return [_plain(item) for item in cell]
    if isinstance(cell, dict):
        return {str(key): _plain(value) for key, value in cell.items()}
    if isinstance(cell, dt.timedelta):
        return cell.total_seconds()
    is_number = isinstance(cell, int) or (isinstance(cell, float) and math.isfinite(cell))
    return cell if is_number else _plain(str(cell))


def as_text(cell: object) -> str | None:
    value = _plain(cell)
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False)
    return None if value is None else str(value)


def _write_csv_file(frame: pd.DataFrame, path: Path) -> None:
    with path.open("w", encoding="utf-8", newline="") as stream:
        write_csv(frame, stream)


def _write_jsonl(frame: pd.DataFrame, path: Path) -> None:
    names = [str(name) for name in frame.columns]
    with path.open("w", encoding="utf-8", newline="") as stream:
        for row in _rows(frame):
            record = dict(zip(names, map(_plain, row), strict=True))
            stream.write(json.dumps(record, ensure_ascii=False) + "\n")


def _rows(frame: pd.DataFrame) -> Iterator[np.ndarray]:
    for part in _parts(frame):
        yield from part.astype(object).to_numpy()


def _write_parquet(frame: pd.DataFrame, path: Path) -> None:
    import pyarrow.parquet as pq

    columns = [_parquet_column(column) for _, column in frame.items()]
    pq.write_table(pa.table(columns, names=[str(name) for name in frame.columns]), path)


def _parquet_column(column: pd.Series) -> pa.Array:
    try:
        return pa.array(column, from_pandas=True)
    except (pa.ArrowException, OverflowError, UnicodeError):  # A Parquet column has one type.
        return pa.array([as_text(cell) for cell in column], pa.string())


def _write_xlsx(frame: pd.DataFrame, path: Path) -> None:
    import xlsxwriter

    if len(frame) > _XLSX_ROWS or frame.shape[1] > _XLSX_COLUMNS:
        raise UsageError(
            f"A table of {len(frame):,} rows and {frame.shape[1]:,} columns does not fit in .xlsx, "
            f"which holds {_XLSX_ROWS:,} and {_XLSX_COLUMNS:,}. Write .csv or .parquet."
        )
    packed = io.BytesIO()
    book = xlsxwriter.Workbook(packed, {"in_memory": True, "remove_timezone": True})
    sheet = book.add_worksheet()
    sheet.freeze_panes(1, 0)
    dates = {dt.date: "yyyy-mm-dd", dt.datetime: "yyyy-mm-dd hh:mm:ss", pd.Timestamp: "yyyy-mm-dd hh:mm:ss"}
    formats = {kind: book.add_format({"num_format": pattern}) for kind, pattern in dates.items()}
    for place, name in enumerate(frame.columns):
        _write_xlsx_cell(sheet, 0, place, str(name))
    for line, row in enumerate(_rows(frame), start=1):
        for place, cell in enumerate(row):
            if type(cell) in formats and getattr(cell, "tzinfo", None) is None:
                sheet.write_datetime(line, place, cell, formats[type(cell)])
            else:
                _write_xlsx_cell(sheet, line, place, _plain(cell))
    book.close()
    path.write_bytes(packed.getbuffer())


def _write_xlsx_cell(sheet: Any, line: int, place: int, value: object) -> None:
    if isinstance(value, bool):
        sheet.write_boolean(line, place, value)
    elif isinstance(value, float) or (isinstance(value, int) and abs(value) < _XLSX_LARGEST_INTEGER):
        sheet.write_number(line, place, value)
    elif text := as_text(value):
        if len(text) > _XLSX_CHARACTERS:
            raise UsageError(
                f"Row {line} has a cell of {len(text):,} characters, and .xlsx holds {_XLSX_CHARACTERS:,}. "
                "Write .csv, .jsonl or .parquet."
            )
        if text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter would copy it in as markup.
            sheet.write_rich_string(line, place, text[:1], text[1:2], text[2:])
        else:
            sheet.write_string(line, place, text)


_WRITERS: dict[str, Callable[[pd.DataFrame, Path], None]] = {
    ".csv": _write_csv_file,
    ".jsonl": _write_jsonl,
    ".parquet": _write_parquet,
    ".xlsx": _write_xlsx,
}
