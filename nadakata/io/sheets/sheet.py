"""A manifest's file as a table of its cells, unchanged."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from nadakata.core.errors import UsageError
from nadakata.io.sheets.cells import cell_text
from nadakata.io.sheets.delimited import read_delimited
from nadakata.io.sheets.records import Record, find_header, is_blank
from nadakata.io.text_files import read_text

_DELIMITED = (".csv", ".tsv", ".txt")
_JSON_LINES = (".jsonl", ".ndjson")
_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
SHEET_SUFFIXES = (*_DELIMITED, *_JSON_LINES, *_WORKBOOKS, ".parquet")


@dataclass(frozen=True, eq=False)
class Sheet:
    """For messages, `where` names the header's place and `places` each row's."""

    table: pd.DataFrame
    where: str
    places: Sequence[str]


def read_sheet(path: Path, expected: frozenset[str]) -> Sheet:
    """Read any of `SHEET_SUFFIXES`. The `expected` headers tell the header from the titles above it."""
    suffix = path.suffix.lower()
    if suffix in _DELIMITED:
        return _from_records(path, read_delimited(path, expected), "line")
    if suffix in _WORKBOOKS:
        return _from_records(path, _read_workbook(path, expected), "row")
    return _read_json_lines(path) if suffix in _JSON_LINES else _read_parquet(path)


def sheet_from_frame(frame: pd.DataFrame, name: str) -> Sheet:
    """A named index, as after `set_index("file")`, becomes columns again."""
    named = all(level is not None and level not in frame.columns for level in frame.index.names)
    return Sheet(
        frame.reset_index() if named else frame.copy(deep=False),
        name,
        [f"row {n}" for n in range(1, len(frame) + 1)],
    )


def _from_records(path: Path, records: list[Record], unit: str) -> Sheet:
    """The first record is the header. Blank records and repeats of the header are left out."""
    if not records:
        raise UsageError(f"{path} is empty.")
    (header_line, header), *body = records
    repeats = header if len(header) > 1 else None
    body = [(line, cells) for line, cells in body if not is_blank(cells) and cells != repeats]
    names, columns = [], []
    for place, name in enumerate(map(cell_text, header)):
        cells = [row[place] for _, row in body]
        if name or not is_blank(cells):
            names.append(name or f"column {place + 1}")
            columns.append(pd.Series(cells, dtype=object))
    table = pd.DataFrame(dict(enumerate(columns))).set_axis(names, axis="columns")
    return Sheet(table, f"{path}, {unit} {header_line}", [f"{unit} {line}" for line, _ in body])


def _read_workbook(path: Path, expected: frozenset[str]) -> list[Record]:
    """The first visible worksheet that has the most of the expected headers."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        with CalamineWorkbook.from_path(path) as book:
            shown = [
                sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible
            ]
            grids = [_grid(book, name, merges=path.suffix.lower() != ".ods") for name in shown]
    except (CalamineError, OSError) as error:
        raise UsageError(f"Cannot read {path} as a workbook: {error}.") from error
    headers = [(find_header(grid, expected), grid) for grid in grids]
    if not (found := [(header, grid) for header, grid in headers if header]):
        return []
    header, grid = max(found, key=lambda pair: pair[0].known)
    return grid[header.line - 1 :]


def _grid(book: Any, name: str, *, merges: bool) -> list[Record]:
    """A cell merged down several rows, as a speaker's name often is, belongs to each of them."""
    sheet = book.get_sheet_by_name(name, load_merged_cells=merges)
    rows = [list(map(_workbook_cell, cells)) for cells in sheet.to_python(skip_empty_area=False)]
    for (top, left), (bottom, _) in sheet.merged_cell_ranges if merges else ():
        for cells in rows[top + 1 : bottom + 1]:
            cells[left : left + 1] = rows[top][left : left + 1]
    return list(enumerate(rows, start=1))


def _workbook_cell(cell: object) -> object:
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**53:
        return int(cell)  # A workbook stores every number as a float.
    return None if cell == "" else cell


def _read_json_lines(path: Path) -> Sheet:
    rows: dict[str, dict[str, Any]] = {}
    for number, line in enumerate(read_text(path).split("\n"), start=1):
        if not line.strip():
            continue
        try:
            row = json.loads(line)
        except (ValueError, RecursionError) as error:
            raise UsageError(
                f"{path}, line {number}: not valid JSON ({getattr(error, 'msg', error)})."
            ) from None
        if not isinstance(row, dict):
            raise UsageError(
                f'{path}, line {number}: each line must be one object, like {{"file": "a.wav"}}.'
            )
        rows[f"line {number}"] = row
    if not rows:
        raise UsageError(f"{path} is empty.")
    names = dict.fromkeys(name for row in rows.values() for name in row)
    columns = {name: pd.Series([row.get(name) for row in rows.values()], dtype=object) for name in names}
    return Sheet(pd.DataFrame(columns), f"{path}, {next(iter(rows))}", list(rows))


def _read_parquet(path: Path) -> Sheet:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        frame = pq.read_table(path).to_pandas(integer_object_nulls=True)
    except (pa.ArrowException, OSError) as error:
        raise UsageError(f"Cannot read {path} as Parquet: {error}") from error
    return sheet_from_frame(frame, str(path))
