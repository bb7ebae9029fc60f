"""The user's own columns as features, and the reasons why one cannot be."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.stats import rankdata

from nadakata.io.tables.cells import stated
from nadakata.ranking.labels import Labels
from nadakata.ranking.quantities import is_id, read_quantities
from nadakata.ranking.sources import Category, Numbers

EMPTY, CONSTANT = "is empty", "is the same in every row"
THE_LABEL = "is the label itself"
_NO_VALUE = "(empty)"


def read_column(
    header: str, cells: Sequence[object], names: Sequence[str | None], labels: Labels, speakers: NDArray
) -> tuple[Numbers | Category, list[str]]:
    """The feature, and remarks on how it was read. `names` are the cells in one spelling each.

    Raises ValueError with the end of a sentence about a column that must be left out.
    """
    codes, levels = pd.factorize(np.array([name if stated(name) else _NO_VALUE for name in names], object))
    if len(levels) == 1:
        raise ValueError(EMPTY if levels[0] == _NO_VALUE else CONSTANT)
    numbers = read_quantities(cells)
    # One number and gaps, as in a column that is ticked with 1, are two categories.
    if numbers is None or pd.Series(numbers.values).nunique() < 2:
        filled = levels[codes] != _NO_VALUE
        if labels.classes and (_is_label(codes, labels) or _is_label(codes[filled], labels[filled])):
            raise ValueError(f"{THE_LABEL}, under other names")
        if _is_private(codes, speakers):
            raise ValueError("looks like an id: few of its values are shared by two speakers")
        return Category(codes, levels.tolist()), []
    known = ~np.isnan(numbers.values)
    if _is_label(numbers.values[known], labels[known]):
        raise ValueError(f"{THE_LABEL}, in other numbers")
    if not numbers.timed and is_id(header, numbers.values[known]):
        raise ValueError("looks like an id")
    return Numbers(numbers.values[:, None]), numbers.remarks


def _is_private(codes: NDArray, speakers: NDArray) -> bool:
    shared = pd.Series(speakers).groupby(codes).nunique().to_numpy() > 1
    return bool(shared.mean() < 0.1 or shared[codes].mean() < 0.5)


def _is_label(values: NDArray, labels: Labels) -> bool:
    if labels.classes:
        pairs = np.unique(np.column_stack([values, labels.targets]), axis=0)
        return len(pairs) == len(np.unique(values)) == len(np.unique(labels.targets)) == labels.classes
    ranks = rankdata(labels.targets)
    return np.ptp(ranks) > 0 and abs(np.corrcoef(rankdata(values), ranks)[0, 1]) > 0.9999
