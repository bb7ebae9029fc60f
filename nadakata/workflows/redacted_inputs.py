"""A manifest under `--redact`. Results repeat the user's own cells, so those are redacted like the speech."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial
from pathlib import Path
from typing import Any, cast

import pandas as pd

from nadakata.core.errors import log
from nadakata.core.options import RedactionOptions
from nadakata.core.row import Row
from nadakata.io.results.cells import as_text
from nadakata.io.tables.base import LazySequence
from nadakata.io.tables.cells import cell_text
from nadakata.io.tables.manifest import Manifest
from nadakata.redaction.cells import is_file_name, name_holds_value, redact_cell, redact_message, redact_row
from nadakata.redaction.redactor import Redactor, redactor_for

_KEPT_CELLS = 1 << 14


@dataclass(frozen=True, eq=False)
class _RedactedManifest(Manifest):
    """A manifest whose `rows` and `table` hold tags in place of values. The names of files stay."""

    _redactor: Redactor
    _given_rows: Sequence[Row]
    _redact_cell: Callable[[str, str], str]

    def part(self, start: int, stop: int) -> Manifest:
        """Those rows alone, redacted likewise."""
        part = cast(_RedactedManifest, super().part(start, stop))
        return replace(part, _given_rows=self._given_rows[start:stop])

    @cached_property
    def table(self) -> pd.DataFrame:
        table, rows = super().table.copy(), list(zip(self.rows, self._given_rows, strict=True))
        for at, header in enumerate(table.columns):
            cells = table.iloc[:, at].tolist()
            redacted = [self._cell(header, cell, *row) for cell, row in zip(cells, rows, strict=True)]
            if any(new is not old for new, old in zip(redacted, cells, strict=True)):
                table.isetitem(at, pd.Series(redacted, table.index, dtype=object))  # type: ignore[arg-type]
        return table

    def _cell(self, header: Any, cell: object, row: Row, given: Row) -> object:
        """The cell itself if it holds no value, and otherwise a text."""
        if not (text := as_text(cell)):
            return cell
        if header == self.column("text"):
            text = (isinstance(cell, str | int | float) and cell_text(cell)) or text
            redacted = (text == given.text and row.text) or self._redactor.text(text, row.language)
        elif header in (self.column("file"), self.column("transcript")) and (
            not row.error or is_file_name(text)
        ):
            return cell
        else:
            # pandas makes floats of whole numbers in a column that has a gap.
            text = text.removesuffix(".0") if isinstance(cell, float) else text
            redacted = self._redact_cell(str(header), text)
        return cell if redacted == text else redacted


def to_show(manifest: Manifest, options: RedactionOptions) -> Manifest:
    """The manifest as anything that is written may repeat it."""
    redactor, rows = redactor_for(options), manifest.rows
    redacted = LazySequence(
        lru_cache(_KEPT_CELLS)(lambda at: redact_row(redactor, rows[at])), range(len(rows))
    )
    fields: dict[str, Any] = {name: getattr(manifest, name) for name in Manifest.__dataclass_fields__}
    fields["rows"] = redacted
    cells = lru_cache(_KEPT_CELLS)(partial(redact_cell, redactor))
    return _RedactedManifest(**fields, _redactor=redactor, _given_rows=rows, _redact_cell=cells)


def rows_to_work_on(manifest: Manifest, options: RedactionOptions) -> Sequence[Row]:
    """The rows with their errors redacted. A text stays whole until it has been aligned to its speech."""
    redactor, rows = redactor_for(options), manifest.rows
    files = (row.source for row in rows if isinstance(row.source, Path))
    if file := next((one for one in files if name_holds_value(redactor, one.stem)), None):
        log.warning(
            f"The names of files are not redacted, and '{redactor.text(file.stem)}{file.suffix}' seems to "
            "hold a personal value. Rename such recordings first."
        )

    def row_at(at: int) -> Row:
        row = rows[at]
        return replace(row, error=redact_message(redactor, row.error)) if row.error else row

    return LazySequence(row_at, range(len(rows)))
