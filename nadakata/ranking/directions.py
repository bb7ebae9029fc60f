"""Which way a feature points, in words."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from nadakata.ranking.inventory import Feature

NO_DIRECTION = "no one direction"


def direction(
    feature: Feature, correlations: NDArray, classes: Sequence[str] | None, positive: str | None, rows: int
) -> tuple[str, float]:
    """The words, and the correlation behind them. `correlations` is (the feature's columns, outputs).

    It is with the `positive` class if there is one, and otherwise with the first class that the words name.
    """
    column = int(np.abs(correlations).max(axis=1).argmax())
    if feature.levels:
        wanted = (
            correlations[:, classes.index(positive)] if classes and positive else correlations.max(axis=1)
        )
        column = int(wanted.argmax())
    own = correlations[column]
    most, least = int(own.argmax()), int(own.argmin())
    value = float(own[classes.index(positive) if classes and positive else most])
    # Within two standard errors of zero.
    if np.abs(own).max() < 2 / np.sqrt(rows):
        return NO_DIRECTION, value
    subject = f"“{feature.levels[column]}” is " if feature.levels else ""
    occurs = bool(feature.levels) or feature.kind == "term"
    if classes is None:
        return (
            f"{subject}{'commoner' if occurs else 'higher'} at {'high' if value > 0 else 'low'} labels",
            value,
        )
    if len(classes) == 2:
        return f"{subject}{'commoner' if occurs else 'higher'} in {classes[most]}", value
    top, bottom = ("commonest", "rarest") if occurs else ("highest", "lowest")
    return f"{subject}{top} in {classes[most]}, {bottom} in {classes[least]}", value
