"""Groups of correlated features. Permuted one at a time, each would hide the others."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import squareform

from nadakata.heads.scorers import Matrix
from nadakata.heads.selection.matrices import dense, moments

TOGETHER_FROM = 0.7
# Of a category's many rare values, one would match some other rare column by chance.
_FEWEST_ROWS_OF_A_VALUE = 10
Indices = NDArray[np.intp]


def correlated_groups(X: Matrix, features: Indices) -> Indices:
    """Each feature's group, by average linkage of absolute correlations.

    `features` rise from 0 and give each column's feature. Two features are as alike as their closest columns.
    """
    mean, scale = moments(X)
    scale[(np.bincount(features)[features] > 1) & (mean * X.shape[0] < _FEWEST_ROWS_OF_A_VALUE)] = 0
    centre, scale = (mean * scale).astype(np.float32), scale.astype(np.float32)
    scaled = X * scale if isinstance(X, np.ndarray) else X @ sparse.diags(scale)
    alike = dense(scaled.T @ scaled) / np.float32(X.shape[0])
    alike -= np.outer(centre, centre)
    np.abs(alike, out=alike)
    if len(starts := np.unique(features, return_index=True)[1]) < len(features):
        alike = np.maximum.reduceat(np.maximum.reduceat(alike, starts), starts, axis=1)
    np.fill_diagonal(alike, 0)
    groups = np.arange(len(alike))
    if len(paired := np.flatnonzero(alike.max(axis=0) >= TOGETHER_FROM)) > 1:
        distances = squareform((1 - alike[np.ix_(paired, paired)]).clip(0), checks=False)
        groups[paired] = len(groups) + fcluster(linkage(distances, "average"), 1 - TOGETHER_FROM, "distance")
    return np.unique(groups, return_inverse=True)[1]


def agreed_groups(features: Sequence[Indices], groups: Sequence[Indices], count: int) -> Indices:
    """The group of each of `count` features: two are joined if most folds that have both join them.

    Each fold gives the features that it has, and their groups.
    """
    joined = sparse.csr_matrix((count, count))
    present = np.zeros((count, len(features)), dtype=bool)
    for fold, (own, group) in enumerate(zip(features, groups, strict=True)):
        members = sparse.csr_matrix((np.ones(len(own)), (own, group)), (count, len(own)))
        joined += members @ members.T
        present[own, fold] = True
    pairs = joined.tocoo()
    agreed = 2 * pairs.data > (present[pairs.row] & present[pairs.col]).sum(axis=1)
    links = sparse.coo_matrix((pairs.data[agreed], (pairs.row[agreed], pairs.col[agreed])), joined.shape)
    return connected_components(links, directed=False)[1].astype(np.intp)


def majority_groups(groups: Indices, agreed: Indices) -> Indices:
    """For each of a fold's `groups`, the `agreed` group that holds most of its features."""
    pairs, sizes = np.unique(np.column_stack([groups, agreed]), axis=0, return_counts=True)
    pairs = pairs[np.lexsort((-sizes, pairs[:, 0]))]
    return pairs[np.unique(pairs[:, 0], return_index=True)[1], 1]
