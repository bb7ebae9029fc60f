"""Audio that stands in a table's cells. It is taken out, and a short name takes its place."""

import math
import os
from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from nadakata.core.audio import MemoryAudio
from nadakata.core.errors import ClipError
from nadakata.io.audio.sources import as_source, is_in_memory
from nadakata.io.tables.base import FrameSheet
from nadakata.io.tables.cells import is_missing
from nadakata.io.tables.columns import header_key

# By the row's index in its sheet: the audio, or why it was refused.
RowAudio = dict[int, MemoryAudio | str]

_RATE_HEADERS = ("sample_rate", "sampling_rate")
_LONGEST_PATH = 4096
_MOST_EMBEDDING_VALUES = 4096


def audio_header(sheet: FrameSheet) -> Hashable | None:
    """The column called `audio`, as in a Hugging Face dataset, if it holds more than paths."""
    named = (header for header in sheet.headers if header_key(header) == "audio")
    return next((header for header in named if holds_audio(sheet, header)), None)


def holds_audio(sheet: FrameSheet, header: Hashable) -> bool:
    """Whether any cell of the column is audio in memory."""
    column = sheet.table.iloc[:, sheet.headers.index(header)]
    return _holds_objects(column.dtype) and any(map(_is_audio, column.array))


def take_audio(
    sheet: FrameSheet, header: Hashable | None, sample_rate: int | None
) -> tuple[FrameSheet, RowAudio]:
    """The sheet with names in place of all its audio, and the audio of the column `header`.

    A row's own sample rate goes before `sample_rate`. The caller's DataFrame is left as it is.
    """
    table, audio = sheet.table.copy(deep=False), RowAudio()
    if header is not None and holds_audio(sheet, header):
        names, audio = _read_column(sheet, header, sample_rate)
        table.isetitem(sheet.headers.index(header), names)
    for at, dtype in enumerate(table.dtypes):
        if _holds_objects(dtype):
            cells = table.iloc[:, at].array
            first = next((cell for cell in cells if not is_missing(cell)), None)
            if _is_other_audio(first, sheet.headers[at], beside_audio=bool(audio)):
                names = [_name(row) if _is_audio(cell) else cell for row, cell in enumerate(cells)]
                table.isetitem(at, np.fromiter(names, object))
    return replace(sheet, table=table), audio


def _read_column(sheet: FrameSheet, header: Hashable, sample_rate: int | None) -> tuple[Any, RowAudio]:
    """One object in many rows, as with the turns of a call, is read once and has one name."""
    rate_header = next((one for one in sheet.headers if header_key(one) in _RATE_HEADERS), None)
    cells = list(sheet.column(header))  # Holding them keeps their ids apart.
    rates = [None] * len(cells) if rate_header is None else sheet.column(rate_header)
    names, audio, read = np.fromiter(cells, object), RowAudio(), dict[tuple[int, str], Any]()
    for row, (cell, rate) in enumerate(zip(cells, rates, strict=True)):
        if not _is_audio(cell):
            continue
        if (key := (id(cell), str(rate))) not in read:
            try:
                read[key] = as_source(cell, sample_rate if is_missing(rate) else rate, _name(row))
            except ClipError as error:
                read[key] = error
        if isinstance(source := read[key], os.PathLike):
            names[row] = cell["path"]  # It is found like any other path in the sheet.
        elif isinstance(source, ClipError):
            names[row], audio[row] = _name(row), str(source)
        else:
            names[row], audio[row] = str(source), source
    return names, audio


def _name(row: int) -> str:
    return f"<audio {row + 1}>"


def _holds_objects(dtype: Any) -> bool:
    return dtype.kind in "OSV" and not isinstance(dtype, pd.StringDtype | pd.CategoricalDtype)


def _is_audio(cell: object) -> bool:
    """Some databases store a path as bytes."""
    if isinstance(cell, bytes):
        return len(cell) > _LONGEST_PATH or b"\0" in cell
    if isinstance(cell, list | tuple) and cell and isinstance(cell[0], list | tuple | np.ndarray):
        return is_in_memory(cell[0])  # Its channels.
    return not isinstance(cell, str) and is_in_memory(cell)


def _is_other_audio(cell: Any, header: Hashable, *, beside_audio: bool) -> bool:
    """Whether a column that is not read holds audio too, and not the user's own lists or embeddings."""
    if not _is_audio(cell):
        return False
    if header_key(header) == "audio":
        return True
    if isinstance(cell, Mapping):
        return cell.keys() >= {"array", "sampling_rate"} or (
            beside_audio and cell.keys() >= {"bytes", "path"}
        )
    if isinstance(cell, list | tuple) or hasattr(cell, "shape"):
        return beside_audio and math.prod(getattr(cell, "shape", [len(cell)])) > _MOST_EMBEDDING_VALUES
    return beside_audio
