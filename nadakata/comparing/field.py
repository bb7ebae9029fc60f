"""The rows that every recipe of a comparison can score."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np
import pandas as pd

from nadakata.comparing.cutters import Cutters
from nadakata.comparing.datasets import extract_datasets
from nadakata.core.errors import UsageError
from nadakata.evaluation.links import join_groups
from nadakata.evaluation.schemes import Cutter
from nadakata.evaluation.splits import check_splittable, leaking_rows
from nadakata.recipes.recipe import Recipe
from nadakata.training.branch_fitting import can_learn
from nadakata.training.dataset import Dataset
from nadakata.workflows.failed_rows import failed_rows

_MOST_NAMED = 3


@dataclass(frozen=True, eq=False)
class Field:
    """Each recipe's dataset over the same rows, which `places` numbers among the corpus's.

    `mixed` are the groups that ignoring speakers would leave. `errors` has the recipes without a dataset,
    `failed` the rows that could not be read, and `flattered` the recipes tuned on rows that test them.
    """

    datasets: Mapping[str, Dataset]
    places: np.ndarray
    cutter: Cutter
    mixed: np.ndarray
    errors: Mapping[str, str]
    failed: pd.DataFrame
    flattered: Sequence[str]
    notes: Sequence[str]


def gather(recipes: Mapping[str, Recipe], cutters: Cutters) -> Field:
    """Extracts for all the recipes, and keeps the rows that all of them can score."""
    datasets, errors, failures = extract_datasets(recipes, cutters)
    if not datasets:
        raise next(iter(errors.values()))
    places = reduce(np.intersect1d, (data.places for data in datasets.values()))
    notes = [*_shared_notes(datasets), *_narrowing(datasets, places)]
    places = _splittable(datasets, places, cutters, notes)
    cutter = cutters.cutter(places, _groups(datasets, places))
    datasets = {name: _narrowed(data, places, cutter.groups) for name, data in datasets.items()}
    cutter, flattered = _minding_searches(datasets, cutter, notes)
    mixed = join_groups(*(data.copies for data in datasets.values()))
    reasons = {name: str(error) for name, error in errors.items()}
    return Field(
        datasets, places, cutter, mixed, reasons, failed_rows(cutters.corpus, failures), flattered, notes
    )


def listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(f"“{name}”" for name in names[:_MOST_NAMED]) + more


def _shared_notes(datasets: Mapping[str, Dataset]) -> Iterator[str]:
    owners = defaultdict(list)
    for name, data in datasets.items():
        for note in data.notes:
            owners[note].append(name)
    for note, names in owners.items():
        yield note if len(names) == len(datasets) > 1 else f"{listed(names)}: {note}"


def _narrowing(datasets: Mapping[str, Dataset], places: np.ndarray) -> Iterator[str]:
    count = len(reduce(np.union1d, (data.places for data in datasets.values())))
    if narrow := [name for name, data in datasets.items() if len(data.places) < count]:
        yield (
            f"So that all recipes have the same rows, {count - len(places):,} of {count:,} were left out, "
            f"since they cannot be scored by {listed(narrow)}."
        )


def _splittable(
    datasets: Mapping[str, Dataset], places: np.ndarray, cutters: Cutters, notes: list[str]
) -> np.ndarray:
    """One recipe may know rows to be copies that another does not, so the user's split is checked again."""
    try:
        if not len(places):
            raise UsageError("No row can be scored by all the recipes.")
        cutter = cutters.cutter(places, _groups(datasets, places))
        labels, groups, classes = cutter.targets, cutter.groups, cutter.classes
        if classes and (lost := set(range(len(classes))) - set(labels.tolist())):
            raise UsageError(f"No row of the class '{classes[min(lost)]}' can be scored by all the recipes.")
        if next(iter(datasets.values())).given_split:
            return places[
                ~leaking_rows(labels, groups, cutter.reserved, stratify=bool(classes), classes=classes)
            ]
        # Spellings of one name may have left fewer groups than folds.
        folds = min(cutter.folds, max(groups.max() + 1, 2))
        check_splittable(labels, groups, folds=folds, stratify=bool(classes), classes=classes)
    except UsageError as error:
        raise UsageError(" ".join([str(error), *notes])) from None
    return places


def _groups(datasets: Mapping[str, Dataset], places: np.ndarray) -> np.ndarray:
    return join_groups(*(data.groups[data.places.searchsorted(places)] for data in datasets.values()))


def _narrowed(data: Dataset, places: np.ndarray, groups: np.ndarray) -> Dataset:
    rows = data.places.searchsorted(places)
    return replace(
        data,
        places=places,
        clips=[data.clips[row] for row in rows],
        targets=data.targets[rows],
        groups=groups,
        folds=data.folds[rows],
        copies=data.copies[rows],
        signatures=None,
        searched=None if data.searched is None else np.isin(groups, groups[data.searched[rows]]),
    )


def _minding_searches(
    datasets: Mapping[str, Dataset], cutter: Cutter, notes: list[str]
) -> tuple[Cutter, list[str]]:
    """No recipe is tested on rows that chose any recipe's settings, unless there are no others."""
    tuned = {name: data.searched for name, data in datasets.items() if data.searched is not None}
    if not tuned:
        return cutter, []
    spent = np.any(list(tuned.values()), axis=0)
    testable = cutter.reserved | ~cutter.reserved.any()
    if (spent & testable).any() and not can_learn(cutter.targets[~spent & testable]):
        return cutter, list(tuned)
    notes.append(f"No recipe is tested on the {spent.sum():,} rows that {listed(list(tuned))} was tuned on.")
    return replace(cutter, spent=spent), []
