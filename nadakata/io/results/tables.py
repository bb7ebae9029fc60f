"""Writing results as .csv, .jsonl, .parquet or .xlsx, so that text stays text."""

import datetime as dt
import json
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import groupby
from pathlib import Path
from typing import Any, TextIO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from nadakata.core.errors import UsageError, unknown_choice
from nadakata.io.atomic import atomic_file, check_writable, scratch_folder
from nadakata.io.results.cells import Parts, as_text, plain_value, rows_of
from nadakata.io.tables.cells import escape_formula

_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]')  # A spreadsheet set to split at semicolons must not split a cell.

# A group costs every column some bytes of the footer, which stays in memory until the end.
_GROUP_CELLS, _FEWEST_GROUP_ROWS, _MOST_GROUP_ROWS = 1 << 20, 1024, 8192

_MOST_ROWS, _MOST_COLUMNS, _MOST_CHARACTERS, _LARGEST_INTEGER = 1_048_575, 16_384, 32_767, 10**15
_DATES = {dt.date: "yyyy-mm-dd", dt.datetime: "yyyy-mm-dd hh:mm:ss", pd.Timestamp: "yyyy-mm-dd hh:mm:ss"}

_PART_CELLS, _FEWEST_PART_ROWS, _MOST_PART_ROWS = 200_000, 64, 1000


def write_table(table: pd.DataFrame | Parts, path: str | Path) -> None:
    """Write `table`, without its index, in the format of the extension. It appears only when complete."""
    check_output(path, rows=len(table) if isinstance(table, pd.DataFrame) else 0)
    with atomic_file(path) as draft:
        _WRITERS[Path(path).suffix.lower()](_in_parts(table), draft)


def check_output(path: str | Path, extra_suffixes: Iterable[str] = (), *, rows: int = 0) -> None:
    """Raise UsageError, before any work starts, unless so many `rows` can be written to `path`."""
    known, suffix = [*_WRITERS, *extra_suffixes], Path(path).suffix
    if suffix.lower() not in map(str.lower, known):
        raise unknown_choice("output format", suffix or str(path), known)
    if suffix.lower() == ".xlsx":
        check_fits(rows)
    check_writable(path)


