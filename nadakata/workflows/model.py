"""A trained model: scoring with it, saving it and loading it."""

import json
from dataclasses import replace
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd

from nadakata.extraction.extract import extract
from nadakata.io.atomic import atomic_folder
from nadakata.io.manifest import Inputs, read_inputs
from nadakata.io.tables import check_output, write_table
from nadakata.recipes import model_files as files
from nadakata.recipes.clips import find_recorded, needs_of, uses_checkpoint
from nadakata.recipes.predictor import BATCH_ROWS, Predictor
from nadakata.recipes.result_table import Layout, beside
from nadakata.recipes.silence import without_silence
from nadakata.recipes.weights import unpack_predictor
from nadakata.report.training import training_report
from nadakata.workflows.keywords import read_options


class Model:
    """Comes from `train` or `load`.

    `metrics` is the content of metrics.json, and `predictions` that of predictions.csv. Scoring needs
    neither: each is None if its file was removed before loading.
    """

    def __init__(
        self,
        description: files.Description,
        weights: bytes,
        metrics: dict[str, Any] | None,
        predictions: pd.DataFrame | None,
    ) -> None:
        self.description = description
        self.metrics = metrics
        self.predictions = predictions
        self._weights = weights

    def __repr__(self) -> str:
        predicts = ", ".join(self.description.classes or ["a number"])
        return f"<nadakata.Model: {predicts}; from {', '.join(self.description.recipe.branches)}>"

    def score(
        self, inputs: Inputs, *, out: str | Path | None = None, positive: str | None = None, **options: Any
    ) -> pd.DataFrame:
        """A row for each input row, in order. A row that fails says why in `error`, and the rest finish."""
        settings, recipe, record = read_options(options), self.description.recipe, self.description.checkpoint
        task = self.description.task.with_positive(positive)
        if out is not None:
            check_output(out)
        manifest = read_inputs(inputs, settings, out=out)
        checkpoint = None
        if record and (settings.asr or uses_checkpoint(recipe, manifest.rows, settings)):
            checkpoint = find_recorded(record, settings.asr)
        predictor, layout = replace(self._predictor, task=task), Layout(recipe, task)
        needs = replace(needs_of(recipe), languages=tuple(self.description.languages))
        clips = extract(manifest.rows, needs, settings, checkpoint=checkpoint)
        parts: list[pd.DataFrame] = []
        while batch := list(islice(clips, BATCH_ROWS)):
            first = len(parts) * BATCH_ROWS
            rows = manifest.rows[first : first + BATCH_ROWS]
            heard = batch if self.description.scores_silence else without_silence(batch)
            parts.append(layout.results(rows, batch, predictor.predict(heard)))
        scores = beside(manifest.table, pd.concat(parts))
        if out is not None:
            write_table(scores, out)
        return scores

    def save(self, folder: str | Path) -> None:
        """Write all the files at one instant. Other files in `folder` are left alone."""
        with atomic_folder(folder, replaces=(files.METRICS, files.REPORT, files.PREDICTIONS)) as draft:
            _write_json(draft / files.DESCRIPTION, self.description.model_dump())
            (draft / files.WEIGHTS).write_bytes(self._weights)
            if self.metrics is not None:
                _write_json(draft / files.METRICS, self.metrics)
                (draft / files.REPORT).write_text(training_report(self.metrics), encoding="utf-8")
            if self.predictions is not None:
                write_table(self.predictions, draft / files.PREDICTIONS)

    @cached_property
    def _predictor(self) -> Predictor:
        return unpack_predictor(self._weights, self.description.recipe, self.description.task)


def load(folder: str | Path) -> Model:
    """The model that `train` or `Model.save` wrote to `folder`."""
    folder = Path(folder).expanduser()
    if folder.name in (files.DESCRIPTION, files.WEIGHTS) and folder.is_file():
        folder = folder.parent
    description, weights = files.read_model(folder)
    with files.reading(folder / files.DESCRIPTION):
        predictor = unpack_predictor(weights, description.recipe, description.task)
    columns = Layout(description.recipe, description.task).number_columns
    predictions = files.read_account(
        folder / files.PREDICTIONS, lambda path: files.parse_predictions(path, columns)
    )
    metrics = files.read_account(folder / files.METRICS, lambda path: json.loads(path.read_bytes()))
    model = Model(description, weights, metrics, predictions)
    model._predictor = predictor
    return model


def _write_json(path: Path, content: object) -> None:
    path.write_text(
        json.dumps(content, indent=2, ensure_ascii=False, allow_nan=False) + "\n", encoding="utf-8"
    )
