"""A cut, which is a time range to cover, and the cuts file, which a user can edit and apply again."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, TypeVar

import pandas as pd

from nadakata.core.errors import UsageError
from nadakata.core.transcript import Word
from nadakata.io.tables.base import Sheet, sheet_from_frame
from nadakata.io.tables.cells import Notation, cell_text, channel_number, exists, shown, stated
from nadakata.io.tables.columns import header_key
from nadakata.io.tables.sheet import SHEET_SUFFIXES, read_sheet

# Word edges are off by about 35 ms. Covering a pause costs nothing, so a cut reaches further there.
_INTO_PREVIOUS, _INTO_NEXT = 0.05, 0.06
_INTO_PAUSE = 0.15


T = TypeVar("T")

_COLUMNS = {
    "word": "object",
    "start": "float64",
    "end": "float64",
    "channel": "Int64",
    "track": "Int64",
    "heard": "object",
    "confidence": "float64",
}
_FILE_HEADERS = ("file", "filename", "file name", "file_name", "path", "recording", "audio")


@dataclass(frozen=True)
class Cut:
    """A time range to cover, in seconds.

    `channel` and `track` count from 1, and None means all. `heard` is what was written there.
    """

    word: str
    start: float
    end: float
    channel: int | None = None
    track: int | None = None
    heard: str | None = None
    confidence: float | None = None


def widened(start: float, end: float, words: Sequence[Word]) -> tuple[float, float]:
    """The edges of the cut for what is said from `start` to `end`, among one channel's `words`.

    They are in hundredths of a second: a spreadsheet cannot take those for thousands.
    """
    before = max((word.end for word in words if word.end <= start), default=-math.inf)
    after = min((word.start for word in words if word.start >= end), default=math.inf)
    start = max(start - _INTO_PAUSE, min(before, start - _INTO_PREVIOUS), 0.0)
    end = min(end + _INTO_PAUSE, max(after, end + _INTO_NEXT))
    return round(start, 2), round(end, 2)


def cuts_file(media: Path) -> Path:
    """The path of the cuts file that lies beside a censored recording."""
    return media.with_name(media.name + ".cuts.csv")


def cuts_table(cuts: Sequence[Cut | None]) -> pd.DataFrame:
    """The cuts as the table that the cuts file holds. None gives an empty row."""
    records = [asdict(cut) if cut else {} for cut in cuts]
    return pd.DataFrame(
        {name: pd.Series([one.get(name) for one in records], dtype=kind) for name, kind in _COLUMNS.items()}
    )


class CutsSheet:
    """A table of cuts. `files` gives the rows of each name in its `file` column, if it has one.

    Any row that is unclear raises UsageError: to skip it would leave a word in.
    """

    def __init__(self, source: Path | pd.DataFrame, file_column: str | None = None) -> None:
        self._sheet = sheet = _sheet(source)
        self.name = str(source) if isinstance(source, Path) else "cuts"
        keys = [header_key(header) for header in sheet.headers]
        file_key = next((key for key in (header_key(file_column), *_FILE_HEADERS) if key in keys), "")
        for name in ("start", "end", "channel", "track", file_key or "file"):
            if keys.count(name) > 1 or (name in ("start", "end") and name not in keys):
                raise UsageError(f"{sheet.where}: there must be one column called '{name}'.")
        cells = sheet.frame(0, len(sheet)).to_numpy(object)
        self._rows = [dict(zip(keys, row, strict=True)) for row in cells]
        self._notation = Notation.of(
            row.get(name) for row in self._rows for name in ("start", "end", "confidence")
        )
        self.has_file_column = bool(file_key)
        self.files: dict[str, list[int]] = {}
        for at, row in enumerate(self._rows if file_key else ()):
            self.files.setdefault((stated(row[file_key]) and cell_text(row[file_key])) or "", []).append(at)
        unnamed = self.files.pop("", [])
        if unnamed and len(self.files) > 1:
            raise UsageError(
                f"{self._where(unnamed[0])}: the cut names no file, and the others name several."
            )
        for rows in self.files.values():
            rows += unnamed

    def cuts(self, files: Iterable[str] | None = None) -> list[Cut]:
        """The cuts of the named `files`, or all."""
        indices = range(len(self._rows)) if files is None else (at for one in files for at in self.files[one])
        return [self._cut(self._rows[at], self._where(at)) for at in sorted(indices)]

    def error(self, file: str) -> str | None:
        """Why `file` has no cuts, in a table that `censor` returned."""
        rows = (self._rows[at] for at in self.files[file])
        return next((stated(row.get("error")) for row in rows if stated(row["start"]) is None), None)

    def _where(self, row: int) -> str:
        return f"{self.name}, {self._sheet.location(row)}"

    def _cut(self, row: dict[str, Any], where: str) -> Cut:
        start, end = (_read(row, name, self._notation.seconds, where) for name in ("start", "end"))
        if start is None or end is None or end <= start:
            raise UsageError(
                f"{where}: a cut needs a start and a later end. Delete the row to keep the word."
            )
        channel, track = _read(row, "channel", channel_number, where), _read(row, "track", _track, where)
        return Cut(cell_text(row.get("word")) or "", start, end, channel, track, cell_text(row.get("heard")))


def read_cuts(source: Path | pd.DataFrame) -> list[Cut]:
    """Every cut in the table. Raises UsageError."""
    return CutsSheet(source).cuts()


def _sheet(source: Path | pd.DataFrame) -> Sheet:
    if isinstance(source, pd.DataFrame):
        return sheet_from_frame(source, "cuts")
    if not exists(source) or source.suffix.lower() not in SHEET_SUFFIXES:
        raise UsageError(f"--cuts: there is no table '{source}'.")
    return read_sheet(source, frozenset(_COLUMNS))


def _read(row: dict[str, Any], name: str, parse: Callable[[object], T], where: str) -> T:
    try:
        return parse(row.get(name))
    except ValueError as error:
        raise UsageError(f"{where}: {name} '{shown(row[name])}' {error}.") from None


def _track(cell: object) -> int | None:
    if (text := stated(cell)) is None:
        return None
    if not text[0].isdigit():
        raise ValueError("is not a track: they count 1, 2, …")
    return channel_number(cell)
