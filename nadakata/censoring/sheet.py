"""The cuts file, which a user can edit and apply again."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, TypeVar

import pandas as pd

from nadakata.censoring.cuts import Cut
from nadakata.core.errors import UsageError
from nadakata.io.sheets.cells import Notation, cell_text, channel_number, exists, shown, stated
from nadakata.io.sheets.columns import header_key
from nadakata.io.sheets.sheet import SHEET_SUFFIXES, read_sheet
from nadakata.io.sheets.tables import Sheet, sheet_from_frame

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


def cuts_file(media: Path) -> Path:
    return media.with_name(media.name + ".cuts.csv")


def cuts_table(cuts: Sequence[Cut | None]) -> pd.DataFrame:
    """None gives an empty row."""
    records = [asdict(cut) if cut else {} for cut in cuts]
    return pd.DataFrame(
        {name: pd.Series([one.get(name) for one in records], dtype=kind) for name, kind in _COLUMNS.items()}
    )


def read_cuts(source: Path | pd.DataFrame) -> list[Cut]:
    """Raises UsageError for any row that is unclear: to skip it would leave a word in."""
    sheet = _sheet(source)
    keys = [header_key(header) for header in sheet.headers]
    for name in ("start", "end", "channel", "track"):
        if keys.count(name) > 1 or (name in ("start", "end") and name not in keys):
            raise UsageError(f"{sheet.where}: there must be one column called '{name}'.")
    rows = [dict(zip(keys, cells, strict=True)) for cells in sheet.frame(0, len(sheet)).to_numpy(object)]
    name = str(source) if isinstance(source, Path) else "cuts"
    return list(_cuts(rows, [f"{name}, {sheet.place(row)}" for row in range(len(sheet))]))


def _sheet(source: Path | pd.DataFrame) -> Sheet:
    if isinstance(source, pd.DataFrame):
        return sheet_from_frame(source, "cuts")
    if not exists(source) or source.suffix.lower() not in SHEET_SUFFIXES:
        raise UsageError(f"--cuts: there is no table '{source}'.")
    return read_sheet(source, frozenset(_COLUMNS))


def _cuts(rows: Sequence[dict[str, Any]], places: Sequence[str]) -> Iterator[Cut]:
    notation = Notation.of(row.get(name) for row in rows for name in ("start", "end", "confidence"))
    for row, place in zip(rows, places, strict=True):
        start, end = (_read(row, name, notation.seconds, place) for name in ("start", "end"))
        if start is None or end is None or end <= start:
            raise UsageError(
                f"{place}: a cut needs a start and a later end. Delete the row to keep the word."
            )
        channel, track = _read(row, "channel", channel_number, place), _read(row, "track", _track, place)
        word, heard = cell_text(row.get("word")) or "", cell_text(row.get("heard"))
        yield Cut(word, start, end, channel, track, heard)


def _read(row: dict[str, Any], name: str, parse: Callable[[object], T], place: str) -> T:
    try:
        return parse(row.get(name))
    except ValueError as error:
        raise UsageError(f"{place}: {name} '{shown(row[name])}' {error}.") from None


def _track(cell: object) -> int | None:
    if (text := stated(cell)) is None:
        return None
    if not text[0].isdigit():
        raise ValueError("is not a track: they count 1, 2, …")
    return channel_number(cell)
