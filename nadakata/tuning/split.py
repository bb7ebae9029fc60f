"""Parting the rows between the search and the test that it never sees."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from nadakata.core.errors import UsageError
from nadakata.evaluation.splits import assign_folds
from nadakata.recipes.recipe import Recipe
from nadakata.recipes.tuned_on import TunedOn
from nadakata.training.corpus import Corpus
from nadakata.training.dataset import Dataset, LinkRule
from nadakata.tuning.holding_out import can_search, hold_out

_GROUPS_TO_TUNE = 3


@dataclass(frozen=True, eq=False)
class Split:
    """`whole` has all rows and tests those outside `search`, just as `train` will with best.toml."""

    search: Dataset
    whole: Dataset


def split_corpus(
    corpus: Corpus, recipe: Recipe, also: Sequence[Recipe], *, folds: int, seed: int, released: bool = False
) -> Split:
    """A `released` study was begun before near copies were linked, and keeps its folds."""
    try:
        return _split(corpus, recipe, also, folds, seed, LinkRule(released=released))
    except UsageError:
        if released:
            raise
    # Links may have left groups enough to train with, but none to set aside.
    return _split(corpus, recipe, also, folds, seed, LinkRule(per_class=_GROUPS_TO_TUNE))


def _split(
    corpus: Corpus, recipe: Recipe, also: Sequence[Recipe], folds: int, seed: int, rule: LinkRule
) -> Split:
    data = _honest(corpus.dataset(recipe, folds=folds, seed=seed, also=also, rule=rule))
    stratify = bool(data.target.classes)
    if not data.given_split:
        searched = ~hold_out(data.targets, data.groups, data.tested, stratify=stratify, seed=seed)
    elif not can_search(data.targets, data.groups, searched := data.trained, stratify=stratify):
        raise UsageError(
            f"The search cross-validates the train rows, so they need two speakers or more"
            f"{' in each class' * stratify}. Change the split column, or remove it."
        )
    own = np.flatnonzero(searched)
    clips, targets, groups = [data.clips[row] for row in own.tolist()], data.targets[own], data.groups[own]
    search = replace(
        data,
        recipe=data.recipe.model_copy(update={"search": {}, "tuned_on": None}),
        places=data.places[own],
        clips=clips,
        targets=targets,
        groups=groups,
        folds=assign_folds(targets, groups, folds=folds, seed=seed, stratify=stratify),
        given_split=False,
        copies=data.copies[own],
        signatures=None,
        searched=None,
    )
    record = TunedOn.of(
        [corpus.rows[place] for place in data.places],
        data.clips,
        recipe.tuned_on,
        signatures=data.signatures,
        searched=searched,
        released=rule.released,
    )
    marked = recipe.model_copy(update={"tuned_on": record})
    return Split(search, _honest(corpus.dataset(marked, folds=folds, seed=seed, also=also, rule=rule)))


def _honest(data: Dataset) -> Dataset:
    if data.flattered:
        raise UsageError(
            "No rows are left for an honest test: this search or the one that chose the recipe sees the "
            "speakers, audio or texts of them all. Add rows of new speakers, or start from an untuned recipe."
        )
    return data
