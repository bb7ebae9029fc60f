"""The rows that every recipe of a comparison can score."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from nadakata.core.errors import NadakataError, UsageError
from nadakata.evaluation.groups import join_groups, link_groups
from nadakata.evaluation.schemes import Cutter
from nadakata.evaluation.splits import check_splittable, leaking_rows
from nadakata.io.sheets.moments import time_ranks
from nadakata.recipes.definition.recipe import Recipe
from nadakata.recipes.fitting.branch_fitting import can_learn
from nadakata.recipes.fitting.dataset import Dataset
from nadakata.workflows.corpus import Corpus

_MOST_NAMED = 3


@dataclass(frozen=True, eq=False)
class Cutters:
    """Makes cutters for some of the corpus's rows. `times` ranks all of those."""

    corpus: Corpus
    times: np.ndarray | None
    folds: int
    seed: int

    @classmethod
    def of(cls, corpus: Corpus, *, by_time: bool, folds: int, seed: int) -> "Cutters":
        header, times = corpus.manifest.column("time"), None
        if by_time and header is not None:
            times = time_ranks(corpus.manifest.table[header].iloc[corpus.labelled].tolist(), header)
        return cls(corpus, times, folds, seed)

    def cutter(self, places: np.ndarray, groups: np.ndarray) -> Cutter:
        rows, task = [self.corpus.rows[place] for place in places], self.corpus.task
        return Cutter(
            targets=task.targets(rows),
            groups=groups,
            classes=task.classes,
            named=np.array([row.speaker is not None for row in rows]),
            reserved=np.array([row.split == "test" for row in rows]),
            spent=np.zeros(len(rows), dtype=bool),
            times=None if self.times is None else self.times[places],
            folds=self.folds,
            seed=self.seed,
        )

    def of_manifest(self) -> Cutter:
        """From what is known before any audio is read."""
        places = np.flatnonzero([not row.error for row in self.corpus.rows])
        return self.cutter(places, self.groups(places, [None] * len(places), speakers=True))

    def groups(self, places: np.ndarray, fingerprints: Sequence[str | None], *, speakers: bool) -> np.ndarray:
        """Without `speakers`, only copies of one clip or text stay together."""
        rows = [self.corpus.rows[place] for place in places]
        names = [row.speaker for row in rows] if speakers else list(map(str, places))
        files = [row.spans[0].file if row.spans else None for row in rows]
        return link_groups(names, files, fingerprints, [row.text for row in rows])


@dataclass(frozen=True, eq=False)
class Field:
    """Each recipe's dataset over the same rows, which `places` numbers among the corpus's.

    `mixed` are the groups that ignoring speakers would leave. `errors` has the recipes without a dataset,
    `failures` why rows could not be read, and `flattered` the recipes that were tuned on rows that test them.
    """

    datasets: Mapping[str, Dataset]
    places: np.ndarray
    cutter: Cutter
    mixed: np.ndarray
    errors: Mapping[str, str]
    failures: Sequence[str]
    flattered: Sequence[str]
    notes: Sequence[str]


def gather(recipes: Mapping[str, Recipe], cutters: Cutters) -> Field:
    """Extracts for all the recipes, and keeps the rows that all of them can score."""
    datasets, errors, failures = _datasets(recipes, cutters)
    if not datasets:
        raise next(iter(errors.values()))
    places = reduce(np.intersect1d, (data.places for data in datasets.values()))
    notes = [*_shared_notes(datasets), *_narrowing(datasets, places)]
    places = _splittable(datasets, places, cutters, notes)
    cutter = cutters.cutter(places, _groups(datasets, places))
    datasets = {name: _narrowed(data, places, cutter.groups) for name, data in datasets.items()}
    cutter, flattered = _minding_searches(datasets, cutter, notes)
    clips = zip(*(data.clips for data in datasets.values()), strict=True)
    fingerprints = [next(filter(None, (clip.fingerprint for clip in same)), None) for same in clips]
    mixed = cutters.groups(places, fingerprints, speakers=False)
    reasons = {name: str(error) for name, error in errors.items()}
    return Field(datasets, places, cutter, mixed, reasons, failures, flattered, notes)


def listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(f"“{name}”" for name in names[:_MOST_NAMED]) + more


def _datasets(
    recipes: Mapping[str, Recipe], cutters: Cutters
) -> tuple[dict[str, Dataset], dict[str, NadakataError], list[str]]:
    """Recipes that hear and cut the audio alike share one pass over it, unless that pass fails."""
    corpus, datasets, errors, failures = cutters.corpus, {}, dict[str, NadakataError](), dict[int, str]()
    passes: dict[Hashable, dict[str, Recipe]] = defaultdict(dict)
    for name, recipe in recipes.items():
        cut = corpus.cutting(recipe)
        passes[recipe.telephone, cut, cut and recipe.hears_audio][name] = recipe
    for together in passes.values():
        also = list(together.values())
        try:
            corpus.clips(also[0], also=also)
        except NadakataError as error:
            if len(also) == 1:
                errors |= dict.fromkeys(together, error)
                continue
            also = []
        for name, recipe in together.items():
            try:
                clips = corpus.clips(recipe, also=also)
                datasets[name] = corpus.dataset(recipe, folds=cutters.folds, seed=cutters.seed, also=also)
                failures |= {place: clip.error for place, clip in enumerate(clips) if clip.error}
            except NadakataError as error:
                errors[name] = error
    return {name: datasets[name] for name in recipes if name in datasets}, errors, list(failures.values())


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
        check_splittable(labels, groups, folds=cutter.folds, stratify=bool(classes), classes=classes)
    except UsageError as error:
        raise UsageError(" ".join([str(error), *notes])) from None
    return places


def _groups(datasets: Mapping[str, Dataset], places: np.ndarray) -> np.ndarray:
    distinct = {tuple(data.groups[data.places.searchsorted(places)].tolist()) for data in datasets.values()}
    return join_groups(*distinct)


def _narrowed(data: Dataset, places: np.ndarray, groups: np.ndarray) -> Dataset:
    rows = data.places.searchsorted(places)
    return replace(
        data,
        places=places,
        clips=[data.clips[row] for row in rows],
        targets=data.targets[rows],
        groups=groups,
        folds=data.folds[rows],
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
