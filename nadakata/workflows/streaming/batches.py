"""A job's table of results: whole, or a part at a time."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from nadakata.io.results.journal import Outcome
from nadakata.io.results.tables import rows_a_part, write_table
from nadakata.io.tables.manifest import Manifest
from nadakata.workflows.listing import with_index
from nadakata.workflows.streaming.job import Finished

# Gives the same columns whichever of the job's rows it is given.
Tabulate = Callable[[Manifest, list[Outcome]], pd.DataFrame]


class Batches:
    """What `stream=True` returns: a finished table that is on disk. Iterate for its parts, as DataFrames.

    `failed` counts the input rows that have an `error`. `attrs` is as the whole DataFrame's.
    """

    def __init__(self, finished: Finished, tabulate: Tabulate, columns: int = 1) -> None:
        self._finished, self._tabulate, self._most_rows = finished, tabulate, rows_a_part(columns)
        self.failed = len(finished.failed_places)
        self.attrs: dict[str, Any] = {}
        self._index: pd.Index | None = None

    def __repr__(self) -> str:
        return f"<nadakata.Batches: results of {len(self._finished.manifest):,} rows; {self.failed:,} failed>"

    def __iter__(self) -> Iterator[pd.DataFrame]:
        parts = self._finished.parts(self._most_rows)
        return (with_index(self._tabulate(*part), self._index) for part in parts)

    def errors(self) -> Iterator[str]:
        """Why each of the `failed` rows failed."""
        return (str(self._finished[int(place)].error) for place in self._finished.failed_places)

    def whole(self) -> pd.DataFrame:
        return with_index(self._tabulate(self._finished.manifest, list(self._finished)), self._index)


def deliver(
    batches: Batches, out: str | Path | None, *, stream: bool, index: pd.Index | None = None
) -> pd.DataFrame | Batches:
    """A table with a row for each input row gets the input's named `index` back. A file has it as columns."""
    table = batches if stream else batches.whole()
    if out is not None:
        write_table(table, out)
    batches._index = index
    return with_index(table, index) if isinstance(table, pd.DataFrame) else table
