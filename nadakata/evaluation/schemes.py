"""The validation schemes. Each cuts rows into training and test sides, and none divides a group."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from nadakata.core.errors import UsageError, unknown_choice
from nadakata.evaluation.splits import assign_folds

Mask = NDArray[np.bool_]

STRATIFIED, K_FOLD, REPEATED, HOLD_OUT = "stratified", "k-fold", "repeated", "hold-out"
BY_SPEAKER, BY_TIME = "leave-one-speaker-out", "time-ordered"
_ALIASES = {
    "loso": BY_SPEAKER,
    "speaker": BY_SPEAKER,
    "time": BY_TIME,
    "timeseries": BY_TIME,
    "split": HOLD_OUT,
}
_REPEATS = 3
_ATTEMPTS = 20
# Of the earlier rows, which a period's speakers may take with them before the period is tested in parts.
_MOST_LOST = 1 / 3


@dataclass(frozen=True, eq=False)
class Split:
    """Masks of the training rows and the test rows.

    `folds` numbers all the rows, for what a recipe cross-validates within its training side.
    """

    trained: Mask
    tested: Mask
    folds: NDArray[np.intp]
    repeat: int = 0


@dataclass(frozen=True, eq=False)
class Scheme:
    """A validation scheme's splits. `method` says how it was cut, and `notes` what it could not do."""

    name: str
    method: str
    splits: Sequence[Split]
    notes: Sequence[str] = ()

    @property
    def repeats(self) -> int:
        """How many times the rows were cut anew."""
        return len({split.repeat for split in self.splits})


@dataclass(frozen=True, eq=False, kw_only=True)
class Splitter:
    """Cuts one set of rows into the splits of any scheme. Targets are indices of `classes`, or numbers.

    `named` marks the rows that name a speaker, `reserved` the test rows of the user's own split, and `spent`
    those that may be trained on but not tested. `times` ranks the rows, with -1 for a time that is not known.
    Each method in `SCHEMES` returns a sentence on how it cut, and the splits.
    """

    targets: NDArray
    groups: NDArray[np.intp]
    classes: Sequence[str] | None
    named: Mask
    reserved: Mask
    spent: Mask
    times: NDArray[np.intp] | None
    folds: int
    seed: int

    def cut(self, name: str) -> Scheme:
        """The scheme of this name. Raises UsageError if these rows do not allow the scheme."""
        method, made = SCHEMES[name](self)
        made = [split for split in made if split.tested.any()]
        splits = [split for split in made if self.can_train(split.trained)]
        if not made:
            raise UsageError(f"Every row that {name} validation could test was used to tune a recipe.")
        if not splits:
            wanted = "every class" if self.classes else "two different labels"
            hint = " Without a time column, the rows' order counts as their time." * (name == BY_TIME)
            raise UsageError(f"No cut of these rows for {name} validation leaves {wanted} to train on.{hint}")
        notes = []
        if lost := len(made) - len(splits):
            notes.append(
                f"{lost} of the {len(made)} {name} splits were left out: they had too little to train on."
            )
        tested = self.targets[np.any([split.tested for split in splits], axis=0)]
        if absent := [f"'{label}'" for index, label in enumerate(self.classes or ()) if index not in tested]:
            notes.append(
                f"No test row of {name} validation is {' or '.join(absent)}, so its figures omit that."
            )
        return Scheme(name, method, splits, notes)

    def can_train(self, trained: Mask) -> bool:
        """Whether the rows in the mask hold every class, or two different numbers."""
        return len(np.unique(self.targets[trained])) >= (len(self.classes) if self.classes else 2)

    def stratified(self) -> tuple[str, list[Split]]:
        """Stratified group k-fold. Numbers are stratified by their quartiles."""
        spread = "class" if self.classes else "range of the label"
        splits = self._each_fold(self._assigned(self.seed))
        return f"{len(splits)} folds, each with its share of every {spread}.", splits

    def k_fold(self) -> tuple[str, list[Split]]:
        """Group k-fold, without regard to the labels."""
        # With a stratified deal's seed, a few speakers would fall into the very same folds.
        first = self.seed + (_REPEATS if self.classes else 0)
        for seed in range(first, first + _ATTEMPTS):
            splits = self._each_fold(self._assigned(seed, stratify=False))
            if all(self.can_train(split.trained) for split in splits):
                break
        return f"{len(splits)} folds of about equal size, cut without regard to the labels.", splits

    def repeated(self) -> tuple[str, list[Split]]:
        """Stratified group k-fold, repeated with other seeds."""
        deals = [self._each_fold(self._assigned(self.seed + repeat)) for repeat in range(_REPEATS)]
        splits = [replace(split, repeat=repeat) for repeat, deal in enumerate(deals) for split in deal]
        return f"Stratified folds, cut {_REPEATS} times. Each row counts once for each time.", splits

    def hold_out(self) -> tuple[str, list[Split]]:
        """The user's own split or, without one, the stratified fold that tests the most classes."""
        if self.reserved.any():
            split = Split(~self.reserved, self.reserved & ~self.spent, self.reserved.astype(np.intp))
            return "The split column chose the test rows.", [split]
        splits = self.stratified()[1]
        if not splits:
            return "", []
        split = max(splits, key=lambda one: len(np.unique(self.targets[one.tested])) if self.classes else 0)
        return f"One stratified fold, {split.tested.mean():.0%} of the rows, is tested.", [split]

    def by_speaker(self) -> tuple[str, list[Split]]:
        """Leave one speaker out."""
        speakers = np.unique(self.groups[self.named & self._free])
        if len(speakers) < 2:
            raise UsageError(f"{BY_SPEAKER} validation needs a speaker column with at least two speakers.")
        # Rows without a speaker are dealt among those who have a name.
        own = np.where(
            np.isin(self.groups, speakers), speakers.searchsorted(self.groups), self.groups % len(speakers)
        )
        folds = self._assigned(self.seed)
        splits = [replace(split, folds=folds) for split in self._each_fold(np.where(self._free, own, -1))]
        return f"Each of {len(speakers):,} speakers is tested in turn.", splits

    def by_time(self) -> tuple[str, list[Split]]:
        """Forward chaining: each period is tested by a model of the earlier ones."""
        times = np.arange(len(self.groups)) if self.times is None else self.times
        unknown = int((times[~self.reserved] < 0).sum())
        sides = forward_splits(np.where(self.reserved, -1, times), self.groups, self.folds, self.seed)
        # With one fold for all, a recipe cuts its own from the training side.
        splits = [
            Split(trained, tested & ~self.spent, np.zeros_like(self.groups)) for trained, tested in sides
        ]
        order = "the manifest" if self.times is None else "the time column"
        method = (
            f"The rows, in the order of {order}, are cut into up to {self.folds + 1} periods. Each but the "
            "first is scored by models of earlier rows from other speakers."
        )
        return method + f" Rows without a time were left out: {unknown:,}." * (unknown > 0), splits

    def portions(self, scheme: Scheme, share: float) -> Iterator[Split]:
        """The splits, trained on about `share` of the groups, or on as many more as training needs."""
        order = np.random.default_rng(self.seed).permutation(self.groups.max() + 1)[self.groups]
        limits = np.unique(np.sort(order)[int(share * (len(order) - 1)) :])
        for split in scheme.splits:
            sides = (split.trained & (order <= limit) for limit in limits)
            yield replace(split, trained=next(filter(self.can_train, sides)))

    @property
    def _free(self) -> Mask:
        return ~self.reserved & ~self.spent

    def _assigned(self, seed: int, *, stratify: bool = True) -> NDArray[np.intp]:
        """Each row's fold, and -1 for those that are never tested."""
        free, folds = self._free, np.full(len(self.groups), -1)
        if not free.any():
            return folds
        strata = self.targets[free]
        if stratify and not self.classes:
            strata = np.quantile(strata, [0.25, 0.5, 0.75]).searchsorted(strata)
        folds[free] = assign_folds(strata, self.groups[free], folds=self.folds, seed=seed, stratify=stratify)
        return folds

    def _each_fold(self, folds: NDArray[np.intp]) -> list[Split]:
        return [
            Split(~self.reserved & (folds != fold), folds == fold, folds) for fold in range(folds.max() + 1)
        ]


