"""Which way a feature points, in words."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from nadakata.ranking.inventory import Feature
from nadakata.ranking.labels import Labels

NO_DIRECTION = "no one direction"


class Directions:
    def __init__(self, labels: Labels, classes: Sequence[str] | None, positive: str | None) -> None:
        self._classes = classes
        self._positive = classes.index(positive) if classes and positive else None
        self._noise = 2 / np.sqrt(len(labels))
        shares = labels.truth.mean(axis=0) if classes else 0.5
        # Turns a correlation with a class into that class's mean, in deviations of the feature.
        self._to_means = np.sqrt((1 - shares) / shares)

    def of(self, feature: Feature, correlations: NDArray) -> tuple[str, float]:
        """The words, and the correlation behind them. `correlations` is (the feature's columns, outputs).

        It is with the positive class if there is one, and otherwise with the first class in the words.
        """
        wanted = correlations.max(axis=1) if self._positive is None else correlations[:, self._positive]
        own = correlations[column := int(wanted.argmax())]
        means = own * self._to_means
        most, least = int(means.argmax()), int(means.argmin())
        value = float(own[most if self._positive is None else self._positive])
        if np.abs(own).max() < self._noise:
            return NO_DIRECTION, value
        subject = f"“{feature.levels[column]}” is " if feature.levels else ""
        occurs = bool(feature.levels) or feature.kind == "term"
        more, top, bottom = ("commoner", "commonest", "rarest") if occurs else ("higher", "highest", "lowest")
        if self._classes is None:
            return f"{subject}{more} at {'high' if value > 0 else 'low'} labels", value
        if len(self._classes) == 2:
            return f"{subject}{more} in {self._classes[most]}", value
        return f"{subject}{top} in {self._classes[most]}, {bottom} in {self._classes[least]}", value
