"""The few operations that dense and sparse matrices spell differently."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils.sparsefuncs import mean_variance_axis

from nadakata.heads.scorers import Matrix

# Trees grow faster on a dense matrix once about this share of its cells is filled.
_DENSE_FROM = 0.2


def dense(X: Matrix) -> NDArray:
    """The matrix as an array."""
    return X if isinstance(X, np.ndarray) else X.toarray()


def hstack_columns(parts: Sequence[Matrix]) -> Matrix:
    """One float32 matrix, dense or CSR as suits its contents."""
    filled, cells = sum(part.size for part in parts), sum(part.shape[0] * part.shape[1] for part in parts)
    if filled >= _DENSE_FROM * cells:
        return np.hstack([dense(part) for part in parts], dtype=np.float32)
    return sparse.hstack([sparse.csr_matrix(part) for part in parts], format="csr", dtype=np.float32)


def moments(X: Matrix) -> tuple[NDArray, NDArray]:
    """Each column's mean, and 1 over its deviation; 0 for a column that does not vary."""
    X = X.astype(np.float64)
    mean, variance = (
        (X.mean(axis=0), X.var(axis=0)) if isinstance(X, np.ndarray) else mean_variance_axis(X, 0)
    )
    varies = variance > 1e-12 * mean**2
    return mean, np.divide(1, np.sqrt(np.abs(variance)), out=np.zeros_like(mean), where=varies)