SCHEMES: dict[str, Callable[[Splitter], tuple[str, list[Split]]]] = {
    STRATIFIED: Splitter.stratified,
    K_FOLD: Splitter.k_fold,
    REPEATED: Splitter.repeated,
    HOLD_OUT: Splitter.hold_out,
    BY_SPEAKER: Splitter.by_speaker,
    BY_TIME: Splitter.by_time,
}


def scheme_name(given: str) -> str:
    """The scheme's own name, however it is spelt: holdout, Hold_Out and hold-out are one."""
    names = {name.replace("-", ""): name for name in SCHEMES} | _ALIASES
    if (key := re.sub(r"[\W_]", "", given.lower())) not in names:
        raise unknown_choice("validation", given, [*SCHEMES, "all"])
    return names[key]


def forward_splits(
    times: NDArray[np.intp], groups: NDArray[np.intp], folds: int, seed: int
) -> list[tuple[NDArray[np.bool_], NDArray[np.bool_]]]:
    """Training and test masks for `folds` periods after the first. A time of -1 leaves its row out.

    Equal times stay in one period. Where the same people speak throughout, as a call centre's agents do,
    leaving out a period's speakers would leave no past. Then a few of them are tested at a time.
    """
    timed = times >= 0
    ordered = np.sort(times[timed])
    if not timed.any() or ordered[0] == ordered[-1]:
        raise UsageError(
            "Time-ordered validation needs rows from different times. Fill in the time column, or remove it "
            "to use the rows' order."
        )
    later = ordered[ordered > ordered[0]]
    starts = np.unique(np.maximum(ordered[len(ordered) * np.arange(1, folds + 1) // (folds + 1)], later[0]))
    periods = starts.searchsorted(times, side="right")
    splits = []
    for period in range(1, len(starts) + 1):
        past, rows = timed & (periods < period), np.flatnonzero(periods == period)
        parts = np.zeros(len(rows), dtype=np.intp)
        if np.isin(groups[past], groups[rows]).mean() > _MOST_LOST:
            parts = assign_folds(parts, groups[rows], folds=folds, seed=seed, stratify=False)
        for part in np.unique(parts):
            tested = np.isin(np.arange(len(times)), rows[parts == part])
            splits.append((past & ~np.isin(groups, groups[tested]), tested))
    return splits