def rows_per_batch(columns: int) -> int:
    """How many rows of so many columns to handle at once: few enough to take little memory as text."""
    return min(max(_PART_CELLS // max(columns, 1), _FEWEST_PART_ROWS), _MOST_PART_ROWS)


def _in_parts(table: pd.DataFrame | Parts) -> Parts:
    if not isinstance(table, pd.DataFrame):
        return table
    step = rows_per_batch(table.shape[1])
    return [table.iloc[first : first + step] for first in range(0, max(len(table), 1), step)]


def _write_csv(parts: Parts, path: Path) -> None:
    with path.open("w", encoding="utf-8", newline="") as stream:
        write_csv(parts, stream)


def write_csv(parts: Parts, stream: TextIO) -> None:
    """Write CSV in which a cell that a spreadsheet would compute begins with an apostrophe."""
    for index, part in enumerate(parts):
        if not index:
            stream.write(",".join(map(_cell, part.columns)) + "\n")
        if part.size:
            stream.writelines((",".join(runs) or '""') + "\n" for runs in zip(*_runs(part), strict=True))


def _runs(part: pd.DataFrame) -> Iterator[list[str]]:
    """Each line's text for one column, or for neighbouring columns of numbers."""
    first = 0
    for kind, same in groupby(part.dtypes):
        columns = part.iloc[:, first : (first := first + len(list(same)))]
        if isinstance(kind, np.dtype) and kind in (np.float32, np.float64, np.int64):
            yield _numbers(columns.to_numpy())
        else:
            yield from (list(map(_cell, column.tolist())) for _, column in columns.items())


def _numbers(values: np.ndarray) -> list[str]:
    # Arrow prints numbers many times faster than pandas, and a table of features holds millions.
    cells = pa.array(values.ravel(), from_pandas=True).cast(pa.string()).fill_null("")
    lines = pa.ListArray.from_arrays(np.arange(len(values) + 1) * values.shape[1], cells)
    return pc.binary_join(lines, ",").to_pylist()


def _cell(cell: object) -> str:
    text = escape_formula(as_text(cell) or "")
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def _write_jsonl(parts: Parts, path: Path) -> None:
    with path.open("w", encoding="utf-8", newline="") as stream:
        for part in parts:
            names = [str(name) for name in part.columns]
            for row in rows_of(part):
                record = dict(zip(names, map(plain_value, row), strict=True))
                stream.write(json.dumps(record, ensure_ascii=False) + "\n")


def write_parquet(parts: Parts, path: Path) -> None:
    """Write Parquet, whose columns have one type each, however mixed the user's cells are."""
    import pyarrow.parquet as pq

    schema = _schema(parts)
    with path.open("wb") as stream, pq.ParquetWriter(stream, schema) as writer:
        for group in _groups(parts):
            columns = zip(group.items(), schema.types, strict=True)
            writer.write_table(pa.table([_as(kind, column) for (_, column), kind in columns], schema=schema))


def _schema(parts: Parts) -> pa.Schema:
    """The columns' types. A column of objects may show its type in any part."""
    names: list[str] = []
    types: dict[int, pa.DataType] = {}
    long_integers = set()  # A float would lose their last digits.
    for part in parts:
        names = names or [str(name) for name in part.columns]
        for index, kind in enumerate(part.dtypes):
            if index not in types or kind == "object":
                found = _array(part.iloc[:, index]).type
                types[index] = _common(types.get(index, found), found)
                if pa.types.is_integer(found) and part.iloc[:, index].dropna().abs().gt(2**53).any():
                    long_integers.add(index)
    for index in long_integers:
        types[index] = pa.string() if pa.types.is_floating(types[index]) else types[index]
    return pa.schema(zip(names, types.values(), strict=True))


def _common(one: pa.DataType, other: pa.DataType) -> pa.DataType:
    try:
        schemas = [pa.schema({"": kind}) for kind in (one, other)]
        return pa.unify_schemas(schemas, promote_options="permissive").types[0]
    except pa.ArrowException:
        return pa.string()


def _groups(parts: Parts) -> Iterator[pd.DataFrame]:
    group: list[pd.DataFrame] = []
    for part in parts:
        group.append(part)
        rows = sum(map(len, group))
        if rows >= _MOST_GROUP_ROWS or (rows >= _FEWEST_GROUP_ROWS and rows * part.shape[1] >= _GROUP_CELLS):
            yield pd.concat(group)
            group = []
    if group:
        yield pd.concat(group)


def _as(kind: pa.DataType, column: pd.Series) -> pa.Array:
    array = _array(column)
    if array.type == kind:
        return array
    return _texts(column) if kind == pa.string() else array.cast(kind, safe=False)


def _array(column: pd.Series) -> pa.Array:
    try:
        return pa.array(column, from_pandas=True)
    except (pa.ArrowException, OverflowError, UnicodeError):
        return _texts(column)


def _texts(column: pd.Series) -> pa.Array:
    return pa.array([as_text(cell) for cell in column], pa.string())


def check_fits(rows: int, columns: int = 0) -> None:
    """Raise UsageError unless a worksheet holds so many rows and columns."""
    if rows > _MOST_ROWS or columns > _MOST_COLUMNS:
        raise UsageError(
            f"This table does not fit in .xlsx, which holds {_MOST_ROWS:,} rows and {_MOST_COLUMNS:,} "
            "columns. Write .csv or .parquet."
        )


def write_xlsx(parts: Parts, path: Path) -> None:
    """Write a workbook in which text stays text, in constant memory."""
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError

    with scratch_folder() as scratch, path.open("wb") as stream:
        settings = {"constant_memory": True, "tmpdir": scratch, "remove_timezone": True, "use_zip64": True}
        book = Workbook(stream, settings)
        sheet = book.add_worksheet()
        try:
            _write_rows(
                sheet, parts, {kind: book.add_format({"num_format": p}) for kind, p in _DATES.items()}
            )
            book.close()
        except FileCreateError as error:
            raise error.args[0] from None
        finally:
            with suppress(OSError):
                sheet.row_data_fh.close()


def _write_rows(sheet: Any, parts: Parts, date_formats: dict[type, Any]) -> None:
    sheet.freeze_panes(1, 0)
    written = 0
    for part in parts:
        check_fits(written + len(part), part.shape[1])
        for index, name in enumerate(() if written else part.columns):
            _write_cell(sheet, 0, index, str(name))
        for line, row in enumerate(rows_of(part), start=written + 1):
            for index, cell in enumerate(row):
                if type(cell) in date_formats and getattr(cell, "tzinfo", None) is None:
                    sheet.write_datetime(line, index, cell, date_formats[type(cell)])
                else:
                    _write_cell(sheet, line, index, plain_value(cell))
        written += len(part)


def _write_cell(sheet: Any, line: int, index: int, value: object) -> None:
    if isinstance(value, bool):
        sheet.write_boolean(line, index, value)
    elif isinstance(value, float) or (isinstance(value, int) and abs(value) < _LARGEST_INTEGER):
        sheet.write_number(line, index, value)
    elif text := as_text(value):
        if len(text) > _MOST_CHARACTERS:
            raise UsageError(
                f"Row {line} has a cell of {len(text):,} characters, and .xlsx holds {_MOST_CHARACTERS:,}. "
                "Write .csv, .jsonl or .parquet."
            )
        if text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter would copy it in as markup.
            sheet.write_rich_string(line, index, text[:1], text[1:2], text[2:])
        else:
            sheet.write_string(line, index, text)


_WRITERS: dict[str, Callable[[Parts, Path], None]] = {
    ".csv": _write_csv,
    ".jsonl": _write_jsonl,
    ".parquet": write_parquet,
    ".xlsx": write_xlsx,
}
