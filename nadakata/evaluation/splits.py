"""Stratified group k-fold, and the reasons why some data cannot be split."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from nadakata.core.errors import UsageError

_ATTEMPTS = 50
_CLASSES_NAMED = 5
WHO_COUNTS = "A row without a speaker counts as everyone else in its file."


def assign_folds(
    targets: ArrayLike, groups: ArrayLike, *, folds: int, seed: int, stratify: bool = True
) -> NDArray[np.intp]:
    """Each row's fold, from 0. `stratify` treats the targets as classes and spreads each evenly.

    No group is divided and no fold is empty: with fewer groups than `folds`, each group is a fold. A class
    that occurs in two or more groups is on the training side of every fold.
    """
    members = np.unique(groups, return_inverse=True)[1]
    strata = np.unique(targets, return_inverse=True)[1] if stratify else np.zeros_like(members)
    folds = min(folds, int(members.max()) + 1)
    needed = np.minimum(_distinct_per_class(strata, members), 2)
    random = np.random.default_rng(seed)
    for _ in range(_ATTEMPTS):
        assigned = stratified_group_kfold(strata, members, folds, random)
        if (_distinct_per_class(strata, assigned) >= needed).all():
            return assigned
    raise UsageError(
        f"No way was found to cut {folds} folds that keep speakers apart and leave every class to "
        "train on. Raise --folds, or add speakers to the rarest classes."
    )


def stratified_group_kfold(
    strata: NDArray[np.intp], groups: NDArray[np.intp], folds: int, random: np.random.Generator
) -> NDArray[np.intp]:
    """Each row's fold, with groups kept whole and every class spread evenly.

    `strata` and `groups` count from 0 without gaps. scikit-learn's StratifiedGroupKFold is too slow for tens
    of thousands of groups, and its shuffle only breaks ties, so a few speakers fall into the same folds
    whatever the seed.
    """
    sizes = np.bincount(groups)
    totals = np.bincount(strata)
    held = np.zeros((folds, len(totals)))
    fold_of_group = np.zeros(len(sizes), dtype=np.intp)

    shared = np.flatnonzero(sizes > 1)
    counts = np.zeros((len(shared), len(totals)), dtype=np.int32)
    in_shared = sizes[groups] > 1
    np.add.at(counts, (np.searchsorted(shared, groups[in_shared]), strata[in_shared]), 1)
    # Large groups first, since small ones can even things out; roughly, so that seeds differ.
    order = np.argsort(-sizes[shared] * random.uniform(0.2, 1, len(shared)))
    fold_of_group[shared[order]] = _assign_shared(counts[order], totals, held)

    alone = random.permutation(np.flatnonzero(~in_shared))
    for stratum in range(len(totals)):
        rows = alone[strata[alone] == stratum]
        fold_of_group[groups[rows]] = _top_up(held, stratum, len(rows))
    return fold_of_group[groups]


def _assign_shared(
    counts: NDArray[np.int32], totals: NDArray[np.intp], held: NDArray[np.float64]
) -> list[int]:
    """Puts each group where it least raises the sum of the folds' squared shares of each class."""
    assigned = []
    confined = np.ones(len(totals), dtype=bool)
    spreading = True
    # The small constant breaks ties towards the smallest fold.
    for count, weights in zip(counts, counts / totals**2 + 1e-6 / totals.sum() ** 2, strict=True):
        cost = held @ weights
        if spreading:
            # A class that stayed in one fold would be missing from that fold's training side.
            cost += np.count_nonzero(held[:, confined & (count > 0)], axis=1)
        fold = int(cost.argmin())
        held[fold] += count
        assigned.append(fold)
        if spreading:
            confined = np.count_nonzero(held, axis=0) < 2
            spreading = bool(confined.any())
    return assigned


