"""Which rows stay on one side of a split: a speaker's always, and linked rows while groups enough remain."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from nadakata.core.clip import ClipFeatures
from nadakata.core.row import Row
from nadakata.evaluation.links import Groups, Link, Links, divided, join_groups, undone
from nadakata.evaluation.similar_texts import folded

Mask = NDArray[np.bool_]

# Of the rows, which links may put in one group, or take from the training side of a user's split.
_MOST_LINKED = 0.75
_OF_SPEAKERS = (Link.SPELLING, Link.SCRIPT)


@dataclass(frozen=True, eq=False)
class Grouping:
    """Each row's group, which no split divides.

    `copies` are the groups without speakers. `leaks` marks the rows of links that `groups` do not keep.
    """

    groups: Groups
    copies: Groups
    leaks: Mapping[Link, Mask]

    @property
    def leaking(self) -> Mask:
        """A mask of the rows with any link that the groups do not keep."""
        return np.any([np.zeros(len(self.groups), bool), *self.leaks.values()], axis=0)

    @property
    def shared(self) -> str:
        """What the `leaking` rows share with rows that may stand on the other side."""
        return " or ".join(kind.value for kind in self.leaks)


def speaker_groups(rows: Sequence[Row]) -> Groups:
    """The groups that no split divides. A row without a speaker could be anyone in its file."""
    files = [row.span.source if row.span else None for row in rows]
    anonymous = {file for row, file in zip(rows, files, strict=True) if not row.speaker}
    return join_groups([row.speaker for row in rows], [file if file in anonymous else None for file in files])


def group_rows(
    rows: Sequence[Row], links: Links, classes: NDArray | None, *, folds: int, per_class: int = 2
) -> Grouping:
    """Join the speakers' groups by each kind of link in turn. `classes` are the rows', or None for numbers.

    Links are given up where they would leave fewer groups than `folds`, a class with fewer than `per_class`,
    or nearly all rows in one group: first those of the groups at fault, and then all of their kind.
    """
    tested = np.array([row.split == "test" for row in rows], bool)
    strata = np.zeros(len(rows), np.intp) if classes is None else join_groups(classes)
    groups, copies = speaker_groups(rows), np.arange(len(rows))
    # One person under two names is worth having fewer folds.
    room = _GroupLimits(groups, strata, tested, 2, per_class)
    for kind, clusters in links.items():
        if len(np.unique(clusters)) < len(rows):
            joined = join_groups(groups, clusters)
            if (crowded := room.crowded(joined)).any():
                clusters = undone(clusters, crowded | (kind is Link.SCRIPT))
                joined = join_groups(groups, clusters)
            if not room.crowded(joined).any():
                groups, copies = joined, copies if kind in _OF_SPEAKERS else join_groups(copies, clusters)
        if kind is Link.SPELLING:
            room = _GroupLimits(groups, strata, tested, 2 if tested.any() else folds, per_class)
    return Grouping(groups, copies, _leaks(links, groups, tested))


def released_grouping(rows: Sequence[Row], clips: Sequence[ClipFeatures], links: Links) -> Grouping:
    """The groups of a study that version 0.3.0 or an earlier one began, which knew only exact copies."""
    texts = [folded(row.text) if row.text and not row.span else None for row in rows]
    copies = join_groups([clip.fingerprint for clip in clips], texts)
    groups = join_groups(speaker_groups(rows), copies)
    return Grouping(groups, copies, _leaks(links, groups, np.array([row.split == "test" for row in rows])))


def _leaks(links: Links, groups: Groups, tested: Mask) -> dict[Link, Mask]:
    """The leaking rows of each kind of link that accounts for further rows.

    A user's split has two sides, and leaves out the rows between.
    """
    sides, left_out = groups, np.zeros(len(groups), bool)
    if tested.any():
        sides, left_out = tested.astype(np.intp), np.isin(groups, groups[tested]) & ~tested
    leaks, known = {}, np.zeros(len(groups), bool)
    for kind, clusters in links.items():
        if ((leaking := divided(undone(clusters, left_out), sides)) & ~known).any():
            leaks[kind], known = leaking, known | leaking
    return leaks


class _GroupLimits:
    """What links must leave of the `groups` that can be trained on. It asks no more than those have."""

    def __init__(self, groups: Groups, strata: Groups, tested: Mask, folds: int, per_class: int) -> None:
        self._strata, self._tested = strata, tested
        pool, sizes, counts = self._measure(groups)
        self._rows = (1 - _MOST_LINKED) * pool.sum()
        self._largest = max(sizes.max(initial=0), _MOST_LINKED * pool.sum())
        self._groups, self._per_class = (
            min(int(np.count_nonzero(sizes)), folds),
            np.minimum(counts, per_class),
        )

    def crowded(self, groups: Groups) -> Mask:
        """Marks the rows of the groups that leave too little to split. None are marked if all is well."""
        pool, sizes, counts = self._measure(groups)
        at_fault = (counts < self._per_class)[self._strata] & ~self._tested
        if pool.sum() < self._rows:
            at_fault |= ~pool
        elif sizes.max(initial=0) > self._largest or np.count_nonzero(sizes) < self._groups:
            at_fault |= groups == np.bincount(groups).argmax()
        return np.isin(groups, groups[at_fault])

    def _measure(self, groups: Groups) -> tuple[Mask, NDArray[np.intp], NDArray[np.intp]]:
        """The rows that may be trained on, their groups' sizes, and each class's number of groups."""
        pool, width = ~np.isin(groups, groups[self._tested]), len(groups)
        classes = np.unique(self._strata[pool] * width + groups[pool]) // max(width, 1)
        counts = np.bincount(classes, minlength=self._strata.max(initial=0) + 1)
        return pool, np.bincount(groups[pool]), counts
