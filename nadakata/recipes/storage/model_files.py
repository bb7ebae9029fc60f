"""A model's folder: model.json and weights.safetensors, and the account of its training beside them."""

import hashlib
import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

import pandas as pd
from pydantic import Field, ValidationError
from safetensors import SafetensorError

from nadakata.core.errors import UsageError
from nadakata.core.progress import log
from nadakata.core.settings import Settings
from nadakata.io.formulas import unguard
from nadakata.recipes.definition.recipe import Recipe
from nadakata.recipes.hearing.checkpoints import CheckpointRecord
from nadakata.recipes.hearing.cutting import Cutting
from nadakata.recipes.hearing.needs import feature_versions
from nadakata.recipes.starters.part import STARTERS
from nadakata.recipes.task import Task

T = TypeVar("T")

FORMAT_VERSION = 2
DESCRIPTION, WEIGHTS = "model.json", "weights.safetensors"
METRICS, PREDICTIONS, REPORT = "metrics.json", "predictions.csv", "report.html"


class Description(Settings):
    """The content of model.json. Version 1 has neither `encoders` nor `cutting`."""

    format_version: int
    nadakata_version: str
    classes: list[str] | None
    positive: str | None
    scores_silence: bool
    languages: list[str]
    recipe: Recipe
    checkpoint: CheckpointRecord | None
    encoders: dict[str, CheckpointRecord] = Field(default_factory=dict)
    cutting: Cutting | None = None
    feature_versions: dict[str, int]
    weights_sha256: str

    @property
    def task(self) -> Task:
        return Task(None if self.classes is None else tuple(self.classes)).with_positive(self.positive)


def sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def read_model(folder: Path) -> tuple[Description, bytes]:
    if not (folder / DESCRIPTION).is_file():
        found = f"it has no {DESCRIPTION}" if folder.is_dir() else "there is no such folder"
        raise UsageError(
            f"{folder} is not a model: {found}. Name the folder that `nadakata train` wrote, "
            f"or a starter: {', '.join(STARTERS)}."
        )
    with reading(folder / DESCRIPTION):
        content = json.loads((folder / DESCRIPTION).read_bytes())
        if content["format_version"] > FORMAT_VERSION:
            raise UsageError(
                f"The model in {folder} has format version {content['format_version']}, and this nadakata "
                f"reads up to {FORMAT_VERSION}. Upgrade nadakata."
            )
        description = Description.model_validate(content)
    with reading(folder / WEIGHTS):
        weights = (folder / WEIGHTS).read_bytes()
        if sha256(weights) != description.weights_sha256:
            raise ValueError(f"it is not the file that was saved with this {DESCRIPTION}")
    for name, current in feature_versions(description.recipe).items():
        if (trained := description.feature_versions.get(name)) != current:
            raise UsageError(
                f"The model in {folder} learnt from version {trained} of the {name} features, and this "
                f"nadakata computes version {current}. Train it again, or use nadakata "
                f"{description.nadakata_version}."
            )
    return description, weights


def read_account(path: Path, parse: Callable[[Path], T]) -> T | None:
    """A file that scoring can do without is None when it is absent, and with a warning when it is damaged."""
    try:
        with reading(path):
            return parse(path) if path.exists() else None
    except UsageError as error:
        log.warning(f"{error} The model still scores.")
        return None


def parse_predictions(path: Path, number_columns: list[str]) -> pd.DataFrame:
    """The user's columns come back as text, as they do from any CSV file."""
    cells = pd.read_csv(path, dtype=object, keep_default_na=False).map(unguard)
    table = cells.astype(object).rename(columns=unguard)
    for name in ("predicted", "reasons", "error", "fold", *number_columns):
        table[name] = table[name].where(table[name] != "", None)
    return table.astype({"fold": "Int64"} | dict.fromkeys(number_columns, "float64"))


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn whatever a damaged file raises into one clear error."""
    try:
        yield
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from error
    except (LookupError, TypeError, ValueError, RecursionError, SafetensorError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
        if isinstance(error, ValidationError):
            fault = error.errors()[0]
            cause = f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}"
        raise UsageError(f"{path} is damaged ({cause}). Restore it from a copy, or train again.") from error
