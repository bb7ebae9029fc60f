"""A manifest's file, in any format, as a sheet."""

from collections.abc import Iterator
from pathlib import Path

from nadakata.core.errors import UsageError
from nadakata.core.limits import MOST_SHEET_MEGABYTES
from nadakata.io.sheets.cells import cell_text
from nadakata.io.sheets.columns import header_key
from nadakata.io.sheets.delimited import read_delimited
from nadakata.io.sheets.json_lines import read_json_lines
from nadakata.io.sheets.packed import pack
from nadakata.io.sheets.parquet import read_parquet
from nadakata.io.sheets.records import Record, is_blank
from nadakata.io.sheets.tables import RecordSheet, Sheet, check_shape
from nadakata.io.sheets.totals import without_totals
from nadakata.io.sheets.workbooks import WORKBOOK_SUFFIXES, read_workbook
from nadakata.io.text_files import check_size, count_lines

_DELIMITED = (".csv", ".tsv", ".txt")
_JSON_LINES = (".jsonl", ".ndjson", ".json")
SHEET_SUFFIXES = (*_DELIMITED, *_JSON_LINES, *WORKBOOK_SUFFIXES, ".parquet")


def read_sheet(path: Path, expected: frozenset[str]) -> Sheet:
    """Read any of `SHEET_SUFFIXES`. The `expected` headers tell the header from the titles above it."""
    check_size(path, MOST_SHEET_MEGABYTES)
    suffix = path.suffix.lower()
    if suffix in WORKBOOK_SUFFIXES:
        return _from_records(path, read_workbook(path, expected), expected, "row", None)
    if suffix == ".parquet":
        return read_parquet(path)
    check_shape(path, count_lines(path) - 1, 1)
    if suffix in _JSON_LINES:
        return read_json_lines(path)
    return _from_records(path, read_delimited(path, expected), expected, "line", "")


def _from_records(
    path: Path, records: Iterator[Record], expected: frozenset[str], unit: str, empty: str | None
) -> Sheet:
    """The first record is the header. Blank records, repeats of the header and totals are left out."""
    if (first := next(records, None)) is None:
        raise UsageError(f"{path} is empty.")
    header_line, header = first
    check_shape(path, 0, len(header))
    names, keys = list(map(cell_text, header)), list(map(header_key, header))
    unused = {at for at, name in enumerate(names) if not name}

    def body() -> Iterator[Record]:
        for count, (line, cells) in enumerate(records, start=1):
            check_shape(path, count, len(header))
            if is_blank(cells) or (len(header) > 1 and cells == header):
                continue
            if unused:
                unused.difference_update([at for at, cell in enumerate(cells) if cell_text(cell)])
            yield line, cells

    roles = {at: key for at, key in enumerate(keys) if key in expected}
    rows = without_totals(pack(body()), roles, f"{path}, {unit}")
    positions = [at for at in range(len(header)) if at not in unused]
    headers = [names[at] or f"column {at + 1}" for at in positions]
    return RecordSheet(headers, str(path), f"{path}, {unit} {header_line}", rows, positions, unit, empty)
