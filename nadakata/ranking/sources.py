"""Where features come from. A source turns all rows into columns, by what it learns from training rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from nadakata.heads.scorers import Matrix

# An n-gram or a category's value in fewer training rows could not fill a leaf.
_FEWEST_ROWS = 2


@dataclass(frozen=True, eq=False)
class Block:
    """`columns` numbers each column of `matrix` among all that its source can have."""

    matrix: Matrix
    columns: NDArray[np.intp]


class Source(Protocol):
    @property
    def features(self) -> NDArray[np.intp]:
        """The feature, counted from 0, of each column that it can have. A feature's columns move together."""

    def encode(self, train: NDArray[np.intp]) -> Block: ...


@dataclass(frozen=True, eq=False)
class Numbers:
    """`values` has a column a feature, with NaN for a gap."""

    values: NDArray

    @property
    def features(self) -> NDArray[np.intp]:
        return np.arange(self.values.shape[1])

    def encode(self, train: NDArray[np.intp]) -> Block:
        """Each value becomes its place among the training values, from -1 to 1, and a gap their median.

        Trees go by order alone, and this frees correlations from units and outliers.
        """
        places = np.zeros(self.values.shape[::-1], dtype=np.float32)
        for out, values, known in zip(places, self.values.T, np.sort(self.values[train].T), strict=True):
            if len(known := known[~np.isnan(known)]):
                filled = np.where(np.isnan(values), known[len(known) // 2], values)
                out[:] = (known.searchsorted(filled) + known.searchsorted(filled, "right")) / len(known) - 1
        return Block(np.ascontiguousarray(places.T), self.features)


@dataclass(frozen=True, eq=False)
class Category:
    """One feature with a column for each of its `levels`. `codes` index those."""

    codes: NDArray[np.intp]
    levels: Sequence[str]

    @property
    def features(self) -> NDArray[np.intp]:
        return np.zeros(len(self.levels), dtype=np.intp)

    def encode(self, train: NDArray[np.intp]) -> Block:
        marks = sparse.identity(len(self.levels), np.float32, "csr")[self.codes]
        seen = np.flatnonzero(marks[train].getnnz(axis=0) >= _FEWEST_ROWS)
        return Block(marks[:, seen], seen)


class Terms:
    """N-grams. `vectoriser` is a scikit-learn transformer whose `count` gives each row's terms."""

    def __init__(self, vectoriser: Any, counts: Any) -> None:
        self._vectoriser, self._counts = vectoriser.set_params(min_df=_FEWEST_ROWS), counts
        # No training rows can hold a term more often than all rows do.
        self.terms = pd.Index(counts.terms[counts.matrix.getnnz(axis=0) >= _FEWEST_ROWS], dtype=object)

    @cached_property
    def features(self) -> NDArray[np.intp]:
        return np.arange(len(self.terms))

    def encode(self, train: NDArray[np.intp]) -> Block:
        matrix = self._vectoriser.fit(self._counts[train]).transform(self._counts)
        columns = self.terms.get_indexer(self._vectoriser.get_feature_names_out())
        return Block(matrix[:, columns >= 0], columns[columns >= 0])
