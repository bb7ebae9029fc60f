"""One fold's columns, shared by all the forests that are grown on it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from nadakata.heads.scorers import Matrix
from nadakata.ranking.labels import Labels
from nadakata.ranking.matrices import moments, side_by_side
from nadakata.ranking.screening import room_for, share_room, strongest_first
from nadakata.ranking.sources import Source


class Layout:
    """Numbers the columns, and the features, of all sources end to end."""

    def __init__(self, sources: Sequence[Source]) -> None:
        self.sources = sources
        own = [source.features for source in sources]
        self.first_columns = np.cumsum([0, *map(len, own)])
        self.first_features = np.cumsum([0, *(features[-1] + 1 for features in own)])
        self.feature_of = np.concatenate([a + b for a, b in zip(own, self.first_features, strict=False)])
        self.features = int(self.first_features[-1])


@dataclass(frozen=True, eq=False)
class Design:
    """What a forest is given: all rows of some `columns`, and the `features` that those belong to."""

    matrix: Matrix
    columns: NDArray[np.intp]
    features: NDArray[np.intp]


@dataclass(frozen=True, eq=False)
class _Part:
    matrix: Matrix
    trained: Matrix
    scale: NDArray
    columns: NDArray[np.intp]


class Fold:
    def __init__(self, layout: Layout, train: NDArray[np.intp], test: NDArray[np.intp]) -> None:
        self.train, self.test, self._layout, self._parts = train, test, layout, []
        for source, first in zip(layout.sources, layout.first_columns, strict=False):
            block = source.encode(train)
            if len(block.columns):
                trained = block.matrix[train]
                self._parts.append(_Part(block.matrix, trained, moments(trained)[1], block.columns + first))

    def design(self, labels: Labels, allowed: NDArray[np.bool_] | None = None) -> Design:
        """The `allowed` features that vary, with wide sets cut down by the training rows' `labels`."""
        feature_of, parts, columns = self._layout.feature_of, [], []
        allowed = np.ones(self._layout.features, dtype=bool) if allowed is None else allowed
        usable = [(part.scale > 0) & allowed[feature_of[part.columns]] for part in self._parts]
        if not any(mask.any() for mask in usable):
            # A forest that is given nothing answers with the average.
            nothing = np.zeros(1, dtype=np.intp)
            return Design(np.zeros((len(labels), 1), dtype=np.float32), nothing, nothing)
        rooms = share_room([mask.sum() for mask in usable], room_for(len(self.train)))
        for part, mask, room in zip(self._parts, usable, rooms, strict=True):
            kept = np.flatnonzero(mask)
            if room < len(kept):
                order = strongest_first(part.trained, part.scale, labels[self.train])
                kept = np.sort(order[mask[order]][:room])
            parts.append(part.matrix[:, kept])
            columns.append(part.columns[kept])
        return Design(side_by_side(parts), np.concatenate(columns), feature_of[np.concatenate(columns)])
