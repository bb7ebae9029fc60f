"""The table of scores: the user's columns, and then ours."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from nadakata.core.clip import Clip
from nadakata.core.row import Row
from nadakata.io.pass_through import named_apart
from nadakata.recipes.predictor import Scores
from nadakata.recipes.recipe import Recipe
from nadakata.recipes.task import Task

NO_SPEECH = "no speech was found, so there is no score"
_NEEDS_AUDIO = "This model scores audio, and the row has only text."


@dataclass(frozen=True)
class Layout:
    recipe: Recipe
    task: Task

    @property
    def number_columns(self) -> list[str]:
        """In the order of `Scores.values`."""
        names = [f"p_{name}" for name in self.task.classes] if self.task.classes else ["predicted"]
        return [*names, *(f"{branch}_{name}" for branch in self.recipe.branches for name in names)]

    def results(self, rows: Sequence[Row], clips: Sequence[Clip], scores: Scores) -> pd.DataFrame:
        """A row that no branch can score gets no verdict. That is an error only if it lacks the audio."""
        pairs = list(zip(rows, clips, strict=True))
        columns = {
            "text": _cells([clip.transcript.text if clip.transcript else row.text for row, clip in pairs])
        }
        if self.task.classes:
            best = zip(scores.decisive[0].argmax(axis=1), scores.reasons, strict=True)
            columns["predicted"] = _cells([self.task.classes[i] if scored else None for i, scored in best])
        numbers = np.concatenate(scores.values, axis=1)
        columns |= {name: pd.Series(numbers[:, i]) for i, name in enumerate(self.number_columns)}
        errors = [
            clip.error or (None if reason or row.spans else _NEEDS_AUDIO)
            for (row, clip), reason in zip(pairs, scores.reasons, strict=True)
        ]
        reasons = [
            None if error else reason or NO_SPEECH
            for reason, error in zip(scores.reasons, errors, strict=True)
        ]
        return pd.DataFrame({**columns, "reasons": _cells(reasons), "error": _cells(errors)})


def beside(table: pd.DataFrame, results: pd.DataFrame) -> pd.DataFrame:
    """The user's `table` with `results` to its right. A column of theirs with one of our names gets `input_`.

    Their `text` column stays as the only one if we have merely filled its empty cells.
    """
    table, results = table.copy(), results.set_axis(table.index)
    if "text" in table.columns:
        pairs = list(zip(table["text"], results["text"], strict=True))
        if all(_is_blank(given) or str(given).strip() == (ours or "").strip() for given, ours in pairs):
            if any(_is_blank(given) and ours for given, ours in pairs):
                table["text"] = _cells([ours if _is_blank(given) else given for given, ours in pairs]).array
            results = results.drop(columns="text")
    return pd.concat([named_apart(table, results.columns), results], axis=1)


def _cells(values: Sequence[Any]) -> pd.Series:
    """As objects, since pandas would turn None among strings into NaN."""
    return pd.Series(values, dtype=object)


def _is_blank(cell: Any) -> bool:
    return pd.isna(cell) or not str(cell).strip()
