"""Train a model on labelled rows, and find out how well it does on rows that it never saw."""

from collections.abc import Sequence
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from nadakata import __version__
from nadakata.core.clip import Clip
from nadakata.core.errors import UsageError
from nadakata.core.options import DEFAULT_ASR, Options
from nadakata.core.row import Row
from nadakata.extraction.extract import extract
from nadakata.io.atomic import check_writable
from nadakata.io.cache import Cache
from nadakata.io.languages import parse_languages
from nadakata.io.manifest import Inputs, Manifest, read_inputs
from nadakata.pretrained.checkpoint import Checkpoint, find_checkpoint
from nadakata.recipes import model_files
from nadakata.recipes.clips import CheckpointRecord, feature_versions, needs_of, uses_checkpoint
from nadakata.recipes.dataset import Dataset, build_dataset, check_rows
from nadakata.recipes.fit_cache import cached_outcome
from nadakata.recipes.predictor import Scores
from nadakata.recipes.recipe_files import read_recipe
from nadakata.recipes.result_table import Layout, beside
from nadakata.recipes.summary import summarise
from nadakata.recipes.task import infer_task
from nadakata.workflows.keywords import read_options
from nadakata.workflows.model import Model

DEFAULT_FOLDS = 5


def train(
    inputs: Inputs,
    *,
    out: str | Path | None = None,
    recipe: str | Path = "default",
    positive: str | None = None,
    task: str | None = None,
    folds: int | None = None,
    seed: int = 0,
    **options: Any,
) -> Model:
    """Cross-validate `recipe` on the labelled rows, fit it to all of them, and save it to `out` if given.

    With a `split` column, the model learns from the `train` rows alone and is tested on the `test` rows.
    """
    settings = read_options(options)
    folds = _whole_number("--folds", DEFAULT_FOLDS if folds is None else folds, least=2)
    seed = _whole_number("--seed", seed, least=0)
    name, plan = read_recipe(recipe)
    if out is not None:
        check_writable(out, folder=True)
    replaced = None if out is None else Path(out, model_files.PREDICTIONS)
    manifest = read_inputs(inputs, settings, folder_labels=True, out=replaced)
    labelled = _labelled(manifest)
    rows = [manifest.rows[place] for place in labelled]
    goal = infer_task(rows, task)
    plan = plan if goal.classes else plan.for_numbers()
    check_rows(rows, goal, folds)
    goal = goal.with_positive(positive)

    checkpoint = (
        find_checkpoint(settings.asr or DEFAULT_ASR) if uses_checkpoint(plan, rows, settings) else None
    )
    clips = list(extract(rows, needs_of(plan), settings, checkpoint=checkpoint))
    data = build_dataset(rows, clips, plan, goal, folds=folds, seed=seed)
    outcome = cached_outcome(data, Cache(settings.cache), seed=seed, progress=settings.progress)

    if not uses_checkpoint(data.recipe, [rows[place] for place in data.places], settings):
        checkpoint = None
    account = summarise(data, rows, clips, unlabelled=len(manifest.rows) - len(rows))
    metrics = (
        account | {"recipe": name, "asr": checkpoint and checkpoint.name, "seed": seed} | outcome.figures
    )
    predictions = _predictions(manifest.table.iloc[labelled], rows, clips, data, outcome.scores)
    description = _describe(data, checkpoint, _named_languages(rows, settings), outcome.weights)
    model = Model(description, outcome.weights, metrics, predictions)
    if out is not None:
        model.save(out)
    return model


def _whole_number(option: str, value: Any, *, least: int) -> int:
    if not isinstance(value, Integral) or not least <= int(value) < 2**32:
        raise UsageError(f"{option} must be a whole number from {least} to {2**32 - 1}, not {value!r}.")
    return int(value)


def _labelled(manifest: Manifest) -> list[int]:
    """Also the rows with an error, whose label may be what could not be read."""
    if manifest.column("label") is None:
        raise UsageError(
            f"Training needs a manifest with a 'label' column. The columns found: "
            f"{', '.join(map(str, manifest.table.columns))}. Name yours with --label-column."
        )
    places = [place for place, row in enumerate(manifest.rows) if row.label is not None or row.error]
    if not places:
        raise UsageError(f"The column '{manifest.column('label')}' is empty, so there is nothing to learn.")
    return places


def _named_languages(rows: Sequence[Row], settings: Options) -> list[str]:
    """Every language that the rows are said to be in; none if any row's was left to detection."""
    allowed = parse_languages(settings.language)
    named = [(row.language,) if row.language else allowed for row in rows if not row.error]
    return sorted(set().union(*named)) if all(named) else []


def _describe(
    data: Dataset, checkpoint: Checkpoint | None, languages: list[str], weights: bytes
) -> model_files.Description:
    record = None
    if checkpoint:
        record = CheckpointRecord(
            name=checkpoint.name, revision=checkpoint.revision, digest=checkpoint.digest
        )
    return model_files.Description(
        format_version=model_files.FORMAT_VERSION,
        nadakata_version=__version__,
        classes=list(data.task.classes) if data.task.classes else None,
        positive=data.task.positive,
        scores_silence=data.scores_silence,
        languages=languages,
        recipe=data.recipe,
        checkpoint=record,
        feature_versions=feature_versions(data.recipe),
        weights_sha256=model_files.sha256(weights),
    )


def _predictions(
    table: pd.DataFrame, rows: Sequence[Row], clips: Sequence[Clip], data: Dataset, tested: Scores
) -> pd.DataFrame:
    """The tested rows, and those that could not be used."""
    sources = np.full(len(rows), -1)
    sources[data.places[data.tested]] = np.arange(data.tested.sum())
    results = Layout(data.recipe, data.task).results(rows, clips, tested.take(sources))
    numbers = np.ones(len(data.folds), dtype=int) if data.given_split else data.folds + 1
    results["fold"] = pd.Series(numbers[data.tested], index=data.places[data.tested], dtype="Int64")
    shown = (sources >= 0) | data.unusable
    return beside(table[shown], results[shown])
