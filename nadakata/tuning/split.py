"""Parting the rows between the search and the test that it never sees."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from nadakata.core.errors import UsageError
from nadakata.evaluation.intervals import MIN_GROUPS
from nadakata.evaluation.splits import assign_folds
from nadakata.recipes.recipe import Recipe
from nadakata.recipes.tuned_on import TunedOn
from nadakata.training.corpus import Corpus
from nadakata.training.dataset import Dataset, LinkRule

_GROUPS_TO_TUNE = 3
_DRAWS = 5


@dataclass(frozen=True, eq=False)
class SearchSplit:
    """The datasets of the search and of its test.

    `whole` has all rows and tests those outside `search`, just as `train` will with best.toml.
    """

    search: Dataset
    whole: Dataset


def split_corpus(
    corpus: Corpus, recipe: Recipe, also: Sequence[Recipe], *, folds: int, seed: int, released: bool = False
) -> SearchSplit:
    """Part the rows between the search and its test.

    A `released` study was begun before near copies were linked, and keeps its folds.
    """
    try:
        return _split(corpus, recipe, also, folds, seed, LinkRule(released=released))
    except UsageError:
        if released:
            raise
    # Links may have left groups enough to train with, but none to set aside.
    return _split(corpus, recipe, also, folds, seed, LinkRule(per_class=_GROUPS_TO_TUNE))


def _split(
    corpus: Corpus, recipe: Recipe, also: Sequence[Recipe], folds: int, seed: int, rule: LinkRule
) -> SearchSplit:
    data = _honest(corpus.dataset(recipe, folds=folds, seed=seed, also=also, rule=rule))
    stratify = data.target.categorical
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
        indices=data.indices[own],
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
        [corpus.rows[index] for index in data.indices],
        data.clips,
        recipe.tuned_on,
        signatures=data.signatures,
        searched=searched,
        released=rule.released,
    )
    marked = recipe.model_copy(update={"tuned_on": record})
    return SearchSplit(search, _honest(corpus.dataset(marked, folds=folds, seed=seed, also=also, rule=rule)))


def _honest(data: Dataset) -> Dataset:
    if data.flattered:
        raise UsageError(
            "No rows are left for an honest test: this search or the one that chose the recipe sees the "
            "speakers, audio or texts of them all. Add rows of new speakers, or start from an untuned recipe."
        )
    return data


def hold_out(
    targets: np.ndarray, groups: np.ndarray, testable: np.ndarray, *, stratify: bool, seed: int
) -> np.ndarray:
    """A mask of whole groups of `testable` rows: a quarter, or a third where a quarter gives no interval.

    The rest can be cross-validated. Of several draws, the best tests the most classes, has groups enough for
    an interval, and is nearest to that share. So the choice goes by counts alone.
    """

    def merit(held: np.ndarray) -> tuple[int, bool, float]:
        return (
            _count(targets[held]) * stratify,
            _count(groups[held]) >= MIN_GROUPS,
            -abs(held.sum() / testable.sum() - 1 / parts),
        )

    def leaves_enough(held: np.ndarray) -> bool:
        return _count(targets[held]) > 1 and can_search(targets, groups, ~held, stratify=stratify)

    def candidates(parts: int) -> Iterator[np.ndarray]:
        for draw in range(_DRAWS):
            folds = np.full(len(groups), -1)
            folds[testable] = assign_folds(
                targets[testable], groups[testable], folds=parts, seed=seed + draw, stratify=stratify
            )
            yield from (folds == fold for fold in range(folds.max() + 1))

    # Few speakers of one class may forbid a large share.
    for parts in (4 if _count(groups[testable]) >= 4 * MIN_GROUPS else 3, 10):
        if sound := list(filter(leaves_enough, candidates(parts))):
            return max(sound, key=merit)
    raise UsageError(
        f"Tuning needs at least three speakers{' in each class' * stratify}: two to search with, and one "
        f"that the search never sees. These rows have {_count(groups)} in all. Add speakers, or use train."
    )


def can_search(targets: np.ndarray, groups: np.ndarray, rows: np.ndarray, *, stratify: bool) -> bool:
    """Whether the mask `rows` can be cross-validated with its groups apart."""
    parts = [rows & (targets == one) for one in np.unique(targets)] if stratify else [rows]
    return _count(targets[rows]) > 1 and all(_count(groups[part]) > 1 for part in parts)


def _count(values: np.ndarray) -> int:
    return len(np.unique(values))
