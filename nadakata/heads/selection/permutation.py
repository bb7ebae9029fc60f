"""Permutation importance for all of a forest's features at once.

Giving a row another row's value of one feature changes a tree's answer only if that value falls on the
other side of a split on the row's own path. So paths are walked once, and only those (row, tree, feature)
triples are walked again, from the first such split down. A feature that no tree uses costs nothing.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nadakata.heads.scorers import Matrix, TreeScorer
from nadakata.heads.selection.matrices import dense

Indices = NDArray[np.intp]
UNMOVED = -1
# Blocks of this many (row, tree) pairs stay in the processor's cache, and bound the memory.
_PAIRS_IN_A_BLOCK = 12_000
_STEPS_BETWEEN_SWEEPS = 4


class HeldOut(NamedTuple):
    """The rows of a matrix to test on, with their truth (rows, outputs) and weights.

    `donors` has shape (repeats, rows): whose value each gets. `bins` is the sum that each is added to.
    """

    rows: Indices
    truth: NDArray
    weights: NDArray
    donors: Indices
    bins: Indices


class _Paths(NamedTuple):
    """Every split that a block's rows meet, shallowest first."""

    pairs: Indices  # row * trees + tree
    nodes: Indices
    cells: Indices
    thresholds: NDArray[np.float32]
    above: NDArray[np.bool_]


class _Turns(NamedTuple):
    """The splits on those paths where the donor's value leads to the child `instead`."""

    pairs: Indices
    rows: Indices
    nodes: Indices
    instead: Indices


