"""The account of a model's training: its metrics, its predictions and its report."""

import io
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import pandas as pd

from nadakata.core import limits
from nadakata.core.errors import UsageError, log
from nadakata.io.bounds import parse_json, read_within
from nadakata.io.result_folder import write_json
from nadakata.io.results.tables import write_table
from nadakata.io.tables.cells import unescape_formula
from nadakata.model.folder import METRICS, PREDICTIONS, TRAINING_ROWS, reading
from nadakata.model.model import Model
from nadakata.recipes.tuned_on import TunedOn
from nadakata.workflows.score_table import number_columns
from nadakata.workflows.tables import index_as_columns

T = TypeVar("T")

_ROWS_VERSION = 1


def load(folder: str | Path, *, classifier: str | Path | None = None) -> Model:
    """The model that `train` or `Model.save` wrote to `folder`, or else the starter of that name.

    A starter gives the languages that it does not cover to `classifier`.
    """
    return with_record(Model.load(folder, classifier=classifier))


def with_record(model: Model) -> Model:
    """The model, with the account of its training that lies in its folder."""
    if model.files and not model.training:
        model.training = StoredRecord(
            model.files[0].parent, number_columns(model), model.description.weights_sha256
        )
    return model


class TrainingRecord:
    """The content of metrics.json, predictions.csv and training_rows.json.

    The last is kept apart from the weights, which users share: it can confirm a guess at a speaker's name.
    It names the weights that it is about, since an earlier release would train into the folder and leave it.
    """

    def __init__(
        self,
        metrics: dict[str, Any] | None,
        predictions: pd.DataFrame | None,
        rows: TunedOn | None,
        weights_sha256: str,
    ) -> None:
        self.metrics, self.predictions, self.rows = metrics, predictions, rows
        self._weights_sha256 = weights_sha256

    def html(self) -> str | None:
        """The report, for a notebook."""
        from nadakata.report.training import training_page

        return training_page(self.metrics)._repr_html_() if self.metrics else None

    def write(self, folder: Path) -> None:
        """Write metrics.json, predictions.csv, training_rows.json and the report."""
        from nadakata.report.training import training_page

        if self.metrics is not None:
            write_json(folder / METRICS, self.metrics)
            training_page(self.metrics).write(folder)
        if self.predictions is not None:
            write_table(index_as_columns(self.predictions), folder / PREDICTIONS)
        if self.rows is not None:
            about = {"format_version": _ROWS_VERSION, "weights_sha256": self._weights_sha256}
            write_json(folder / TRAINING_ROWS, about | self.rows.model_dump())


class StoredRecord(TrainingRecord):
    """A record in a model's folder. A part is None if its file is absent, or with a warning if damaged.

    The files are read at once, since the folder may be trained into again, and parsed only when asked for.
    """

    def __init__(self, folder: Path, number_columns: list[str], weights_sha256: str) -> None:
        self._folder, self._number_columns, self._weights_sha256 = folder, number_columns, weights_sha256
        self._contents = {
            METRICS: _read(folder / METRICS, limits.MOST_JSON_MEGABYTES),
            PREDICTIONS: _read(folder / PREDICTIONS, limits.MOST_WEIGHTS_MEGABYTES),
            TRAINING_ROWS: _read(folder / TRAINING_ROWS, limits.MOST_WEIGHTS_MEGABYTES),
        }

    @cached_property
    def metrics(self) -> dict[str, Any] | None:  # type: ignore[override]
        return self._parsed(METRICS, parse_json)

    @cached_property
    def predictions(self) -> pd.DataFrame | None:  # type: ignore[override]
        return self._parsed(PREDICTIONS, self._table)

    @cached_property
    def rows(self) -> TunedOn | None:  # type: ignore[override]
        return self._parsed(TRAINING_ROWS, self._rows)

    def _rows(self, content: bytes) -> TunedOn | None:
        """None for a record of other weights, or in a later format."""
        stored = parse_json(content)
        if (stored.pop("format_version"), stored.pop("weights_sha256")) != (
            _ROWS_VERSION,
            self._weights_sha256,
        ):
            return None
        return TunedOn.model_validate(stored)

    def _parsed(self, name: str, parse: Callable[[bytes], T | None]) -> T | None:
        content = self._contents[name]
        return None if content is None else _or_warn(self._folder / name, lambda: parse(content))

    def _table(self, content: bytes) -> pd.DataFrame:
        """The user's columns come back as text, as they do from any CSV file."""
        cells = pd.read_csv(io.BytesIO(content), dtype=object, keep_default_na=False).map(unescape_formula)
        table = cells.astype(object).rename(columns=unescape_formula)
        for name in ("predicted", "reasons", "error", "fold", *self._number_columns):
            table[name] = table[name].where(table[name] != "", None)
        return table.astype({"fold": "Int64"} | dict.fromkeys(self._number_columns, "float64"))


def _read(path: Path, megabytes: int) -> bytes | None:
    return _or_warn(path, lambda: read_within(path, megabytes) if path.exists() else None)


def _or_warn(path: Path, read: Callable[[], T]) -> T | None:
    try:
        with reading(path):
            return read()
    except UsageError as error:
        log.warning(f"{error} The model still scores.")
        return None
