"""Train a model on labelled rows, and find out how well it does on rows that it never saw."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from nadakata import __version__
from nadakata.core.clip import ClipFeatures
from nadakata.core.row import Row
from nadakata.io.cache import Cache
from nadakata.io.result_folder import check_out
from nadakata.io.tables.manifest import Inputs
from nadakata.model import folder
from nadakata.model.coverage import unjudged_language, unread_by_starters
from nadakata.model.decision import withhold
from nadakata.model.model import FILES, Model
from nadakata.model.prediction import Layout, beside
from nadakata.model.scores import Scores
from nadakata.pretrained.pinned import CheckpointRecord, find_checkpoints, find_classifiers
from nadakata.recipes.files import read_recipe
from nadakata.recipes.request import feature_versions
from nadakata.recipes.storage.columns import with_columns
from nadakata.training import segmentation as cutting
from nadakata.training.corpus import Corpus, read_corpus
from nadakata.training.dataset import Dataset
from nadakata.training.diagnostics import by_columns, diagnose
from nadakata.training.fit_cache import cached_outcome
from nadakata.training.summary import summarise
from nadakata.training.validation import Outcome
from nadakata.workflows.listing import named_index, with_index
from nadakata.workflows.options import read_folds, read_options, read_seed, share


def train(
    inputs: Inputs,
    *,
    out: str | Path | None = None,
    recipe: str | Path = "default",
    positive: str | None = None,
    task: str | None = None,
    false_alarms: float | str | None = None,
    recall: float | str | None = None,
    by: str | Sequence[str] | None = None,
    folds: int | None = None,
    seed: int = 0,
    **options: Any,
) -> Model:
    """Cross-validate `recipe` on the labelled rows, fit it to all of them, and save it to `out` if given.

    With a `split` column, the model learns from the `train` rows alone and is tested on the `test` rows.
    `false_alarms` or `recall` sets the threshold of the positive class, and `by` names columns whose groups
    the report sets side by side.
    """
    settings, folds, seed = read_options(options), read_folds(folds), read_seed(seed)
    name, plan = read_recipe(recipe)
    if false_alarms is not None or recall is not None:
        aims = {"false_alarms": false_alarms, "recall": recall}
        plan = plan.with_values(
            {
                aim: None if rate is None else share(f"--{aim.replace('_', '-')}", rate)
                for aim, rate in aims.items()
            }
        )
    if out is not None:
        check_out(out, "train", FILES, inputs, overwrite=settings.overwrite)
    replaced = None if out is None else Path(out, folder.PREDICTIONS)
    corpus = read_corpus(inputs, settings, task=task, positive=positive, folds=folds, out=replaced)
    columns = by_columns(corpus.manifest, by)
    data = corpus.dataset(plan, folds=folds, seed=seed)
    store = Cache(settings.cache)
    outcome = cached_outcome(data, store, seed=seed, progress=settings.progress, machine=settings.machine)
    model = make_model(corpus, name, data, outcome, seed=seed, by=columns, clips=corpus.clips(plan))
    if model.predictions is not None:
        model.predictions = with_index(model.predictions, named_index(inputs))
    if out is not None:
        model.save(out, overwrite=settings.overwrite)
    return model


def make_model(
    corpus: Corpus,
    name: str,
    data: Dataset,
    outcome: Outcome,
    *,
    seed: int,
    by: Mapping[str, Sequence[str | None]] | None = None,
    clips: Sequence[ClipFeatures] | None = None,
) -> Model:
    """`clips` are those of all the corpus's rows, where they are at hand."""
    manifest, rows = corpus.manifest, corpus.rows
    clips = clips or corpus.clips(data.recipe)
    weights = with_columns(outcome.weights, corpus.settings)
    description = _describe(corpus, data, weights)
    metrics = summarise(data, rows, clips, unlabelled=len(manifest.rows) - len(rows))
    metrics |= {"recipe": name, "asr": description.checkpoint and description.checkpoint.name, "seed": seed}
    metrics |= outcome.figures | diagnose(
        data, outcome.scores, manifest, corpus.labelled, by or {}, seed=seed
    )
    metrics["notes"] += metrics.pop("warnings", [])
    predictions = _predictions(manifest.table.iloc[corpus.labelled], rows, clips, data, outcome.scores)
    return Model(description, weights, metrics, predictions, name)


def _describe(corpus: Corpus, data: Dataset, weights: bytes) -> folder.Description:
    used = find_checkpoints(data.recipe, [corpus.rows[place] for place in data.places], corpus.settings)
    encoders = {**used.encoders, **find_classifiers(data.recipe, data.clips)}
    was_cut = any(clip.segments for clip in data.clips)
    return folder.Description(
        format_version=folder.FORMAT_VERSION,
        nadakata_version=__version__,
        classes=list(data.task.classes) if data.task.classes else None,
        positive=data.task.positive,
        scores_silence=data.scores_silence,
        languages=corpus.languages,
        recipe=data.recipe,
        checkpoint=CheckpointRecord.of(used.asr) if used.asr else None,
        encoders={name: CheckpointRecord.of(encoder) for name, encoder in encoders.items()},
        cutting=corpus.cutting(data.recipe) if was_cut else cutting.for_scoring(data.recipe, data.clips),
        feature_versions=feature_versions(data.recipe),
        weights_sha256=folder.sha256(weights),
    )


def _predictions(
    table: pd.DataFrame, rows: Sequence[Row], clips: Sequence[ClipFeatures], data: Dataset, tested: Scores
) -> pd.DataFrame:
    """The tested rows, and those that could not be used."""
    sources = np.full(len(rows), -1)
    sources[data.places[data.tested]] = np.arange(data.tested.sum())
    scores = tested.take(sources)
    for row in np.flatnonzero(data.unusable).tolist():
        unread = [unread_by_starters(part) for part in clips[row].segments or [clips[row]]]
        if language := unjudged_language(clips[row], unread):
            withhold(scores, data.task, row, language)
    results = Layout(data.recipe, data.task).results(rows, clips, scores)
    numbers = np.ones(len(data.folds), dtype=int) if data.given_split else data.folds + 1
    results["fold"] = pd.Series(numbers[data.tested], index=data.places[data.tested], dtype="Int64")
    shown = (sources >= 0) | data.unusable
    return beside(table[shown], results[shown])
