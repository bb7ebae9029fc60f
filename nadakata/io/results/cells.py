"""A table's cells as the plain values that every format can hold, and its headers kept distinct."""

import datetime as dt
import json
import math
from collections.abc import Collection, Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from nadakata.io.tables.cells import is_missing

# A table's rows in order, with the same columns in each part. It can be gone through more than once.
Parts = Iterable[pd.DataFrame]


def rows_of(part: pd.DataFrame) -> Iterator[np.ndarray]:
    """The table's rows, as arrays of objects."""
    return iter(part.astype(object).to_numpy())


def records(table: pd.DataFrame) -> list[dict[Any, Any]]:
    """The table's rows as dictionaries, with None for whatever is missing."""
    return table.astype(object).where(table.notna(), None).to_dict("records")


def plain_value(cell: Any) -> Any:
    """The cell as None, a bool, a number, a string, a list or a dictionary."""
    if isinstance(cell, str):
        # A file name that is not UTF-8 holds lone surrogates, which no format can store.
        return cell if cell.isascii() else cell.encode(errors="backslashreplace").decode()
    if is_missing(cell):
        return None
    if isinstance(cell, bytes):
        return cell.decode(errors="backslashreplace")
    if isinstance(cell, np.ndarray | np.number | np.bool_):
        cell = cell.tolist()
    if isinstance(cell, list | tuple):
        return [plain_value(item) for item in cell]
    if isinstance(cell, dict):
        return {str(key): plain_value(value) for key, value in cell.items()}
    if isinstance(cell, dt.timedelta):
        return cell.total_seconds()
    is_number = isinstance(cell, int) or (isinstance(cell, float) and math.isfinite(cell))
    return cell if is_number else plain_value(str(cell))


def as_text(cell: object) -> str | None:
    """The cell as text, with lists and dictionaries as JSON. None if it is missing."""
    value = plain_value(cell)
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False)
    return None if value is None else str(value)


def prefix_taken_columns(table: pd.DataFrame, taken: Collection[str]) -> pd.DataFrame:
    """`table`, with `input_` before each column name that is `taken`."""
    for name in [name for name in table.columns if name in taken]:
        free = name
        while free in table.columns or free in taken:
            free = f"input_{free}"
        table = table.rename(columns={name: free})
    return table
