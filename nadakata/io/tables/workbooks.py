"""Excel and OpenDocument workbooks."""

from collections.abc import Collection, Iterator
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from nadakata.core.errors import UsageError, log
from nadakata.io.tables.columns import header_key
from nadakata.io.tables.records import DETAIL_ROLES, HEADER_WITHIN, Record, find_header
from nadakata.io.tables.workbook_size import check_workbook

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")


class _Table(NamedTuple):
    """A worksheet from its header on. `keys` are the header's cells as `header_key` gives them."""

    name: str
    known: int
    keys: frozenset[str]
    records: Iterator[Record]


def read_workbook(path: Path, expected: frozenset[str]) -> dict[str, Iterator[Record]]:
    """By name and from its header on, the visible worksheet with the most expected headers, and its like."""
    tables = [table for sheet, merges in _worksheets(path) if (table := _table(sheet, merges, expected))]
    if not tables:
        return {}
    best = max(tables, key=lambda table: table.known)
    content = best.keys & expected - DETAIL_ROLES
    chosen = {}
    for table in tables:
        # A later month may have gained or lost a column. A summary or a list of results has other ones.
        shared = table.keys & best.keys
        alike = shared in (table.keys, best.keys) or 2 * len(shared) >= len(table.keys | best.keys)
        if table is best or (content & table.keys and alike):
            chosen[table.name] = table.records
        elif table.keys & expected - DETAIL_ROLES:
            log.warning(
                f"{path}: worksheet '{table.name}' has other headers than '{best.name}', and is left out."
            )
    return chosen


def _table(sheet: Any, merges: list[Any], expected: frozenset[str]) -> _Table | None:
    if not (header := find_header(islice(_records(sheet, merges), HEADER_WITHIN), expected)):
        return None
    _, names = next(islice(_records(sheet, merges), header.line - 1, None))
    keys = list(map(header_key, names))
    times = {at for at, key in enumerate(keys) if key in ("start", "end")}
    records = islice(_records(sheet, merges, times), header.line - 1, None)
    return _Table(sheet.name, header.known, frozenset(keys) - {""}, records)


def filled_rows(path: Path) -> Iterator[list[Any]]:
    """The rows of the first visible worksheet that holds anything, for a workbook without headers."""
    filled = (sheet for sheet, _ in _worksheets(path) if sheet.start)
    return (cells for sheet in islice(filled, 1) for _, cells in _records(sheet, []))


def _worksheets(path: Path) -> Iterator[tuple[Any, list[Any]]]:
    """Each visible worksheet, with its merged cells."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    check_workbook(path)
    merges = path.suffix.lower() != ".ods"
    try:
        with CalamineWorkbook.from_path(path) as book:
            for about in book.sheets_metadata:
                if about.visible == SheetVisibleEnum.Visible:
                    sheet = book.get_sheet_by_name(about.name, load_merged_cells=merges)
                    yield sheet, sheet.merged_cell_ranges if merges else []
    except (CalamineError, OSError) as error:
        raise UsageError(
            f"Cannot read {path} as a workbook: {error}. Save it anew, as .xlsx or CSV."
        ) from error


def _records(sheet: Any, merges: list[Any], times: Collection[int] = ()) -> Iterator[Record]:
    """A cell merged down several rows, as a speaker's name often is, belongs to each of them.

    A formula that failed is an empty cell, but not at `times`, where empty would mean the whole file.
    """
    from python_calamine import CellError

    if sheet.start is None:
        return
    margin = [None] * sheet.start[1]
    bottoms: dict[int, dict[int, int]] = {}
    for (top, left), (bottom, _) in merges:
        bottoms.setdefault(top, {})[left] = bottom
    carried: dict[int, tuple[int, object]] = {}
    for row, stored in enumerate(sheet.iter_rows(preserve_errors=True)):
        cells = [*margin, *map(_cell, stored)]
        for at, cell in enumerate(cells):
            if isinstance(cell, CellError):
                cells[at] = cell.value if at in times else None
        carried = {left: merged for left, merged in carried.items() if row <= merged[0]}
        for left, bottom in bottoms.get(row, {}).items():
            if left < len(cells):
                carried[left] = bottom, cells[left]
        for left, (_, cell) in carried.items():
            cells[left] = cell
        yield row + 1, cells


def _cell(cell: object) -> object:
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**53:
        return int(cell)  # A workbook stores every number as a float.
    return None if cell == "" else cell
