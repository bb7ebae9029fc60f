"""Measuring a workbook before it is read, since the reader holds every cell up to the farthest one."""

import re
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO
from xml.parsers import expat

from nadakata.core.errors import UsageError
from nadakata.core.limits import MOST_WORKBOOK_CELLS, MOST_WORKBOOK_MEGABYTES

_FILLED_CELL = re.compile(rb'<(?:\w{1,9}:)?c (?:[^<>]{0,99} )?r="([A-Z]{1,7})(\d{1,10})"[^<>]{0,99}(?<!/)>')
_BLOCK, _OVERLAP = 2**18, 256


def check_workbook(path: Path) -> None:
    """Raises UsageError. An .xls is no archive, and its format keeps it small."""
    if not zipfile.is_zipfile(path):
        return
    try:
        with zipfile.ZipFile(path) as archive:
            if (
                size := sum(member.file_size for member in archive.infolist()) / 10**6
            ) > MOST_WORKBOOK_MEGABYTES:
                raise UsageError(
                    f"Cannot read {path}: it unpacks to {size:,.0f} MB, and the limit is "
                    f"{MOST_WORKBOOK_MEGABYTES:,} MB. Save it as CSV."
                )
            for name in archive.namelist():
                if name == "content.xml" or "worksheets/" in name:
                    with archive.open(name) as xml:
                        extents = _ods_extents(xml) if name == "content.xml" else _xlsx_extents(xml)
                        _check_extents(path, extents)
    except (
        zipfile.BadZipFile,
        zlib.error,
        expat.ExpatError,
        OSError,
        EOFError,
        RuntimeError,
        ValueError,
    ) as error:
        raise UsageError(f"Cannot read {path} as a workbook: {error}.") from error


def _check_extents(path: Path, extents: Iterator[tuple[int, int]]) -> None:
    for rows, columns in extents:
        if rows * columns > MOST_WORKBOOK_CELLS:
            raise UsageError(
                f"Cannot read {path}: a worksheet is filled out to row {rows:,} and column {columns:,}, "
                f"and the limit is {MOST_WORKBOOK_CELLS:,} cells. Delete the stray cells (Ctrl+End goes to "
                "the last one), or save it as CSV."
            )


def _xlsx_extents(xml: IO[bytes]) -> Iterator[tuple[int, int]]:
    """The last filled row and column so far. The size that a worksheet states counts empty cells too."""
    rows, columns, block = 0, 0, b""
    while more := xml.read(_BLOCK):
        block = block[-_OVERLAP:] + more
        if found := _FILLED_CELL.findall(block):
            letters, numbers = zip(*found, strict=True)
            rows = max(rows, *map(int, set(numbers)))
            columns = max(columns, *map(_column_number, set(letters)))
            yield rows, columns


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("@")) * 26**power for power, letter in enumerate(reversed(letters)))


def _ods_extents(xml: IO[bytes]) -> Iterator[tuple[int, int]]:
    """Like `_xlsx_extents`. Here a row or a cell has no address, and says how often it is repeated."""
    extents, row, column = [(0, 0)], 0, 0

    def opened(tag: str, attributes: dict[str, str]) -> None:
        nonlocal row, column
        if tag == "table:table":
            row = 0
            extents.append((0, 0))
        elif tag == "table:table-row":
            row, column = row + int(attributes.get("table:number-rows-repeated", 1)), 0
        elif tag.endswith("table-cell"):
            column += int(attributes.get("table:number-columns-repeated", 1))
            if any(name.startswith("office:") for name in attributes):
                extents[-1] = row, max(column, extents[-1][1])

    parser = expat.ParserCreate()
    parser.StartElementHandler = opened
    parser.ParseFile(xml)
    return iter(extents)
