"""Excel and OpenDocument workbooks."""

import re
import zlib
from array import array
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import IO, Any, NamedTuple
from xml.parsers import expat
from zipfile import BadZipFile, ZipFile, is_zipfile

from nadakata.core.errors import UsageError, log
from nadakata.core.limits import MOST_WORKBOOK_CELLS, MOST_WORKBOOK_MEGABYTES
from nadakata.io.tables.columns import header_key
from nadakata.io.tables.records import DETAIL_ROLES, HEADER_WITHIN, Record, find_header

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")

_FILLED_CELL = re.compile(rb'c (?:[^<>]{0,99} )?r="([A-Z]{1,7})(\d{1,10})"[^<>]{0,99}(?<!/)>')
_SHARED_TEXT = re.compile(rb't="s"[^<>]{0,99}>\s{0,99}<[\w:]{1,9}>(\d{1,10})')
_DAMAGE = (BadZipFile, zlib.error, expat.ExpatError, OSError, EOFError, RuntimeError, ValueError)


class _Table(NamedTuple):
    """A worksheet from its header on. `keys` are the header's cells as `header_key` gives them."""

    name: str
    known: int
    keys: frozenset[str]
    records: Iterator[Record]


def read_workbook(path: Path, expected: frozenset[str]) -> dict[str, Iterator[Record]]:
    """The records, by name, of the visible worksheet with the most expected headers and of those like it.

    Each begins with its header.
    """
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
    """A worksheet's rows.

    A cell merged down several rows, as a speaker's name often is, belongs to each of them.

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


@dataclass
class _Size:
    """A worksheet's last filled row and column, and the bytes of its text."""

    rows: int = 0
    columns: int = 0
    text: int = 0


def check_workbook(path: Path) -> None:
    """Raise UsageError if a workbook is too large to read. An .xls is no archive, and is not measured.

    The reader holds every cell up to the farthest filled one, and a copy of a text for each cell that shows
    it.
    """
    if not is_zipfile(path):
        return
    try:
        with ZipFile(path) as archive:
            _check(path, _Size(text=sum(member.file_size for member in archive.infolist())))
            for size in _ods_sizes(archive) if "content.xml" in archive.namelist() else _xlsx_sizes(archive):
                _check(path, size)
    except _DAMAGE as error:
        raise UsageError(f"Cannot read {path} as a workbook: {error}.") from error


def _check(path: Path, size: _Size) -> None:
    if size.text > MOST_WORKBOOK_MEGABYTES * 10**6:
        raise UsageError(
            f"Cannot read {path}: it unpacks to over {MOST_WORKBOOK_MEGABYTES:,} MB, which is the limit. "
            "Save it as CSV."
        )
    if size.rows * size.columns > MOST_WORKBOOK_CELLS:
        raise UsageError(
            f"Cannot read {path}: a worksheet is filled out to row {size.rows:,} and column "
            f"{size.columns:,}, and the limit is {MOST_WORKBOOK_CELLS:,} cells. Delete the stray cells "
            "(Ctrl+End goes to the last one), or save it as CSV."
        )


def _xlsx_sizes(archive: ZipFile) -> Iterator[_Size]:
    """Each worksheet's size so far. The size that one states cannot serve: it counts empty cells too."""
    lengths = _shared_lengths(archive)
    for name in archive.namelist():
        if "worksheets/" not in name:
            continue
        size = _Size()
        with archive.open(name) as xml:
            for block in _blocks(xml):
                if found := _FILLED_CELL.findall(block):
                    letters, numbers = zip(*found, strict=True)
                    size.rows = max(size.rows, *map(int, set(numbers)))
                    size.columns = max(size.columns, *map(_column_number, set(letters)))
                used = map(int, _SHARED_TEXT.findall(block))
                size.text += sum(lengths[number] for number in used if number < len(lengths))
                yield size


def _shared_lengths(archive: ZipFile) -> "array[int]":
    """The bytes of each text in the table that cells refer to by number."""
    lengths, start = array("q"), 0

    def closed(tag: str) -> None:
        nonlocal start
        if tag.rpartition(":")[2] == "si":
            lengths.append(parser.CurrentByteIndex - start)
            start = parser.CurrentByteIndex

    for name in archive.namelist():
        if name.lower().endswith("sharedstrings.xml"):
            parser = expat.ParserCreate()
            parser.EndElementHandler = closed
            with archive.open(name) as xml:
                parser.ParseFile(xml)
    return lengths


def _blocks(xml: IO[bytes]) -> Iterator[bytes]:
    """Each ends where a cell ends, unless it holds no such place."""
    rest = b""
    while more := xml.read(2**18):
        block, end, rest = (rest + more).rpartition(b"c>")
        if not end:
            block, rest = rest, b""
        yield block + end
    yield rest


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("@")) * 26**power for power, letter in enumerate(reversed(letters)))


def _ods_sizes(archive: ZipFile) -> list[_Size]:
    """Here a row or a cell has no address, and says how often it is repeated."""
    sizes, row, column, row_repeats, repeats = [_Size()], 0, 0, 1, 1

    def opened(tag: str, attributes: dict[str, str]) -> None:
        nonlocal row, column, row_repeats, repeats
        if tag == "table:table":
            row = 0
            sizes.append(_Size())
        elif tag == "table:table-row":
            row_repeats = int(attributes.get("table:number-rows-repeated", 1))
            row, column = row + row_repeats, 0
        elif tag.endswith("table-cell"):
            repeats = int(attributes.get("table:number-columns-repeated", 1))
            column += repeats
            if any(name.startswith("office:") for name in attributes):
                sizes[-1].rows, sizes[-1].columns = row, max(column, sizes[-1].columns)
        elif tag == "text:s":  # A run of spaces.
            written(int(attributes.get("text:c", 1)))

    def written(length: int) -> None:
        sizes[-1].text += length * row_repeats * repeats

    parser = expat.ParserCreate()
    parser.StartElementHandler = opened
    parser.CharacterDataHandler = lambda text: written(len(text.strip()))
    with archive.open("content.xml") as xml:
        parser.ParseFile(xml)
    return sizes
