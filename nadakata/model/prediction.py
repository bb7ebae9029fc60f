"""The table of scores: the user's columns, and then ours."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from nadakata.core.clip import ClipFeatures
from nadakata.core.row import Row
from nadakata.io.results.pass_through import named_apart
from nadakata.io.tables.cells import cell_text
from nadakata.model.scores import Scores
from nadakata.model.target import Task
from nadakata.recipes.recipe import Recipe

UNSURE, NOT_COVERED = "unsure", "not covered"
NO_SPEECH = "no speech was found, so there is no score"
_NEEDS_AUDIO = "This model scores audio, and the row has only text."


@dataclass(frozen=True)
class Layout:
    """A row is called unsure when its predicted class's decisive probability is below `unsure`."""

    recipe: Recipe
    task: Task
    unsure: float = 0.0

    @property
    def number_columns(self) -> list[str]:
        """In the order of `Scores.values`."""
        names = [f"p_{name}" for name in self.task.classes] if self.task.classes else ["predicted"]
        return [*names, *(f"{branch}_{name}" for branch in self.recipe.branches for name in names)]

    def results(self, rows: Sequence[Row], clips: Sequence[ClipFeatures], scores: Scores) -> pd.DataFrame:
        """A row that no branch can score gets no verdict. That is an error only if it lacks the audio."""
        pairs = list(zip(rows, clips, strict=True))
        columns = {
            "text": _cells([clip.transcript.text if clip.transcript else row.text for row, clip in pairs])
        }
        predicted, numbers = self._classes(scores.decisive[0]), np.concatenate(scores.values, axis=1)
        errors = [
            clip.error or (None if reason or row.span else _NEEDS_AUDIO)
            for (row, clip), reason in zip(pairs, scores.reasons, strict=True)
        ]
        reasons = [
            None if error else reason or NO_SPEECH
            for reason, error in zip(scores.reasons, errors, strict=True)
        ]
        for place in np.flatnonzero(scores.uncovered):
            predicted[place] = NOT_COVERED
        if self.task.classes:
            columns["predicted"] = _cells(predicted)
        columns |= {name: pd.Series(numbers[:, i]) for i, name in enumerate(self.number_columns)}
        if any(clip.segments for clip in clips):
            columns |= _worst_moments(clips, scores)
        return pd.DataFrame({**columns, "reasons": _cells(reasons), "error": _cells(errors)})

    def _classes(self, decisive: np.ndarray) -> list[str | None]:
        if not (classes := self.task.classes):
            return [None] * len(decisive)
        likeliest = zip(decisive.argmax(axis=1).tolist(), decisive.max(axis=1).tolist(), strict=True)
        return [
            None if math.isnan(chance) else UNSURE if chance < self.unsure else classes[best]
            for best, chance in likeliest
        ]


def _worst_moments(clips: Sequence[ClipFeatures], scores: Scores) -> dict[str, pd.Series]:
    worst = [
        clip.segments[place] if clip.segments and scored else ClipFeatures()
        for clip, place, scored in zip(clips, scores.worst, scores.reasons, strict=True)
    ]
    places = {f"worst_{name}": column for name, column in span_columns(worst).items()}
    return places | {"worst_text": _cells([clip.transcript and clip.transcript.text for clip in worst])}


def span_columns(clips: Sequence[ClipFeatures]) -> dict[str, pd.Series]:
    spans = [clip.span if clip.span and clip.duration else None for clip in clips]
    ends = [span and span.start + clip.duration for span, clip in zip(spans, clips, strict=True)]
    return {
        "start": pd.Series([span and span.start for span in spans], dtype=float).round(2),
        "end": pd.Series(ends, dtype=float).round(2),
        "channel": pd.Series([span and span.channel for span in spans], dtype="Int64"),
    }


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
    return pd.concat([named_apart(table, results.columns), results], axis=1)


def same_text(given: Any, ours: str | None) -> bool:
    return cell_text(given) in (None, (ours or "").strip())


def _cells(values: Sequence[Any]) -> pd.Series:
    """As objects, since pandas would turn None among strings into NaN."""
    return pd.Series(values, dtype=object)


def _is_blank(cell: Any) -> bool:
    return cell_text(cell) is None
