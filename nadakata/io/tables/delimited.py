"""CSV and its kin, whatever the separator. A line that would shift the columns is refused."""

import csv
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path

from nadakata.core.errors import UsageError
from nadakata.core.limits import MOST_LINE_CHARACTERS
from nadakata.io.tables.cells import unescape_formula
from nadakata.io.tables.records import HEADER_WITHIN, HeaderCandidate, Record, find_header, is_blank
from nadakata.io.text_files import BOM, read_lines

_SEPARATORS = {",": "comma", ";": "semicolon", "\t": "tab", "|": "bar"}
_NO_SEPARATOR = "\x1f"


def read_delimited(path: Path, expected: frozenset[str]) -> Iterator[Record]:
    """The header and every record after it, none wider than the header."""
    csv.field_size_limit(MOST_LINE_CHARACTERS)
    top = list(islice(read_lines(path), HEADER_WITHIN))
    if not (found := _find_layout(top, expected)):
        return iter(())
    header, separator = found
    if separator not in top[header.line - 1]:
        separator = _NO_SEPARATOR  # With one column, commas belong to the text.
    spaced = f"{separator} " in top[header.line - 1]
    if separator == "\t" and _quotes_are_text(path, header.line, spaced):
        lines = enumerate(_lines_from(path, header.line), start=header.line)
        records: Iterator[Record] = ((number, line[:-1].split("\t")) for number, line in lines)
    else:
        records = _records(path, header.line, separator, spaced)
    return _fitted(path, (record for record in records if not is_blank(record[1])), separator)


def _find_layout(top: list[str], expected: frozenset[str]) -> tuple[HeaderCandidate, str] | None:
    layouts = []
    for separator in _SEPARATORS:
        records = (
            (number, next(csv.reader([line[:-1]], delimiter=separator, skipinitialspace=True), []))
            for number, line in enumerate(top, start=1)
        )
        if header := find_header(records, expected):
            layouts.append((header, separator))
    return max(layouts, key=lambda layout: (layout[0].known, layout[0].filled), default=None)


def _lines_from(path: Path, first: int, in_cell: Callable[[], bool] = lambda: False) -> Iterator[str]:
    """The lines from the header on. After a BOM, the header begins a joined file, and is made blank.

    `in_cell` says whether the next line goes on with a quoted cell, in which a BOM is the user's text.
    """
    lines = islice(read_lines(path), first - 1, None)
    yield (header := next(lines, "\n").removeprefix(BOM))
    for line in lines:
        if line[0] != BOM or in_cell():
            yield line
        else:
            yield "\n" if line[1:].casefold() == header.casefold() else line[1:]


def _records(path: Path, first: int, separator: str, spaced: bool) -> Iterator[Record]:
    def in_cell() -> bool:
        return first + reader.line_num > line

    lines, line = _lines_from(path, first, in_cell), first
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=spaced, strict=True)
    try:
        for cells in reader:
            yield line, cells
            line = first + reader.line_num
    except csv.Error as error:
        within = (
            f"within {MOST_LINE_CHARACTERS:,} characters" if "limit" in str(error) else "at the cell's end"
        )
        raise UsageError(
            f"{path}, line {line}: a cell opens with a double quote that does not close {within}. "
            'Put the whole cell in quotes, and write each quote inside it twice ("").'
        ) from None


def _quotes_are_text(path: Path, first: int, spaced: bool) -> bool:
    """Programs write TSV without quoting. Then every line has all its tabs, and no quote may join lines."""
    if len({line.count("\t") for line in _lines_from(path, first) if line != "\n"}) > 1:
        return False
    try:
        return any("\n" in cell for _, cells in _records(path, first, "\t", spaced) for cell in cells)
    except UsageError:
        return True


def _fitted(path: Path, records: Iterator[Record], separator: str) -> Iterator[Record]:
    """Empty cells past the header's width are harmless only if every line has them."""
    if (header := next(records, None)) is None:
        return
    yield header[0], list(map(unescape_formula, header[1]))
    width, too_wide, any_fits = len(header[1]), None, False
    for line, cells in records:
        spills = len(cells) > width and not is_blank(cells[width:])
        if len(cells) <= width:
            any_fits = True
        elif spills or not too_wide:
            too_wide = line, len(cells)
        if too_wide and (spills or any_fits):
            raise UsageError(
                f"{path}, line {too_wide[0]}: {too_wide[1]} cells, but the header has {width}. "
                f"Put double quotes around a cell that holds a {_SEPARATORS.get(separator, 'separator')}."
            )
        yield line, list(map(unescape_formula, cells[:width]))