def added_losses(forest: TreeScorer, X: Matrix, test: HeldOut, groupings: Sequence[Indices]) -> list[NDArray]:
    """The weighted squared error that permuting each unit adds, of shape (bins, units) for each grouping.

    A grouping gives each column's unit, or UNMOVED. The columns of a unit move together.
    """
    trees = _Trees(forest)
    tables = [np.zeros((test.bins.max() + 1, units.max() + 1)) for units in groupings]
    if not len(trees.used):
        return tables
    X = X[:, trees.used].astype(np.float32, copy=False)
    node_units = [np.where(trees.is_leaf, UNMOVED, units[trees.used][trees.column]) for units in groupings]
    size = max(1, _PAIRS_IN_A_BLOCK // trees.count)
    for start in range(0, len(test.rows), size):
        block = slice(start, start + size)
        own = dense(X[test.rows[block]])
        leaves, paths = trees.walk(own)
        errors = forest.value[leaves].reshape(len(own), trees.count, -1).mean(axis=1) - test.truth[block]
        for donors in test.donors[:, block]:
            other = dense(X[donors])
            both, turns = np.hstack([own, other]), trees.turns(paths, other)
            for units, table in zip(node_units, tables, strict=True):
                rows, moved, shifts = trees.shifts(both, leaves, turns, units)
                added = np.einsum("ij,ij->i", shifts, shifts + 2 * errors[rows]) * test.weights[block][rows]
                np.add.at(table.ravel(), test.bins[block][rows] * table.shape[1] + moved, added)
    return [table / len(test.donors) for table in tables]


def draw_donors(rows: int, pool: Indices, repeats: int, random: np.random.Generator) -> Indices:
    """For each of `rows` rows, the row of `pool` whose value it gets. The shape is (repeats, rows)."""
    return np.stack([random.permutation(pool)[:rows] for _ in range(repeats)])


class _Trees:
    """A forest over only the columns that it uses. A leaf leads to itself, so walkers may overshoot."""

    def __init__(self, forest: TreeScorer) -> None:
        self.count, self.is_leaf = len(forest.roots), forest.feature < 0
        self.used = np.unique(forest.feature[~self.is_leaf])
        self.column = np.searchsorted(self.used, forest.feature)
        self._roots, self._value = forest.roots.astype(np.intp), forest.value
        itself = np.arange(len(self.is_leaf))[:, None]
        self._next = np.where(self.is_leaf[:, None], itself, forest.children).ravel()
        # Rounded down, so that a float32 value falls on the same side as it did.
        near = forest.threshold.astype(np.float32)
        self._threshold = np.where(near > forest.threshold, np.nextafter(near, np.float32(-np.inf)), near)

    def walk(self, own: NDArray[np.float32]) -> tuple[Indices, _Paths]:
        """Each pair's leaf, and the way there."""
        leaves, values, steps = np.tile(self._roots, len(own)), own.ravel(), []
        pairs = np.flatnonzero(~self.is_leaf[leaves])
        nodes, starts = leaves[pairs], pairs // self.count * own.shape[1]
        while len(pairs):
            cells, thresholds = starts + _at(self.column, nodes), _at(self._threshold, nodes)
            above = _at(values, cells) > thresholds
            steps.append((pairs, nodes, cells, thresholds, above))
            nodes = _at(self._next, 2 * nodes + above)
            arrived = _at(self.is_leaf, nodes)
            ended, going = arrived.nonzero()[0], (~arrived).nonzero()[0]
            leaves[pairs[ended]] = nodes[ended]
            pairs, nodes, starts = _at(pairs, going), _at(nodes, going), _at(starts, going)
        return leaves, _Paths(*map(np.concatenate, zip(*steps, strict=True)))

    def shifts(
        self, both: NDArray[np.float32], leaves: Indices, turns: _Turns, units: Indices
    ) -> tuple[Indices, Indices, NDArray]:
        """Each (row, unit) whose permutation changes the forest's answer, and by how much.

        `units` has each node's unit.
        """
        moved = _at(units, turns.nodes)
        if not len(indices := np.flatnonzero(moved != UNMOVED)):
            return indices, indices, self._value[:0]
        # One plain sort, with each turn's index in the low bits: a triple's first turn is its shallowest.
        span, bits = moved.max() + 1, len(moved).bit_length()
        triples = (turns.rows * span + moved) * self.count + turns.pairs - turns.rows * self.count
        packed = np.sort(_at(triples, indices) << bits | indices)
        first = _at(packed, _run_starts(packed >> bits)) & ((1 << bits) - 1)
        rows, moved = _at(turns.rows, first), _at(moved, first)
        reached = self._walk_on(both, _at(turns.instead, first), rows, moved, units)
        changes = _at(self._value, reached) - _at(self._value, _at(leaves, _at(turns.pairs, first)))
        runs = _run_starts(rows * span + moved)
        return rows[runs], moved[runs], np.add.reduceat(changes, runs) / self.count

    def turns(self, paths: _Paths, other: NDArray[np.float32]) -> _Turns:
        indices = np.flatnonzero((_at(other.ravel(), paths.cells) > paths.thresholds) != paths.above)
        pairs, nodes = _at(paths.pairs, indices), _at(paths.nodes, indices)
        return _Turns(
            pairs, pairs // self.count, nodes, _at(self._next, 2 * nodes + ~_at(paths.above, indices))
        )

    def _walk_on(
        self, both: NDArray[np.float32], nodes: Indices, rows: Indices, moved: Indices, units: Indices
    ) -> Indices:
        """The leaves below `nodes`. A row of `both` is its own values and then its donor's."""
        reached, values, width = nodes.copy(), both.ravel(), both.shape[1] // 2
        walkers, starts = np.arange(len(nodes)), rows * 2 * width
        while len(going := (~_at(self.is_leaf, nodes)).nonzero()[0]):
            walkers, nodes, starts, moved = (_at(one, going) for one in (walkers, nodes, starts, moved))
            for _ in range(_STEPS_BETWEEN_SWEEPS):
                cells = _at(self.column, nodes)
                cells += starts
                cells[(_at(units, nodes) == moved).nonzero()] += width
                above = _at(values, cells) > _at(self._threshold, nodes)
                nodes += nodes
                nodes += above
                nodes = _at(self._next, nodes)
            reached[walkers] = nodes
        return reached


def _at(values: NDArray, indices: Indices) -> NDArray:
    """`values[indices]`, a third quicker for not checking the bounds."""
    return values.take(indices, axis=0, mode="clip")


def _run_starts(keys: Indices) -> Indices:
    return np.flatnonzero(np.concatenate([[True], keys[1:] != keys[:-1]]))
