"""What a model predicts: one of some classes, or a number."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nadakata.core.errors import UsageError, unknown_choice
from nadakata.core.labels import NO, names_no_harm
from nadakata.core.row import Row
from nadakata.io.tables.cells import cell_name

_MOST_NUMBERED_CLASSES = 20


@dataclass(frozen=True)
class Task:
    """`classes` is None for a number. `positive` is the class that the user is looking for."""

    classes: tuple[str, ...] | None
    positive: str | None = None

    @property
    def name(self) -> str:
        return "classification" if self.classes else "regression"

    @property
    def outputs(self) -> int:
        return len(self.classes) if self.classes else 1

    @property
    def flagged(self) -> int | None:
        """The place of the positive class. Of two, it is the other one if one has a name like "clean"."""
        classes = self.classes or ()
        if self.positive is not None:
            return classes.index(self.positive)
        others = [place for place, name in enumerate(classes) if not is_harmless(name)]
        return others[0] if len(classes) == 2 and len(others) == 1 else None

    def targets(self, rows: Sequence[Row]) -> np.ndarray:
        """Each row's class index, or its number. That of a row with an error is 0."""
        if self.classes is None:
            return np.array([0 if row.error else _number(str(row.label)) for row in rows], dtype=float)
        places = {name: place for place, name in enumerate(self.classes)}
        return np.array([0 if row.error else places[str(row.label)] for row in rows], dtype=np.intp)

    def with_positive(self, positive: object) -> "Task":
        if positive is None:
            return self
        if self.classes is None:
            raise UsageError("--positive names a class, but this is regression: the labels are numbers.")
        typed = {str(positive).strip().casefold(), str(cell_name(positive)).casefold()}
        matches = [name for name in self.classes if name.casefold() in typed]
        if not matches:
            raise unknown_choice("--positive class", str(positive), self.classes)
        return Task(self.classes, str(positive) if str(positive) in matches else matches[0])


def is_harmless(name: str) -> bool:
    return name.lower() in NO | {"negative", "bukan"} or names_no_harm(name)


def infer_task(rows: Sequence[Row], task: str | None) -> Task:
    """Without `task`, numbers with fractions or over 20 values mean regression."""
    if task not in (None, *(tasks := ("classification", "regression"))):
        raise unknown_choice("task", str(task), tasks)
    labels = dict.fromkeys(row.label for row in rows if row.label is not None and not row.error)
    numbers = {label: _number(label) for label in labels}
    words = [label for label, number in numbers.items() if np.isnan(number)]
    values = {number for number in numbers.values() if not np.isnan(number)}
    continuous = len(values) > _MOST_NUMBERED_CLASSES or not all(value.is_integer() for value in values)
    if task == "regression" or (task is None and continuous and len(values) > len(words)):
        if words:
            raise UsageError(
                f"Regression needs a number in every label, but one is '{words[0]}'. Correct or empty "
                "it, or use --task classification."
            )
        return Task(None)
    return Task(tuple(sorted(numbers) if words else sorted(numbers, key=numbers.__getitem__)))


def _number(label: str) -> float:
    """NaN unless the label is a finite number."""
    try:
        number = float(label)
    except ValueError:
        return np.nan
    return number if np.isfinite(number) else np.nan
