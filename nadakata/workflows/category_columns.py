"""The columns that `score --categories` adds to the models' own."""

from collections.abc import Container, Mapping, Sequence
from typing import TypeVar

import pandas as pd

from nadakata.categories.files import Category
from nadakata.core.errors import UsageError
from nadakata.model.prediction import Prediction
from nadakata.workflows.score_table import JointFormatter, Line, LineFormatter, frame_of, position

T = TypeVar("T")

MISSING = "missing"
_PLACE_TYPES = {"start": "float64", "end": "float64", "channel": "Int64"}
# Columns that only some rows have, and those that name the input.
_RESERVED = (
    "text",
    "predicted",
    "reasons",
    "error",
    "worst_text",
    "agitation",
    "speaker",
    "role",
    "file",
    "language",
)


class CategoryFormatter:
    """A formatter of the models' lines, with NAME, p_NAME and the evidence of each category before `error`.

    A starter's column for a kind or move of the same name gives way, and gets `model_` before its name.
    Raises UsageError if any other two columns would have one name. The evidence has times if it is `timed`.
    """

    def __init__(
        self, models: LineFormatter | JointFormatter, categories: Mapping[str, Category], *, timed: bool
    ) -> None:
        self._models, self._names, self._places = models, list(categories), list(_PLACE_TYPES) * timed
        self._has_required = any(one.required for one in categories.values())
        self.types: dict[str, str] = {}
        reserved = [*models.score_columns(), *_RESERVED, *_PLACE_TYPES, MISSING]
        taken = dict.fromkeys(reserved, "the table")
        for name in categories:
            own = {name: "boolean", f"p_{name}": "float64", f"{name}_text": "object"}
            own |= {f"{name}_{place}": _PLACE_TYPES[place] for place in self._places}
            for column in filter(taken.__contains__, own):
                raise UsageError(
                    f"The category '{name}' needs a column '{column}', which {taken[column]} has already. "
                    "Give the category another name."
                )
            taken |= dict.fromkeys(own, f"the category '{name}'")
            self.types |= own
        self.types |= _aside(models.types, self.types)

    def of_row(self, prediction: Prediction) -> Line:
        """The line of a whole row."""
        own = next((one for one in prediction.models.values() if not one.error), prediction)
        more = self._cells(own) | ({MISSING: "; ".join(own.missing) or None} if self._has_required else {})
        return _before_error(self._models.of_row(prediction), more)

    def of_segments(self, prediction: Prediction) -> list[Line]:
        """A line for each segment."""
        each = prediction.models.values() or [prediction]
        by_place = {tuple(position(one).values()): one for own in each for one in own.segments}
        return [
            _before_error(line, self._cells(by_place.get(tuple(map(line.get, position(prediction))))))
            for line in self._models.of_segments(prediction)
        ]

    def _cells(self, prediction: Prediction | None) -> Line:
        findings = {one.name: one for one in (prediction or Prediction()).findings if one.group == "category"}
        cells: Line = {}
        for name in self._names:
            one = findings.get(name)
            cells |= {name: one and one.found, f"p_{name}": one and one.score}
            shown = position(one) | {"text": one.text} if one and one.found else {}
            cells |= {f"{name}_{key}": shown.get(key) for key in (*self._places, "text")}
        return cells

    def frame(self, lines: Sequence[Line], columns: Sequence[str] | None = None) -> pd.DataFrame:
        """The lines as a table: in the `columns`, or else in all that any line has."""
        return frame_of(lines, columns, self.types)


def _before_error(line: Line, more: Line) -> Line:
    line = _aside(line, more)
    error = line.pop("error")
    return line | more | {"error": error}


def _aside(columns: Mapping[str, T], taken: Container[str]) -> dict[str, T]:
    return {f"model_{name}" if name in taken else name: value for name, value in columns.items()}
