"""The shape of the tables that commands give: the order of their columns, and their index."""

from collections.abc import Collection

import pandas as pd

from nadakata.io.results.cells import prefix_taken_columns
from nadakata.io.tables.manifest import Inputs, Manifest

_OURS = ("file", "text", "language")


def listing(
    manifest: Manifest, results: pd.DataFrame, rows: list[int], *, without: Collection[str] = ()
) -> pd.DataFrame:
    """A table of `file`, then `results`, then the user's other columns but the roles in `without`.

    `rows` says which row of the manifest each result comes from.
    """
    files = pd.Series(manifest.files, name="file", dtype=object).iloc[rows]
    ours = pd.concat([files.reset_index(drop=True), results], axis=1)
    dropped = [column for role in ("file", *without) if (column := manifest.column(role)) is not None]
    theirs = manifest.table.drop(columns=dropped).iloc[rows].reset_index(drop=True)
    table = pd.concat([ours, prefix_taken_columns(theirs, [*ours.columns, "error"])], axis=1)
    return table.set_axis(manifest.table.index) if rows == list(range(len(manifest))) else table


def named_index(inputs: Inputs, rows: int) -> pd.Index | None:
    """The index that the `rows` lost: a lone DataFrame's that was read as columns, or a Series'."""
    if isinstance(inputs, pd.Series):
        return inputs.index if len(inputs) == rows else None  # A folder in it gives several rows.
    frame = inputs[0] if isinstance(inputs, list | tuple) and len(inputs) == 1 else inputs
    if not isinstance(frame, pd.DataFrame):
        return None
    return frame.index if all(name not in (None, *frame.columns) for name in frame.index.names) else None


def with_index(table: pd.DataFrame, index: pd.Index | None) -> pd.DataFrame:
    """`table`, whose index holds its rows' positions, under the caller's own `named_index`.

    pandas cannot sort or group by a name that is both a level and a column, so only ours stay columns.
    """
    if index is None:
        return table
    passed = [name for name in index.names if name not in _OURS and f"input_{name}" not in table.columns]
    return table.drop(columns=passed, errors="ignore").set_axis(index.take(table.index.to_numpy()))


def index_as_columns(table: pd.DataFrame) -> pd.DataFrame:
    """`table` with its named index as columns again, for a file."""
    levels = [name for name in table.index.names if name not in (None, *table.columns)]
    return table.reset_index(levels) if levels else table
