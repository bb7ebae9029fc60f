"""A trained model or a starter: saving it, loading it, and the door to scoring with it."""

from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, overload

import pandas as pd

from nadakata.core.errors import UsageError
from nadakata.core.machine import Machine
from nadakata.io.results.tables import write_table
from nadakata.io.tables.manifest import Inputs
from nadakata.model import folder as files
from nadakata.model.coverage import Coverage, beating_baseline, inferred_languages, wordless
from nadakata.model.prediction import Layout
from nadakata.model.predictor import Predictor
from nadakata.model.starters import starter_model
from nadakata.model.weights import unpack_predictor
from nadakata.recipes.request import request_of
from nadakata.recipes.storage.columns import columns_in
from nadakata.starters.part import STARTERS, Starter
from nadakata.training import segmentation
from nadakata.workflows.listing import index_as_columns
from nadakata.workflows.training_record import Account

if TYPE_CHECKING:
    from nadakata.workflows.streaming.batches import Batches


DEFAULT_STARTER = "toxic"

FILES = files.DESCRIPTION, files.WEIGHTS, files.METRICS, files.REPORT, files.PREDICTIONS


class Model:
    """Comes from `train` or `load`.

    `metrics` is the content of metrics.json, and `predictions` that of predictions.csv. Scoring needs
    neither: each is None for a starter, or if its file was removed before loading. `columns` holds the
    headers that were named for `file` and `text` in training.
    """

    def __init__(
        self,
        description: files.Description,
        weights: bytes,
        metrics: dict[str, Any] | None = None,
        predictions: pd.DataFrame | None = None,
        name: str = "model",
        *,
        account: Account | None = None,
    ) -> None:
        self.description = description
        self._account = account
        if account is None:
            self.metrics, self.predictions = metrics, predictions
        self.name = name
        self.columns = columns_in(weights)
        self.files: list[Path] = []  # Those that it was loaded from.
        self._weights = weights
        self._predictors: dict[Machine, Predictor] = {}

    @cached_property
    def metrics(self) -> dict[str, Any] | None:
        return self._account.metrics() if self._account else None

    @cached_property
    def predictions(self) -> pd.DataFrame | None:
        return self._account.predictions() if self._account else None

    def __repr__(self) -> str:
        predicts = ", ".join(self.description.classes or ["a number"])
        return f"<nadakata.Model: {predicts}; from {', '.join(self.description.recipe.branches)}>"

    def _repr_html_(self) -> str | None:
        from nadakata.report.training import training_page

        return training_page(self.metrics)._repr_html_() if self.metrics else None

    @overload
    def score(self, inputs: Inputs, *, stream: Literal[True], **keywords: Any) -> "Batches": ...
    @overload
    def score(self, inputs: Inputs, *, stream: Literal[False] = False, **keywords: Any) -> pd.DataFrame: ...
    def score(self, inputs: Inputs, **keywords: Any) -> "pd.DataFrame | Batches":
        """`nadakata.score` with this model."""
        from nadakata.workflows.score.command import score

        return score(inputs, model=self, **keywords)

    def save(self, folder: str | Path, *, overwrite: bool = False) -> None:
        """Write all the files at one instant. Other files in `folder` are left alone."""
        from nadakata.io.result_folder import result_folder, write_json
        from nadakata.report.training import training_page

        with result_folder(folder, "train", FILES, overwrite=overwrite) as draft:
            write_json(draft / files.DESCRIPTION, self.description.model_dump())
            (draft / files.WEIGHTS).write_bytes(self._weights)
            if self.metrics is not None:
                write_json(draft / files.METRICS, self.metrics)
                training_page(self.metrics).write(draft)
            if self.predictions is not None:
                write_table(index_as_columns(self.predictions), draft / files.PREDICTIONS)

    def predictor(self, machine: Machine) -> Predictor:
        """The weights, ready to run on `machine`."""
        if machine not in self._predictors:
            recipe, task = self.description.recipe, self.description.task
            found = unpack_predictor(self._weights, recipe, task, machine)
            self._predictors = {machine: replace(found, coverage=found.coverage or self._inferred(found))}
        return self._predictors[machine]

    def _inferred(self, predictor: Predictor) -> Coverage:
        """The coverage of a model from before 0.4.0, from its vocabulary and its metrics."""
        if not request_of(predictor.recipe).transcript:
            return Coverage()
        languages = inferred_languages(self.description.languages, predictor.vocabulary)
        try:
            fallback = beating_baseline(wordless(predictor.recipe), lambda: (self.metrics or {})["systems"])
        except (ArithmeticError, LookupError, TypeError, ValueError):  # Scoring does without the metrics.
            fallback = ()
        return Coverage(languages, fallback)


def load_starter(name: str = DEFAULT_STARTER, classifier: str | Path | None = None) -> Model:
    """The starter itself, whatever the working folder holds."""
    starter = Starter.model_validate({"name": name, "classifier": str(classifier) if classifier else None})
    return Model(*starter_model(starter), name=name)


def load(folder: str | Path, *, classifier: str | Path | None = None) -> Model:
    """The model that `train` or `Model.save` wrote to `folder`, or else the starter of that name.

    A starter gives the languages that it does not cover to `classifier`.
    """
    name, folder = str(folder), Path(folder).expanduser()
    if name in STARTERS and not files.holds_model(folder):
        return load_starter(name, classifier)
    if classifier:
        raise UsageError(f"--classifier serves the starters ({', '.join(STARTERS)}), and {name} is not one.")
    if folder.name in (files.DESCRIPTION, files.WEIGHTS) and folder.is_file():
        folder = folder.parent
    description, weights = files.read_model(folder)
    with files.reading(folder / files.DESCRIPTION):
        account = Account(folder, Layout(description.recipe, description.task).number_columns)
        model = Model(description, weights, name=folder.resolve().name, account=account)
        model.predictor(Machine())
    model.files = [folder / name for name in FILES]
    if description.format_version == 1:
        model.description = description.model_copy(
            update={
                "format_version": files.FORMAT_VERSION,
                "cutting": segmentation.for_version_1(model.metrics),
            }
        )
    return model
