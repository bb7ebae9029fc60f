"""From a sheet's cells to rows. A bad cell fails its own row."""

from collections.abc import Callable, Hashable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from nadakata.core.errors import ClipError, UsageError
from nadakata.core.options import Options
from nadakata.core.row import Row, Span
from nadakata.io.languages import language_code, parse_languages
from nadakata.io.sheets.cells import (
    Notation,
    cell_name,
    cell_text,
    channel_number,
    exists,
    file_path,
    looks_numeric,
    stated,
    tidy,
)
from nadakata.io.sheets.sheet import Sheet
from nadakata.io.sheets.transcript_files import find_sidecar, read_transcript

T = TypeVar("T")
Cells = Mapping[str, Any]

_SPLITS = {
    "train": "train",
    "training": "train",
    "latih": "train",
    "test": "test",
    "testing": "test",
    "uji": "test",
}
_VALIDATION = ("dev", "devel", "development", "val", "valid", "validation", "eval")


def read_rows(sheet: Sheet, roles: Mapping[str, Hashable], folder: Path, options: Options) -> list[Row]:
    """A row for each of the sheet's. Paths are relative to `folder`."""
    columns = {role: list(sheet.table[header].array) for role, header in roles.items()}
    reader = _RowReader(columns, folder, options)
    return [
        reader.row(dict(zip(columns, cells, strict=True)), place)
        for place, *cells in zip(sheet.places, *columns.values(), strict=True)
    ]


class _RowReader:
    """Holds what only the whole column can tell about a cell."""

    def __init__(self, columns: Mapping[str, list[Any]], folder: Path, options: Options) -> None:
        self.options = options
        self.languages = parse_languages(options.language)
        self.folder = folder
        self.audio_folder = _audio_folder(columns.get("file", []), folder)
        self.notation = Notation.of(
            cell for role in ("start", "end", "label") for cell in columns.get(role, ())
        )
        labels = {stated(cell) for cell in columns.get("label", ())} - {None}
        self.numeric_labels = len(labels) > 1 and all(looks_numeric(str(label)) for label in labels)
        has_test = any(_SPLITS.get(str(tidy(cell)).lower()) == "test" for cell in columns.get("split", ()))
        self.splits = _SPLITS | dict.fromkeys(_VALIDATION, "train" if has_test else "test")
        self.read_transcript = cache(read_transcript)

    def row(self, cells: Cells, place: str) -> Row:
        row = Row(speaker=cell_name(cells.get("speaker")))
        try:
            row = replace(row, label=_parse(cells, "label", self._label))
            split, language = _parse(cells, "split", self._split), self._language(cells)
            span = self._span(cells)
            file = self._transcript_file(cells, span)
            text = self._text(cells, span, file)
        except (ClipError, UsageError) as error:
            return replace(row, error=f"{place}: {error}")
        if span is None and text is None:
            return replace(row, error=f"{place}: the row has neither a file nor a text")
        return Row(
            (span,) if span else (), text, language, row.label, row.speaker, split, transcript_file=file
        )

    def _label(self, cell: object) -> str | None:
        if not self.numeric_labels:
            return cell_name(cell)
        text = stated(cell)
        if text is None or text.isdigit() or not isinstance(cell, str):
            return text
        return cell_text(self.notation.number(text))

    def _split(self, cell: object) -> str | None:
        if (text := stated(cell)) is None:
            return None
        if text.lower() not in self.splits:
            raise ValueError("is neither train nor test")
        return self.splits[text.lower()]

    def _language(self, cells: Cells) -> str | None:
        if len(self.languages) == 1:
            return self.languages[0]
        return _parse(cells, "language", lambda cell: language_code(stated(cell) or ""))

    def _span(self, cells: Cells) -> Span | None:
        if (file := _parse(cells, "file", lambda cell: file_path(cell, self.audio_folder))) is None:
            return None
        return self._part(cells, file)

    def _part(self, cells: Cells, file: Path) -> Span:
        start = _parse(cells, "start", self.notation.seconds) or 0.0
        end = _parse(cells, "end", self.notation.seconds)
        if end is not None and end <= start:
            raise ClipError(f"end ({end:g} s) is not after start ({start:g} s)")
        return Span(file, self.options.channel or _parse(cells, "channel", channel_number), start, end)

    def _transcript_file(self, cells: Cells, span: Span | None) -> Path | None:
        path = _parse(cells, "transcript", lambda cell: file_path(cell, self.folder))
        return find_sidecar(span) if path is None and span and self.options.sidecars else path

    def _text(self, cells: Cells, span: Span | None, path: Path | None) -> str | None:
        if span and self.options.retranscribe:
            return None
        if text := cell_text(cells.get("text")):
            return text
        return (self.read_transcript(path).during(span or self._part(cells, path)) or None) if path else None


def _parse(cells: Cells, role: str, parse: Callable[[Any], T]) -> T | None:
    if role not in cells:
        return None
    try:
        return parse(cells[role])
    except ValueError as error:
        raise ClipError(f"{role} '{cell_text(cells[role])}' {error}") from None


def _audio_folder(files: list[Any], folder: Path) -> Path:
    """The manifest's folder, unless its files are found only from the working one, as in a saved result."""
    for base in (folder, Path.cwd()):
        for cell in files:
            with suppress(ValueError):
                if (path := file_path(cell, base)) and exists(path):
                    return base
    return folder
