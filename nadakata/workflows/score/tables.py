"""Scores as outcomes, and outcomes as the tables that `score` gives."""

from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from nadakata.io.results.cells import records
from nadakata.io.results.journal import Outcome
from nadakata.io.results.tables import rows_a_part
from nadakata.io.tables.manifest import Manifest
from nadakata.model.prediction import Layout, beside, same_text
from nadakata.workflows.streaming.job import Finished

Line = dict[str, Any]

_SECONDS = dict.fromkeys(["start", "end", "worst_start", "worst_end", "agitation"], "float64")
_CHANNELS = dict.fromkeys(["channel", "worst_channel"], "Int64")


def as_outcomes(
    results: pd.DataFrame, segments: pd.DataFrame | None = None, counts: Iterable[int] = ()
) -> list[Outcome]:
    """A row's cells are its own line, and then those of its `segments`."""
    lines, counts = iter(() if segments is None else records(segments)), iter(counts)
    return [Outcome([line, *islice(lines, next(counts, 0))], line["error"]) for line in records(results)]


class ScoreTable:
    """A line a row, or with `segments` a line a stretch. All the job's rows decide on the columns."""

    def __init__(self, finished: Finished, layout: Layout, *, segments: bool) -> None:
        self._segments = segments
        self._types = _SECONDS | _CHANNELS | dict.fromkeys(layout.number_columns, "float64")
        self.columns: list[str] = []
        self._texts_differ = False
        has_text = "text" in finished.manifest.headers
        for part, outcomes in finished.parts(rows_a_part(1)):
            owners, lines = self._lines(outcomes)
            # Only rows that were scored beside long ones have the columns about those.
            if len(fullest := max(lines, key=len)) > len(self.columns):
                self.columns = list(fullest)
            if has_text and not self._texts_differ:
                pairs = zip(part.table["text"].iloc[owners], lines, strict=True)
                self._texts_differ = not all(same_text(given, line["text"]) for given, line in pairs)

    def __call__(self, manifest: Manifest, outcomes: list[Outcome]) -> pd.DataFrame:
        owners, lines = self._lines(outcomes)
        theirs = manifest.table.iloc[owners].reset_index(drop=True) if self._segments else manifest.table
        return beside(theirs, self._frame(lines, self.columns), keep_both_texts=self._texts_differ)

    def results(self, outcomes: Iterable[Outcome], columns: Sequence[str] | None = None) -> pd.DataFrame:
        """Our columns alone."""
        columns, waiting = columns or self.columns, iter(outcomes)
        batches = iter(lambda: list(islice(waiting, rows_a_part(1))), [])
        return pd.concat([self._frame(self._lines(one)[1], columns) for one in batches], ignore_index=True)

    def _lines(self, outcomes: Sequence[Outcome]) -> tuple[np.ndarray, list[Line]]:
        each = [outcome.cells[1:] if self._segments else outcome.cells[:1] for outcome in outcomes]
        return np.repeat(np.arange(len(each)), list(map(len, each))), [line for own in each for line in own]

    def _frame(self, lines: Sequence[Line], columns: Sequence[str]) -> pd.DataFrame:
        return pd.DataFrame(
            {
                name: pd.Series([line.get(name) for line in lines], dtype=self._types.get(name, object))
                for name in columns
            }
        )