def _top_up(held: NDArray[np.float64], stratum: int, rows: int) -> NDArray[np.intp]:
    """Folds for single rows of one class: each goes where the class is scarcest, then to the smallest."""
    by_size = np.argsort(held.sum(axis=1), kind="stable")
    levels = held[by_size, stratum, None] + np.arange(rows)
    assigned = by_size[np.argsort(levels, axis=None, kind="stable")[:rows] // max(rows, 1)]
    held[:, stratum] += np.bincount(assigned, minlength=len(held))
    return assigned


def check_splittable(
    targets: ArrayLike,
    groups: ArrayLike,
    *,
    folds: int,
    stratify: bool = True,
    classes: Sequence[str] | None = None,
) -> None:
    """Raise UsageError unless cross-validation can be run. Targets are labels, or indices of `classes`."""
    if folds < 2:
        raise UsageError(f"--folds is {folds}, but cross-validation needs at least 2.")
    labels, strata, rows = np.unique(_labels(targets, classes), return_inverse=True, return_counts=True)
    _check_varied(labels, "row", stratify)
    members = np.unique(groups, return_inverse=True)[1]
    if stratify and (rare := rows < folds).any():
        raise UsageError(
            f"Too few rows for {folds} folds in {_named(labels[rare], rows[rare])}. Add rows, merge or "
            f"remove rare classes{f', or use --folds {rows.min()}' if rows.min() > 1 else ''}."
        )
    if (count := members.max() + 1) == 1:
        raise UsageError(
            "All rows come from one speaker, so none is left to test on. Add other speakers or, to "
            f"test on this speaker alone, remove the speaker column. {WHO_COUNTS}"
        )
    if stratify and (lone := _distinct_per_class(strata, members) == 1).any():
        raise UsageError(
            f"Only one speaker has {_named(labels[lone], rows[lone])}, and a class cannot be both learned "
            f"and tested on one. Add speakers, or merge or remove such classes. {WHO_COUNTS}"
        )
    if count < folds:
        raise UsageError(
            f"{count} speakers are too few for {folds} folds. Use --folds {count}, or add speakers. "
            f"{WHO_COUNTS}"
        )


def leaking_rows(
    targets: ArrayLike,
    groups: ArrayLike,
    is_test: ArrayLike,
    *,
    stratify: bool = True,
    classes: Sequence[str] | None = None,
) -> NDArray[np.bool_]:
    """Marks the training rows of a user's split that must be left out, as their group is also tested on.

    Raises UsageError if the rows that remain cannot train a model for the test rows.
    """
    labels, groups, tested = _labels(targets, classes), np.asarray(groups), np.asarray(is_test, dtype=bool)
    fix = "Change the split column, or remove it to cross-validate."
    if tested.all() or not tested.any():
        raise UsageError(f"No usable row has the split '{'train' if tested.any() else 'test'}'. {fix}")
    leaking = ~tested & np.isin(groups, groups[tested])
    kept = ~tested & ~leaking
    overlap = "shares a speaker or a recording with a test row"
    if not kept.any():
        raise UsageError(f"Every training row {overlap}, so the test would flatter. {fix}")
    names, rows = np.unique(labels, return_counts=True)
    if stratify and (lost := ~np.isin(names, labels[kept])).any():
        cause = (
            f" once each row that {overlap} is left out"
            if np.isin(names[lost], labels[leaking]).any()
            else ""
        )
        raise UsageError(f"No training row has {_named(names[lost], rows[lost])}{cause}. {fix}")
    _check_varied(np.unique(labels[kept]), "training row", stratify)
    return leaking


def _labels(targets: ArrayLike, classes: Sequence[str] | None) -> NDArray:
    return np.asarray(targets) if classes is None else np.asarray(classes)[np.asarray(targets, dtype=int)]


def _check_varied(labels: NDArray, row: str, stratify: bool) -> None:
    if len(labels) == 0:
        raise UsageError(f"No usable {row} has a label. Fill in the label column.")
    if len(labels) == 1:
        raise UsageError(
            f"There is only one {'class' if stratify else 'value'}: every {row} has the label "
            f"'{labels[0]}'. Add rows with another label, or name the right column with --label-column."
        )


def _distinct_per_class(strata: NDArray[np.intp], values: NDArray[np.intp]) -> NDArray[np.intp]:
    width = values.max() + 1
    return np.bincount(np.unique(strata * width + values) // width)


def _named(labels: NDArray, rows: NDArray[np.intp]) -> str:
    shown = [
        f"'{label}' ({count} row{'s' * int(count != 1)})"
        for label, count in zip(labels[:_CLASSES_NAMED], rows, strict=False)
    ]
    rest = f" and {len(labels) - len(shown)} more" if len(labels) > len(shown) else ""
    return f"the class{'es' * (len(labels) > 1)} {', '.join(shown)}{rest}"
