"""Workbooks in which text stays text."""

import datetime as dt
from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd

from nadakata.core.errors import UsageError
from nadakata.io.drafts import scratch_folder
from nadakata.io.results.cells import Parts, as_text, plain, rows_of

_MOST_ROWS, _MOST_COLUMNS, _MOST_CHARACTERS, _LARGEST_INTEGER = 1_048_575, 16_384, 32_767, 10**15
_DATES = {dt.date: "yyyy-mm-dd", dt.datetime: "yyyy-mm-dd hh:mm:ss", pd.Timestamp: "yyyy-mm-dd hh:mm:ss"}


def check_fits(rows: int, columns: int = 0) -> None:
    if rows > _MOST_ROWS or columns > _MOST_COLUMNS:
        raise UsageError(
            f"This table does not fit in .xlsx, which holds {_MOST_ROWS:,} rows and {_MOST_COLUMNS:,} "
            "columns. Write .csv or .parquet."
        )


def write_xlsx(parts: Parts, path: Path) -> None:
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
        for place, name in enumerate(() if written else part.columns):
            _write_cell(sheet, 0, place, str(name))
        for line, row in enumerate(rows_of(part), start=written + 1):
            for place, cell in enumerate(row):
                if type(cell) in date_formats and getattr(cell, "tzinfo", None) is None:
                    sheet.write_datetime(line, place, cell, date_formats[type(cell)])
                else:
                    _write_cell(sheet, line, place, plain(cell))
        written += len(part)


def _write_cell(sheet: Any, line: int, place: int, value: object) -> None:
    if isinstance(value, bool):
        sheet.write_boolean(line, place, value)
    elif isinstance(value, float) or (isinstance(value, int) and abs(value) < _LARGEST_INTEGER):
        sheet.write_number(line, place, value)
    elif text := as_text(value):
        if len(text) > _MOST_CHARACTERS:
            raise UsageError(
                f"Row {line} has a cell of {len(text):,} characters, and .xlsx holds {_MOST_CHARACTERS:,}. "
                "Write .csv, .jsonl or .parquet."
            )
        if text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter would copy it in as markup.
            sheet.write_rich_string(line, place, text[:1], text[1:2], text[2:])
        else:
            sheet.write_string(line, place, text)
