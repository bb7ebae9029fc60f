"""The feature sets and columns that `rank` is asked for, and their values."""

from collections.abc import Mapping, Sequence
from itertools import count
from typing import Any

import numpy as np

from nadakata.core.clip import ClipFeatures
from nadakata.core.errors import UsageError
from nadakata.extraction.request import FeatureSpec
from nadakata.io.tables.manifest import Manifest
from nadakata.model.branch import has_branch
from nadakata.ranking.inventory import Inventory
from nadakata.ranking.labels import Labels
from nadakata.ranking.own_columns import THE_LABEL, read_column
from nadakata.ranking.sources import Terms
from nadakata.recipes.catalogue import Forest, Ngrams
from nadakata.recipes.feature_sets import Table, as_vector, feature_frame, read_extractor
from nadakata.recipes.recipe import FORMAT_VERSION, BranchRecipe, Recipe
from nadakata.text import sets as text_sets
from nadakata.text.ngrams import NgramFeatures

_BUNDLES = {"text": list(text_sets.SETS), "paper": ["pisr", "psr", "isr", *text_sets.SETS]}
_FOR_AUDIO = ["prosody", "pisr", "psr", "isr", "spectral", "bow-word-1"]
_FOR_TEXT = ["bow-word-1", "bow-word-2", "bow-char-3"]
_HEAD = Forest(name="forest")
_NOT_FEATURES = {"label": THE_LABEL, "speaker": "names the speaker", "split": "chooses the test rows"}


def default_sets(has_audio: bool) -> list[str]:
    return _FOR_AUDIO if has_audio else _FOR_TEXT


def recipe_of(sets: Sequence[Table]) -> Recipe:
    """A branch for each set, under the set's name. It only says what to extract, and is never fitted."""
    branches: dict[str, BranchRecipe] = {}
    for given in sets:
        name = given.strip().lower().replace("_", "-") if isinstance(given, str) else ""
        for one in _BUNDLES.get(name, [name if name in text_sets.SETS else given]):
            if isinstance(one, str) and one in text_sets.SETS:
                branch = BranchRecipe.model_validate({"features": one, "head": _HEAD})
            else:
                part = as_vector(read_extractor(one, [*text_sets.SETS, *_BUNDLES]))
                branch = BranchRecipe.model_construct(features=[part], head=_HEAD)
            label = branch.features[0].label
            free = (f"{label}#{number}" if number > 1 else label for number in count(1))
            branches[next(key for key in free if branches.get(key, branch) == branch)] = branch
    return Recipe.model_construct(format_version=FORMAT_VERSION, branches=branches)


def check_sets(recipe: Recipe, has_audio: bool) -> None:
    for name, branch in recipe.branches.items():
        if branch.hears_audio and not has_audio:
            raise UsageError(
                f"The set '{name}' is measured in audio, and no row names a file. Choose text sets, such as "
                f"{', '.join(_FOR_TEXT)}, or name the column with --file-column."
            )


def add_sets(inventory: Inventory, recipe: Recipe, clips: Sequence[ClipFeatures]) -> list[str]:
    """Returns notes on the rows that lack a set."""
    counted: dict[Any, Any] = {}
    lacking: dict[int, list[str]] = {}
    for name, branch in recipe.branches.items():
        [part] = branch.features
        family = "audio" if branch.hears_audio else "text"
        if isinstance(part, Ngrams):
            vectoriser, cut = NgramFeatures(**part.arguments), (part.unit, *part.sizes)
            if cut not in counted:
                counted[cut] = vectoriser.count([clip.transcript for clip in clips])
            inventory.add_terms(name, family, Terms(vectoriser, counted[cut]), characters=part.unit == "char")
        else:
            measure: FeatureSpec = branch.measure(part)  # type: ignore[arg-type]
            table = feature_frame(measure, clips)
            columns = [str(column) for column in table.columns]
            meanings = [measure.settings.describe(column) for column in columns]
            inventory.add_measures(name, family, measure.key, table.to_numpy(), columns, meanings)
        if name in inventory.sets and (rows := int((~has_branch(clips, branch)).sum())):
            lacking.setdefault(rows, []).append(name)
    return [
        f"Rows with nothing to measure for {', '.join(names)}: {rows}. They count as typical, or as having "
        "no words, so a forest may also learn which rows those are."
        for rows, names in lacking.items()
    ]


def add_columns(
    inventory: Inventory,
    manifest: Manifest,
    headers: Sequence[Any],
    places: np.ndarray,
    labels: Labels,
    speakers: np.ndarray,
) -> list[str]:
    """`places` are the used rows' in the manifest. Returns notes on how cells were read."""
    notes = []
    barred: Mapping[Any, str] = {manifest.column(role): why for role, why in _NOT_FEATURES.items()}
    for header in headers:
        name = str(header)
        if header in barred:
            inventory.left_out[name] = barred[header]
            continue
        cells, names = manifest.table[header].iloc[places].tolist(), manifest.categories(header)
        try:
            source, remarks = read_column(name, cells, [names[place] for place in places], labels, speakers)
        except ValueError as reason:
            inventory.left_out[name] = str(reason)
        else:
            inventory.add_column(name, source)
            notes += [f"The column '{name}' {remark}." for remark in remarks]
    return notes
