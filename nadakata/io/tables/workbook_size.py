"""Measuring a workbook before it is read.

The reader holds every cell up to the farthest filled one, and a copy of a text for each cell that shows it.
"""

import re
import zlib
from array import array
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO
from xml.parsers import expat
from zipfile import BadZipFile, ZipFile, is_zipfile

from nadakata.core.errors import UsageError
from nadakata.core.limits import MOST_WORKBOOK_CELLS, MOST_WORKBOOK_MEGABYTES

_FILLED_CELL = re.compile(rb'c (?:[^<>]{0,99} )?r="([A-Z]{1,7})(\d{1,10})"[^<>]{0,99}(?<!/)>')
_SHARED_TEXT = re.compile(rb't="s"[^<>]{0,99}>\s{0,99}<[\w:]{1,9}>(\d{1,10})')
_DAMAGE = (BadZipFile, zlib.error, expat.ExpatError, OSError, EOFError, RuntimeError, ValueError)


@dataclass
class _Size:
    """A worksheet's last filled row and column, and the bytes of its text."""

    rows: int = 0
    columns: int = 0
    text: int = 0


def check_workbook(path: Path) -> None:
    """Raises UsageError. An .xls is no archive, and is not measured."""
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
