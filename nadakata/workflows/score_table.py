"""Predictions as the lines and tables that `score` gives: the user's columns, and then ours."""

from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from nadakata.io.results.cells import prefix_taken_columns
from nadakata.io.results.journal import RowResult
from nadakata.io.results.tables import rows_per_batch
from nadakata.io.tables.cells import cell_text
from nadakata.io.tables.manifest import Manifest
from nadakata.model.model import Model
from nadakata.model.prediction import Prediction
from nadakata.workflows.jobs import FinishedJob

Line = dict[str, Any]

_SECONDS = dict.fromkeys(["start", "end", "worst_start", "worst_end", "agitation"], "float64")
_CHANNELS = dict.fromkeys(["channel", "worst_channel"], "Int64")


def number_columns(model: Model) -> list[str]:
    """The headers of the model's numbers, and then of each branch's."""
    names = [f"p_{name}" for name in model.target.classes] if model.target.classes else ["predicted"]
    return [*names, *(f"{branch}_{name}" for branch in model.description.recipe.branches for name in names)]


class LineFormatter:
    """Turns a model's predictions into the lines of a table."""

    def __init__(self, model: Model) -> None:
        self._classes, self._numbers = model.target.classes, number_columns(model)
        self._has_starters = bool(model.description.recipe.starters)

    def of_row(self, prediction: Prediction) -> Line:
        """The line of a whole row."""
        more: Line = {}
        if prediction.is_long:
            worst = prediction.worst or Prediction()
            more = {f"worst_{name}": cell for name, cell in (_position(worst) | {"text": worst.text}).items()}
        return self._line(prediction, more | self._agitation(prediction, prediction))

    def of_segments(self, prediction: Prediction) -> list[Line]:
        """A line for each segment. A row that failed has one line too."""
        segments = prediction.segments or [prediction]
        return [_position(one) | self._line(one, self._agitation(one, prediction)) for one in segments]

    def _agitation(self, prediction: Prediction, whole: Prediction) -> Line:
        return {"agitation": prediction.agitation} if self._has_starters and len(whole.segments) > 1 else {}

    def _line(self, prediction: Prediction, more: Line) -> Line:
        line: Line = {"text": prediction.text, "predicted": prediction.predicted}
        numbers: list[Any] = [prediction.predicted, *prediction.branches.values()]
        if self._classes:
            systems = prediction.probabilities, *numbers[1:]
            numbers = [system[name] if system else None for system in systems for name in self._classes]
        line.update(zip(self._numbers, numbers, strict=True))
        return line | more | {"reasons": prediction.reasons, "error": prediction.error}

    def frame(self, lines: Sequence[Line], columns: Sequence[str] | None = None) -> pd.DataFrame:
        """The lines as a table: in the `columns`, or else in those of the fullest line."""
        types = _SECONDS | _CHANNELS | dict.fromkeys(self._numbers, "float64")
        return pd.DataFrame(
            {
                name: pd.Series([line.get(name) for line in lines], dtype=types.get(name, object))
                for name in columns or max(lines, key=len)
            }
        )


def _position(prediction: Prediction) -> Line:
    start, end = (
        time if time is None else round(time * 100) / 100 for time in (prediction.start, prediction.end)
    )
    return {"start": start, "end": end, "channel": prediction.channel}


class ScoreTable:
    """Lays out a job's results, a line a row or with `segments` a line a segment.

    All the job's rows decide on the columns.
    """

    def __init__(self, finished: FinishedJob, lines: LineFormatter, *, segments: bool) -> None:
        self._frame, self._segments = lines.frame, segments
        self.columns: list[str] = []
        self._texts_differ = False
        has_text = "text" in finished.manifest.headers
        for part, row_results in finished.parts(rows_per_batch(1)):
            owners, own = self._lines(row_results)
            # Only long rows have the columns about those.
            if len(fullest := max(own, key=len)) > len(self.columns):
                self.columns = list(fullest)
            if has_text and not self._texts_differ:
                pairs = zip(part.table["text"].iloc[owners], own, strict=True)
                self._texts_differ = not all(same_text(given, line["text"]) for given, line in pairs)

    def __call__(self, manifest: Manifest, row_results: list[RowResult]) -> pd.DataFrame:
        owners, lines = self._lines(row_results)
        theirs = manifest.table.iloc[owners].reset_index(drop=True) if self._segments else manifest.table
        return beside(theirs, self._frame(lines, self.columns), keep_both_texts=self._texts_differ)

    def results(self, row_results: Iterable[RowResult], columns: Sequence[str] | None = None) -> pd.DataFrame:
        """Our columns alone."""
        columns, waiting = columns or self.columns, iter(row_results)
        batches = iter(lambda: list(islice(waiting, rows_per_batch(1))), [])
        return pd.concat([self._frame(self._lines(one)[1], columns) for one in batches], ignore_index=True)

    def _lines(self, row_results: Sequence[RowResult]) -> tuple[np.ndarray, list[Line]]:
        each = [result.cells[1:] if self._segments else result.cells[:1] for result in row_results]
        return np.repeat(np.arange(len(each)), list(map(len, each))), [line for own in each for line in own]


def beside(table: pd.DataFrame, results: pd.DataFrame, *, keep_both_texts: bool = False) -> pd.DataFrame:
    """The user's `table` with `results` to its right. A column of theirs with one of our names gets `input_`.

    Their `text` column stays as the only one if we have merely filled its empty cells.
    """
    table, results = table.copy(), results.set_axis(table.index)
    if "text" in table.columns and not keep_both_texts:
        pairs = list(zip(table["text"], results["text"], strict=True))
        if all(same_text(given, ours) for given, ours in pairs):
            if any(_is_blank(given) and ours for given, ours in pairs):
                table["text"] = _cells([ours if _is_blank(given) else given for given, ours in pairs]).array
            results = results.drop(columns="text")
    return pd.concat([prefix_taken_columns(table, results.columns), results], axis=1)


def same_text(given: Any, ours: str | None) -> bool:
    """Whether the user's cell is empty or holds our text."""
    return cell_text(given) in (None, (ours or "").strip())


def _cells(values: Sequence[Any]) -> pd.Series:
    """As objects, since pandas would turn None among strings into NaN."""
    return pd.Series(values, dtype=object)


def _is_blank(cell: Any) -> bool:
    return cell_text(cell) is None
