"""Every system's figures, with intervals, as metrics.json holds them."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from nadakata.evaluation.bootstrap import RESAMPLES, Bootstrap
from nadakata.evaluation.classification import Classification
from nadakata.evaluation.intervals import LEVEL, MIN_GROUPS, unbounded
from nadakata.evaluation.regression import Regression

FUSION = "fusion"
BASELINE = "baseline"


def evaluate(
    targets: ArrayLike,
    scores: Mapping[str, NDArray],
    groups: ArrayLike,
    *,
    classes: Sequence[str] | None,
    seed: int,
) -> dict[str, Any]:
    """Figures for each system in `scores`, and the fusion's paired difference from each other one.

    With `classes`, targets are their indices and each score is (rows, classes) probabilities; without,
    both are numbers. NaN marks a row that a system could not score. What is undefined comes out as None.
    """
    truth = np.asarray(targets, dtype=float)
    arrays = {name: np.asarray(score, dtype=float) for name, score in scores.items()}
    scored = {name: np.isfinite(array).reshape(len(truth), -1).all(axis=1) for name, array in arrays.items()}
    bootstrap = Bootstrap(groups, seed)

    def describe(name: str) -> dict[str, Any]:
        if classes is None:
            return Regression(bootstrap, truth, arrays[name], scored[name]).figures()
        return Classification(bootstrap, truth, arrays[name], scored[name]).figures(classes)

    def fusion_minus(name: str) -> dict[str, Any]:
        task, metric = (Regression, "rmse") if classes is None else (Classification, "uar")
        rows = scored[FUSION] & scored[name]
        fusion, other = (task(bootstrap, truth, arrays[system], rows) for system in (FUSION, name))
        difference = unbounded(fusion.headline() - other.headline(), fusion.evidence)
        return {"metric": metric, "rows": int(rows.sum()), **difference}

    return {
        "systems": {name: {"rows": int(scored[name].sum()), **describe(name)} for name in scores},
        "fusion_minus": {name: fusion_minus(name) for name in scores if FUSION in scores and name != FUSION},
        "intervals": _intervals(bootstrap.group_count),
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
