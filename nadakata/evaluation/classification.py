"""Figures for predicted class probabilities."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nadakata.evaluation.bootstrap import Bootstrap, ratio
from nadakata.evaluation.intervals import Evidence, Figure, Series, bounded, summed_gaps

_BINS = 10


class Classification:
    """One system's probabilities on the chosen rows."""

    def __init__(
        self, bootstrap: Bootstrap, targets: NDArray, scores: NDArray, rows: NDArray[np.bool_]
    ) -> None:
        self._bootstrap, self._rows = bootstrap, rows
        self._truth, self._scores = targets[rows].astype(np.intp), scores[rows]
        self._width = scores.shape[1]
        self._predicted = self._scores.argmax(axis=1)
        self._right = self._predicted == self._truth
        self._support = self._by_class(1.0, self._truth)
        self._hits = self._by_class(self._right, self._truth)
        self._recall = ratio(self._hits, self._support)
        self.evidence = self._evidence_over_classes()

    def headline(self) -> Series:
        """Unweighted average recall."""
        return _class_mean(self._recall)

    def figures(self, classes: Sequence[str]) -> dict[str, Any]:
        claims = self._by_class(1.0, self._predicted)
        precision, f1 = ratio(self._hits, claims), ratio(2 * self._hits, claims + self._support)
        evidence = self._bootstrap.evidence(self._rows)
        cells = np.bincount(self._truth * self._width + self._predicted, minlength=self._width**2)
        return {
            "uar": bounded(self.headline(), self.evidence),
            "macro_f1": bounded(_class_mean(f1), self.evidence),
            "accuracy": bounded(ratio(self._hits.sum(axis=1), self._support.sum(axis=1)), evidence),
            "auc": bounded(self._auc(), self.evidence),
            **self._calibration(evidence),
            "classes": {
                name: {
                    "precision": self._class_figure(precision[:, index], self._predicted == index),
                    "recall": self._class_figure(self._recall[:, index], self._truth == index),
                    "f1": self._class_figure(f1[:, index], self._truth == index),
                    "support": int(self._support[0, index]),
                }
                for index, name in enumerate(classes)
            },
            "confusion": cells.reshape(self._width, self._width).tolist(),
        }

    def _evidence_over_classes(self) -> Evidence:
        """A mean over classes is only as sure as the classes with the fewest groups (Satterthwaite)."""
        whole = self._bootstrap.evidence(self._rows, 1 / self._support[0, self._truth])
        if not whole.rows:
            return whole
        parts = (
            self._bootstrap.evidence(self._rows, self._truth == index) for index in np.unique(self._truth)
        )
        groups = np.array([part.even_groups for part in parts])
        freedom = (1 / groups).sum() ** 2 / (1 / groups**2 / np.maximum(groups - 1, 1)).sum()
        return replace(whole, even_groups=min(whole.even_groups, freedom + 1))

    def _by_class(self, values: NDArray | float, classes: NDArray[np.intp]) -> Series:
        return self._bootstrap.sums(self._rows, values, classes, self._width)

    def _class_figure(self, series: Series, counted: NDArray[np.bool_]) -> Figure:
        return bounded(series, self._bootstrap.evidence(self._rows, counted))

    def _auc(self) -> Series:
        """Each class against the rest, averaged.

        A resample averages each row's placement among the other side's rows (DeLong et al. 1988), which
        is right to first order and spares sorting it.
        """
        areas = np.full(self._support.shape, np.nan)
        total = self._support.sum(axis=1)
        for index in np.flatnonzero((self._support[0] > 0) & (self._support[0] < total[0])):
            inside, score = self._truth == index, self._scores[:, index]
            placements = np.empty(len(score))
            placements[inside] = _share_below(score[inside], score[~inside])
            placements[~inside] = 1 - _share_below(score[~inside], score[inside])
            counts = np.column_stack([total - self._support[:, index], self._support[:, index]])
            sides = ratio(self._bootstrap.sums(self._rows, placements, inside, 2), counts)
            areas[:, index] = sides.sum(axis=1) - sides[0, 0]
        return _class_mean(areas)

    def _calibration(self, evidence: Evidence) -> dict[str, Any]:
        """The gap between the probability of the likeliest class and how often it is right."""
        confidence = self._scores.max(axis=1)
        bins = np.searchsorted(np.linspace(0, 1, _BINS + 1)[1:-1], confidence)
        rows, claimed, right = (
            self._bootstrap.sums(self._rows, values, bins, _BINS) for values in (1.0, confidence, self._right)
        )
        gaps = ratio(right - claimed, rows.sum(axis=1, keepdims=True))
        return {
            "calibration_error": summed_gaps(gaps, evidence),
            "calibration": [
                {"rows": int(count), "confidence": float(sure / count), "accuracy": float(hits / count)}
                for count, sure, hits in zip(rows[0], claimed[0], right[0], strict=True)
                if count
            ],
        }


def _class_mean(values: Series) -> Series:
    """The mean over the classes that have a value. One that a resample misses keeps the data's own."""
    known = values[:, np.isfinite(values[0])]
    if not known.size:
        return values[:, 0]
    return np.where(np.isfinite(known), known, known[0]).mean(axis=1)


def _share_below(values: NDArray, others: NDArray) -> NDArray[np.float64]:
    """For each value, the share of `others` below it. Ties count half."""
    ordered = np.sort(others)
    return (ordered.searchsorted(values, "left") + ordered.searchsorted(values, "right")) / (2 * len(others))
