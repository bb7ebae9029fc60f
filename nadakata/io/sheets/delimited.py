"""CSV and its kin, whatever the separator. A line that would shift the columns is refused."""

import csv
from collections.abc import Iterator
from pathlib import Path

from nadakata.core.errors import UsageError
from nadakata.io.formulas import unguard
from nadakata.io.sheets.records import HEADER_WITHIN, Header, Record, find_header, is_blank
from nadakata.io.text_files import read_text

_SEPARATORS = {",": "comma", ";": "semicolon", "\t": "tab", "|": "bar"}
_NO_SEPARATOR = "\x1f"
_LONGEST_CELL = 2**31 - 1


def read_delimited(path: Path, expected: frozenset[str]) -> list[Record]:
    """The header and every record after it, all of one width."""
    csv.field_size_limit(_LONGEST_CELL)
    lines = [line + "\n" for line in read_text(path).split("\n")]
    if not (found := _find_layout(lines, expected)):
        return []
    header, separator = found
    lines = lines[header.line - 1 :]
    if separator not in lines[0]:
        separator = _NO_SEPARATOR  # With one column, commas belong to the text.
    try:
        records = list(_records(path, lines, header.line, separator))
    except UsageError:
        if not _is_plain_tsv(lines, separator):
            raise
        records = []
    if len(records) < len(lines) and _is_plain_tsv(lines, separator):
        records = [(number, line[:-1].split("\t")) for number, line in enumerate(lines, start=header.line)]
    return _squared(path, [record for record in records if not is_blank(record[1])], separator)


def _find_layout(lines: list[str], expected: frozenset[str]) -> tuple[Header, str] | None:
    layouts = []
    for separator in _SEPARATORS:
        top = [
            (number, next(csv.reader([line], delimiter=separator, skipinitialspace=True), []))
            for number, line in enumerate(lines[:HEADER_WITHIN], start=1)
        ]
        if header := find_header(top, expected):
            layouts.append((header, separator))
    return max(layouts, key=lambda layout: (layout[0].known, layout[0].filled), default=None)


def _records(path: Path, lines: list[str], first: int, separator: str) -> Iterator[Record]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=f"{separator} " in lines[0], strict=True)
    line = first
    try:
        for cells in reader:
            yield line, cells
            line = first + reader.line_num
    except csv.Error:
        raise UsageError(
            f"{path}, line {line}: a cell opens with a double quote that does not close at the cell's end. "
            'Put the whole cell in quotes, and write each quote inside it twice ("").'
        ) from None


def _is_plain_tsv(lines: list[str], separator: str) -> bool:
    """Programs write TSV without quoting, so that a quote is only text. Then every line has all its tabs."""
    return separator == "\t" and len({line.count("\t") for line in lines if line != "\n"}) == 1


def _squared(path: Path, records: list[Record], separator: str) -> list[Record]:
    if not records:
        return []
    width = len(records[0][1])
    all_end_in_separator = all(len(cells) > width for _, cells in records[1:])
    for line, cells in records[1:]:
        if len(cells) > width and not (all_end_in_separator and is_blank(cells[width:])):
            raise UsageError(
                f"{path}, line {line}: {len(cells)} cells, but the header has {width}. "
                f"Put double quotes around a cell that holds a {_SEPARATORS.get(separator, 'separator')}."
            )
    return [(line, [*map(unguard, cells[:width]), *[""] * (width - len(cells))]) for line, cells in records]
