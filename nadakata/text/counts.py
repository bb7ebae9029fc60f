"""Counts n-grams, once for all the folds of a corpus, and learns which to keep and their TF-IDF weights."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count, pairwise
from typing import Any

import numpy as np
from scipy import sparse

from nadakata.text.tokens import Token


@dataclass(frozen=True, eq=False)
class Counts:
    """How often each row holds each term. `terms` is sorted; `counts[rows]` selects rows and shares it."""

    matrix: sparse.csr_matrix
    terms: np.ndarray

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of rows and terms."""
        return self.matrix.shape

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: Any) -> "Counts":
        return Counts(self.matrix[rows], self.terms)


@dataclass(frozen=True, eq=False)
class OrderedCounts(Counts):
    """Counts that also keep each row's terms in the order said, as indices into `terms`."""

    order: list[np.ndarray]

    def __getitem__(self, rows: Any) -> "OrderedCounts":
        order = [self.order[row] for row in np.arange(len(self))[rows]]
        return OrderedCounts(self.matrix[rows], self.terms, order)


def word_ngrams(
    tokens: Sequence[Token], low: int, high: int, *, surface: bool
) -> Iterator[tuple[str, int, int]]:
    """Each n-gram of stems, and of surface forms where that differs, with its range of tokens."""
    stems = [token.stem for token in tokens]
    forms = [token.form for token in tokens] if surface else stems
    for size in range(low, min(high, len(tokens)) + 1):
        for first in range(len(tokens) - size + 1):
            last = first + size
            stemmed, said = stems[first:last], forms[first:last]
            yield " ".join(stemmed), first, last
            if said != stemmed:
                yield " ".join(said), first, last


def character_ngrams(word: str, low: int, high: int) -> list[str]:
    """The n-grams of a word with a space at each end. A word shorter than `low` counts once, whole."""
    padded = f" {word} "
    sizes = range(low, min(high, len(padded)) + 1)
    return [padded[at : at + size] for size in sizes for at in range(len(padded) - size + 1)] or [padded]


def count_terms(rows: Iterable[Iterable[str]]) -> Counts:
    """The counts of the terms in each row."""
    return _counts(*_number_terms(rows))


def order_terms(rows: Iterable[Iterable[str]]) -> OrderedCounts:
    """The counts of the terms in each row, with their order."""
    terms, found, edges = _number_terms(rows)
    order = [found[start:end] for start, end in pairwise(edges)]
    return OrderedCounts(_counts(terms, found.copy(), edges).matrix, terms, order)


def _number_terms(rows: Iterable[Iterable[str]]) -> tuple[np.ndarray, np.ndarray, list[int]]:
    """The sorted terms, the rows end to end as indices into them, and the rows' edges."""
    numbers: defaultdict[str, int] = defaultdict(count().__next__)
    found: list[int] = []
    edges = [0]
    for row in rows:
        found.extend(map(numbers.__getitem__, row))
        edges.append(len(found))
    terms = sorted(numbers)
    index = np.empty(len(terms), dtype=np.int32)
    index[[numbers[term] for term in terms]] = np.arange(len(terms))
    return np.array(terms, dtype=object), index[found], edges


def _counts(terms: np.ndarray, found: np.ndarray, edges: list[int]) -> Counts:
    ones = np.ones(len(found), dtype=np.float32)
    matrix = sparse.csr_matrix((ones, found, edges), shape=(len(edges) - 1, len(terms)))
    matrix.sum_duplicates()  # Sorts `found` in place.
    return Counts(matrix, terms)


def count_characters(words: Counts, low: int, high: int) -> Counts:
    """Character n-grams from word counts, so that each distinct word is cut up once."""
    ngrams = count_terms(character_ngrams(word, low, high) for word in words.terms)
    matrix = words.matrix @ ngrams.matrix
    matrix.sort_indices()
    return Counts(matrix, ngrams.terms)


def tally(counts: sparse.csr_matrix) -> np.ndarray:
    """Each column's document frequency and total, of shape (2, columns). Tallies of batches add up."""
    columns = counts.indices.astype(np.intp)
    return np.stack([np.bincount(columns, weights, counts.shape[1]) for weights in (None, counts.data)])


def learn_columns(
    tallies: np.ndarray, rows: int, *, min_df: int, max_features: int | None
) -> tuple[np.ndarray, np.ndarray]:
    """The columns found in at least `min_df` of the `rows`, and their smoothed inverse document frequencies.

    `max_features` keeps the most frequent; of equally frequent ones, the first.
    """
    rows_with, totals = tallies
    columns = np.flatnonzero(rows_with >= min_df)
    if max_features is not None and len(columns) > max_features:
        columns = np.sort(columns[np.argsort(-totals[columns], kind="stable")[:max_features]])
    idf = np.log((1 + rows) / (1 + rows_with[columns])) + 1
    return columns, idf.astype(np.float32)


def move_columns(counts: sparse.csr_matrix, indices: np.ndarray, width: int) -> sparse.csr_matrix:
    """A new matrix with column i at `places[i]`, or left out where that is negative."""
    known = np.flatnonzero(indices >= 0)
    kept = counts[:, known]
    return sparse.csr_matrix((kept.data, indices[known][kept.indices], kept.indptr), (counts.shape[0], width))


def weigh_in_place(counts: sparse.csr_matrix, idf: np.ndarray) -> None:
    """Turn counts into TF-IDF: (1 + log count) times idf, with each row scaled to length 1."""
    np.log(counts.data, out=counts.data)
    counts.data += 1
    counts.data *= idf[counts.indices]
    sizes = np.diff(counts.indptr)
    squares = np.add.reduceat(counts.data**2, counts.indptr[:-1][sizes > 0], dtype=np.float64)
    counts.data /= np.repeat(np.sqrt(squares), sizes[sizes > 0])
