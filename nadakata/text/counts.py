"""Count n-grams. A row's counts depend on no other row, so a corpus is counted once for all its folds."""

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
        return self.matrix.shape

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: Any) -> "Counts":
        return Counts(self.matrix[rows], self.terms)


@dataclass(frozen=True, eq=False)
class OrderedCounts(Counts):
    """Counts that also keep each row's terms in the order said, as places in `terms`."""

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
    return _counts(*_number_terms(rows))


def order_terms(rows: Iterable[Iterable[str]]) -> OrderedCounts:
    terms, found, edges = _number_terms(rows)
    order = [found[start:end] for start, end in pairwise(edges)]
    return OrderedCounts(_counts(terms, found.copy(), edges).matrix, terms, order)


def _number_terms(rows: Iterable[Iterable[str]]) -> tuple[np.ndarray, np.ndarray, list[int]]:
    """The sorted terms, the rows end to end as places among them, and the rows' edges."""
    numbers: defaultdict[str, int] = defaultdict(count().__next__)
    found: list[int] = []
    edges = [0]
    for row in rows:
        found.extend(map(numbers.__getitem__, row))
        edges.append(len(found))
    terms = sorted(numbers)
    place = np.empty(len(terms), dtype=np.int32)
    place[[numbers[term] for term in terms]] = np.arange(len(terms))
    return np.array(terms, dtype=object), place[found], edges


def _counts(terms: np.ndarray, found: np.ndarray, edges: list[int]) -> Counts:
    ones = np.ones(len(found), dtype=np.float32)
    matrix = sparse.csr_matrix((ones, found, edges), shape=(len(edges) - 1, len(terms)))
    matrix.sum_duplicates()  # Sorts `found` in place.
    return Counts(matrix, terms)


def count_characters(words: Counts, low: int, high: int) -> Counts:
    """Character n-grams from word counts, so that each distinct word is cut up once."""
    pieces = count_terms(character_ngrams(word, low, high) for word in words.terms)
    matrix = words.matrix @ pieces.matrix
    matrix.sort_indices()
    return Counts(matrix, pieces.terms)
