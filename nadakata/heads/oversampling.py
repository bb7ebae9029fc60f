"""SMOTE and ADASYN: new rows of the rarer classes, each between two real ones."""

from contextlib import suppress
from typing import Literal

import numpy as np
from scipy import sparse

from nadakata.evaluation.splits import stratified_group_kfold
from nadakata.heads.scorers import Matrix

Method = Literal["smote", "adasyn"]

_BLOCKS = 5
_NEIGHBOURS = 5


def oversample(
    method: Method, X: Matrix, y: np.ndarray, groups: np.ndarray, seed: int
) -> tuple[Matrix, np.ndarray, np.ndarray]:
    """The given rows, then enough new ones to make every class about as large as the largest.

    A new row has two parents, who are often two speakers, so it cannot belong to either. Speakers are
    therefore dealt into five blocks, both parents come from one block, and the blocks are returned as the
    groups of all rows. A head that keeps these groups apart keeps speakers apart, and every new row beside
    both its parents. The rows of a lone speaker are dealt one by one.
    """
    random = np.random.default_rng(seed)
    classes, strata, sizes = np.unique(y, return_inverse=True, return_counts=True)
    speakers = np.unique(groups, return_inverse=True)[1]
    speakers = speakers if speakers.any() else np.arange(len(y))
    blocks = stratified_group_kfold(strata, speakers, min(_BLOCKS, speakers.max() + 1), random)
    parts = [(X, y, blocks)]
    for block in np.unique(blocks):
        rows = np.flatnonzero(blocks == block)
        for stratum, size in enumerate(sizes):
            in_class = strata[rows] == stratum
            if wanted := round(in_class.sum() * (sizes.max() / size - 1)):
                new = _new_rows(method, X[rows], in_class, wanted, int(random.integers(2**31)))
                parts.append((new, np.repeat(classes[[stratum]], new.shape[0]), np.full(new.shape[0], block)))
    matrices, targets, new_groups = zip(*parts, strict=True)
    joined = sparse.vstack(matrices, format="csr") if sparse.issparse(X) else np.vstack(matrices)
    return joined.astype(X.dtype, copy=False), np.concatenate(targets), np.concatenate(new_groups)


def _new_rows(method: Method, X: Matrix, in_class: np.ndarray, wanted: int, seed: int) -> Matrix:
    from imblearn.over_sampling import ADASYN, SMOTE

    members = np.flatnonzero(in_class)
    if len(members) == 1:
        return X[np.repeat(members, wanted)]
    neighbours = min(_NEIGHBOURS, len(members) - 1)
    settings = {"sampling_strategy": {1: len(members) + wanted}, "random_state": seed}
    if method == "adasyn":
        # It refuses a class that no other comes near, or whose shares all round to no rows.
        with suppress(RuntimeError, ValueError):
            return ADASYN(n_neighbors=neighbours, **settings).fit_resample(X, in_class.astype(int))[0][
                len(in_class) :
            ]
    # SMOTE reads no other class, but insists on a row of one.
    given = np.append(members, 0)
    labels = (np.arange(len(given)) < len(members)).astype(int)
    return SMOTE(k_neighbors=neighbours, **settings).fit_resample(X[given], labels)[0][len(given) :]
