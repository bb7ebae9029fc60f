"""The account of a model's training, which scoring can do without: its metrics and its predictions."""

import io
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import pandas as pd

from nadakata.core import limits
from nadakata.core.errors import UsageError, log
from nadakata.io.formulas import unguard
from nadakata.model.bounds import parse_json, read_within
from nadakata.model.folder import METRICS, PREDICTIONS, reading

T = TypeVar("T")


class Account:
    """Each part is None when its file is absent, and with a warning when it is damaged.

    The files are read at once, since the folder may be trained into again, and parsed only when asked for.
    """

    def __init__(self, folder: Path, number_columns: list[str]) -> None:
        self._folder, self._number_columns = folder, number_columns
        self._contents = {
            METRICS: _read(folder / METRICS, limits.MOST_JSON_MEGABYTES),
            PREDICTIONS: _read(folder / PREDICTIONS, limits.MOST_WEIGHTS_MEGABYTES),
        }

    def metrics(self) -> dict[str, Any] | None:
        return self._parsed(METRICS, parse_json)

    def predictions(self) -> pd.DataFrame | None:
        return self._parsed(PREDICTIONS, self._table)

    def _parsed(self, name: str, parse: Callable[[bytes], T]) -> T | None:
        content = self._contents[name]
        return None if content is None else _or_warn(self._folder / name, lambda: parse(content))

    def _table(self, content: bytes) -> pd.DataFrame:
        """The user's columns come back as text, as they do from any CSV file."""
        cells = pd.read_csv(io.BytesIO(content), dtype=object, keep_default_na=False).map(unguard)
        table = cells.astype(object).rename(columns=unguard)
        for name in ("predicted", "reasons", "error", "fold", *self._number_columns):
            table[name] = table[name].where(table[name] != "", None)
        return table.astype({"fold": "Int64"} | dict.fromkeys(self._number_columns, "float64"))


def _read(path: Path, megabytes: int) -> bytes | None:
    return _or_warn(path, lambda: read_within(path, megabytes) if path.exists() else None)


def _or_warn(path: Path, read: Callable[[], T]) -> T | None:
    try:
        with reading(path):
            return read()
    except UsageError as error:
        log.warning(f"{error} The model still scores.")
        return None
