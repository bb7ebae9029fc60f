"""Every system's figures, with intervals, as metrics.json holds them."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from nadakata.evaluation.bootstrap import RESAMPLES, Bootstrap
from nadakata.evaluation.classification import Classification
from nadakata.evaluation.intervals import LEVEL, MIN_GROUPS, Figure, bounded, unbounded
from nadakata.evaluation.regression import Regression

FUSION = "fusion"
BASELINE = "baseline"


class Judge:
    """Figures of any scores for these rows, all from the same resamples.

    With `classes`, targets are their indices and scores are (rows, classes) probabilities; without, both
    are numbers. NaN marks a row that has no score. What is undefined comes out as None.
    """

    def __init__(
        self,
        targets: ArrayLike,
        groups: ArrayLike,
        *,
        classes: Sequence[str] | None,
        seed: int,
        repeats: int = 1,
    ) -> None:
        self._truth, self._classes = np.asarray(targets, dtype=float), classes
        self._bootstrap = Bootstrap(groups, seed, repeats)
        self.metric = "rmse" if classes is None else "uar"
        self.intervals = _intervals(self._bootstrap.group_count)

    def figures(self, scores: NDArray, among: NDArray[np.bool_] | bool = True) -> dict[str, Any]:
        rows = self._scored(scores) & among
        system = self._system(scores, rows)
        figures = system.figures() if isinstance(system, Regression) else system.figures(self._classes or ())
        return {"rows": int(rows.sum()), **figures}

    def difference(self, one: NDArray, other: NDArray, *, same_rows: bool = True) -> dict[str, Any]:
        """The headline of `one` minus that of `other`: on the rows that both scored, or each on its own."""
        own, others = self._scored(one), self._scored(other)
        if same_rows:
            own = others = own & others
        first, second = self._system(one, own), self._system(other, others)
        evidence = min(first.evidence, second.evidence, key=lambda evidence: evidence.groups)
        difference = unbounded(first.headline() - second.headline(), evidence)
        return {"metric": self.metric, "rows": int(own.sum()), **difference}

    def false_alarms(self, scores: NDArray, positive: int, among: NDArray[np.bool_]) -> Figure:
        """The share of the rows of other classes that are taken for the class `positive`."""
        rows = self._scored(scores) & among & (self._truth != positive)
        [share] = self._bootstrap.means(rows, scores[rows].argmax(axis=1) == positive)
        return bounded(share, self._bootstrap.evidence(rows))

    def _scored(self, scores: NDArray) -> NDArray[np.bool_]:
        return np.isfinite(scores).reshape(len(self._truth), -1).all(axis=1)

    def _system(self, scores: NDArray, rows: NDArray[np.bool_]) -> Classification | Regression:
        kind = Regression if self._classes is None else Classification
        return kind(self._bootstrap, self._truth, scores, rows)


def evaluate(
    targets: ArrayLike,
    scores: Mapping[str, NDArray],
    groups: ArrayLike,
    *,
    classes: Sequence[str] | None,
    seed: int,
) -> dict[str, Any]:
    """Figures for each system in `scores`, and the fusion's paired difference from each other one."""
    judge = Judge(targets, groups, classes=classes, seed=seed)
    arrays = {name: np.asarray(score, dtype=float) for name, score in scores.items()}
    others = [name for name in arrays if FUSION in arrays and name != FUSION]
    return {
        "systems": {name: judge.figures(array) for name, array in arrays.items()},
        "fusion_minus": {name: judge.difference(arrays[FUSION], arrays[name]) for name in others},
        "intervals": judge.intervals,
    }


def _intervals(groups: int) -> dict[str, Any]:
    if groups < MIN_GROUPS:
        statement = (
            f"There are no intervals: they need at least {MIN_GROUPS} speakers, or other independent "
            f"groups of rows, and the tested rows have {groups}."
        )
        return {"level": None, "groups": groups, "resamples": 0, "statement": statement}
    statement = (
        f"Intervals are {LEVEL:.0%} intervals from {RESAMPLES:,} resamples of {groups:,} groups of rows (a "
        "speaker's rows are one group), widened to allow for how few groups there are. A figure that rests "
        f"on fewer than {MIN_GROUPS} groups has none."
    )
    return {"level": LEVEL, "groups": groups, "resamples": RESAMPLES, "statement": statement}
