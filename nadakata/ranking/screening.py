"""A first cut of wide sets, so that a forest's random choice of columns is not almost all noise."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from nadakata.heads.scorers import Matrix
from nadakata.ranking.labels import Labels
from nadakata.ranking.matrices import moments

FEWEST_COLUMNS, MOST_COLUMNS = 500, 2000
KEPT_OF_EVERY_SET = 100


def room_for(rows: int) -> int:
    """How many columns a forest is given."""
    return min(max(rows, FEWEST_COLUMNS), MOST_COLUMNS)


def label_correlations(X: Matrix, scale: NDArray, labels: Labels) -> NDArray[np.float64]:
    """Pearson's r of each column with each class, or with the number. `scale` is from `moments(X)`."""
    mean, spread = moments(labels.truth)
    return X.T @ ((labels.truth - mean) * spread / len(labels)) * scale[:, None]


def strongest_first(X: Matrix, scale: NDArray, labels: Labels) -> NDArray[np.intp]:
    """The columns by how closely each follows the label by itself. Constant ones come last."""
    strength = (label_correlations(X, scale, labels) ** 2).sum(axis=1)
    return np.argsort(np.where(scale > 0, -strength, 1), kind="stable")


def share_room(widths: Sequence[int], room: int) -> NDArray[np.intp]:
    """How many columns each set keeps: narrow sets all, and wide ones equal parts of what is left."""
    places = np.sort(np.concatenate([np.arange(width) for width in widths]))
    most = places[room] if room < len(places) else len(places)
    return np.minimum(widths, max(most, KEPT_OF_EVERY_SET))
