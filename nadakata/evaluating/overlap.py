"""Which of the evaluated rows and speakers a model was trained on."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PureWindowsPath
from typing import Any, Literal

import numpy as np
import pandas as pd

from nadakata.core.clip import ClipFeatures
from nadakata.core.row import Row
from nadakata.evaluation.links import speaker_key, text_of
from nadakata.evaluation.similar_texts import wording
from nadakata.io.tables.columns import header_key
from nadakata.model.model import Model
from nadakata.recipes.tuned_on import TunedOn
from nadakata.starters.trained import rows_file

ROW, SPEAKER = "row", "speaker"


@dataclass(frozen=True, eq=False)
class Overlap:
    """Masks of the `rows` that a model learnt from, and of all the rows of `speakers` that it did.

    `known_from` is what told: the model's "record" of its rows, the "predictions" of a model that was saved
    without one, or None if nothing did.
    """

    rows: np.ndarray
    speakers: np.ndarray
    known_from: Literal["record", "predictions"] | None

    @property
    def marks(self) -> list[str | None]:
        """Each row's cell in the column `trained_on`."""
        pairs = zip(self.rows, self.speakers, strict=True)
        return [ROW if row else SPEAKER if speaker else None for row, speaker in pairs]


def find_overlap(
    model: Model, rows: Sequence[Row], clips: Sequence[ClipFeatures], signatures: np.ndarray | None
) -> Overlap:
    """The overlap of `rows` with those that trained the model or its starters, or that tuned its recipe."""
    own, recipe = model.training and model.training.rows, model.description.recipe
    files = {rows_file(starter.positive) for starter in recipe.starters if starter.trained}
    records = [own, recipe.tuned_on, *(TunedOn.model_validate_json(file.read_bytes()) for file in files)]
    found = [record.matches(rows, clips, signatures) for record in records if record]
    listed = None if own else _in_predictions(model, rows, clips)
    nothing = np.zeros(len(rows), bool)
    same, speakers = np.any([(nothing, nothing), *found, *filter(None, [listed])], axis=0)
    return Overlap(same, speakers, "record" if own else "predictions" if listed else None)


def _in_predictions(
    model: Model, rows: Sequence[Row], clips: Sequence[ClipFeatures]
) -> tuple[np.ndarray, np.ndarray] | None:
    """The overlap that the names and words in predictions.csv show, for a model from before version 0.5.

    After cross-validation that file lists the training rows. With a split column it lists only the others.
    """
    metrics, table = model.metrics, model.predictions
    try:
        if metrics is None or table is None or metrics["validation"]["scheme"] != "cross-validation":
            return None
        names = {one["value"] for one in (metrics.get("by_speaker") or {}).get("values", ())}
        table = table[table["fold"].notna()]
    except (
        AttributeError,
        LookupError,
        TypeError,
    ):  # A model scores without these files, so nothing checks them.
        return None
    files, texts = (_cells(table, model.columns.get(role, role), role) for role in ("file", "text"))
    learnt = {(PureWindowsPath(file).name, wording(text)) for file, text in zip(files, texts, strict=True)}
    speakers = {speaker_key(str(name)) for name in [*names, *_cells(table, "speaker")] if name}

    def is_learnt(row: Row, clip: ClipFeatures) -> bool:
        # Many sheets have a 1.wav, so the words must agree too, where the model kept any.
        file, words = row.span.source.name if row.span else "", wording(text_of(row, clip))
        return (file, words) in learnt or (bool(file) and (file, "") in learnt)

    return (
        np.array([is_learnt(*one) for one in zip(rows, clips, strict=True)], bool),
        np.array([bool(row.speaker) and speaker_key(str(row.speaker)) in speakers for row in rows], bool),
    )


def _cells(table: pd.DataFrame, *headers: str) -> list[str]:
    """The cells under the first of `headers` that the table has, or else empty ones."""
    by_key: dict[str, Any] = {header_key(header): header for header in table.columns}
    for key in map(header_key, headers):
        if key in by_key:
            return table[by_key[key]].fillna("").astype(str).tolist()
    return [""] * len(table)
