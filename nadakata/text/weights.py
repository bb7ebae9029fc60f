"""What is learnt from training rows' counts: which terms to keep, and how much each weighs."""

import numpy as np
from scipy import sparse


def tally(counts: sparse.csr_matrix) -> np.ndarray:
    """For each column, the rows that it is found in, and below that its total. Tallies add up."""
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


def move_columns(counts: sparse.csr_matrix, places: np.ndarray, width: int) -> sparse.csr_matrix:
    """A new matrix with column i at `places[i]`, or left out where that is negative."""
    known = np.flatnonzero(places >= 0)
    kept = counts[:, known]
    return sparse.csr_matrix((kept.data, places[known][kept.indices], kept.indptr), (counts.shape[0], width))


def weigh_in_place(counts: sparse.csr_matrix, idf: np.ndarray) -> None:
    """(1 + log count) times idf, with each row scaled to length 1."""
    np.log(counts.data, out=counts.data)
    counts.data += 1
    counts.data *= idf[counts.indices]
    sizes = np.diff(counts.indptr)
    squares = np.add.reduceat(counts.data**2, counts.indptr[:-1][sizes > 0], dtype=np.float64)
    counts.data /= np.repeat(np.sqrt(squares), sizes[sizes > 0])
