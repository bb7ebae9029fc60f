"""Excel and OpenDocument workbooks."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from nadakata.core.errors import UsageError
from nadakata.io.sheets.records import HEADER_WITHIN, Record, find_header
from nadakata.io.sheets.workbook_size import check_workbook


def read_workbook(path: Path, expected: frozenset[str]) -> Iterator[Record]:
    """From its header on, the first visible worksheet that has the most of the expected headers."""
    best = None
    for sheet, merges in _worksheets(path):
        header = find_header(islice(_records(sheet, merges), HEADER_WITHIN), expected)
        if header and (best is None or header.known > best[0].known):
            best = header, sheet, merges
    if best is None:
        return iter(())
    header, sheet, merges = best
    return (record for record in _records(sheet, merges) if record[0] >= header.line)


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
        raise UsageError(f"Cannot read {path} as a workbook: {error}.") from error


def _records(sheet: Any, merges: list[Any]) -> Iterator[Record]:
    """A cell merged down several rows, as a speaker's name often is, belongs to each of them."""
    if sheet.start is None:
        return
    margin = [None] * sheet.start[1]
    bottoms: dict[int, dict[int, int]] = {}
    for (top, left), (bottom, _) in merges:
        bottoms.setdefault(top, {})[left] = bottom
    carried: dict[int, tuple[int, object]] = {}
    for row, stored in enumerate(sheet.iter_rows()):
        cells = [*margin, *map(_cell, stored)]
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
