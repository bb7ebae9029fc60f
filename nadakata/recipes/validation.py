"""Training a recipe and testing it on rows that it never saw."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from nadakata.core.progress import track
from nadakata.evaluation.metrics import BASELINE, FUSION, evaluate
from nadakata.recipes.dataset import Dataset
from nadakata.recipes.fitting import Fitter
from nadakata.recipes.predictor import Scores
from nadakata.recipes.weights import pack_predictor


@dataclass(frozen=True, eq=False)
class Outcome:
    """The final model as the bytes of its weights file, and the scores and figures of the tested rows."""

    weights: bytes
    scores: Scores
    figures: dict[str, Any]


def train_and_test(data: Dataset, *, seed: int, progress: bool) -> Outcome:
    fitter = Fitter(data, seed)
    tested = np.flatnonzero(data.tested)
    if data.given_split:
        final = fitter.fit(data.trained)
        scores = fitter.predict(final, tested)
    else:
        folds = np.unique(data.folds)
        parts = [
            fitter.predict(fitter.fit(data.folds != fold), np.flatnonzero(data.folds == fold))
            for fold in track(folds, "Cross-validating", total=len(folds), show=progress)
        ]
        scores = Scores.join(parts).take(np.argsort(np.argsort(data.folds, kind="stable")))
        final = fitter.fit(data.trained)
    return Outcome(pack_predictor(final), scores, _figures(data, scores, final.usual, seed))


def _figures(data: Dataset, scores: Scores, usual: np.ndarray, seed: int) -> dict[str, Any]:
    """The baseline is one answer for all folds. Each fold's own commonest class would score below chance."""
    classes, targets, groups = data.task.classes, data.targets[data.tested], data.groups[data.tested]
    baseline = np.tile(usual, (len(targets), 1)) if classes else np.full(len(targets), usual[0])

    def figures_of(arrays: np.ndarray) -> dict[str, Any]:
        fusion, *branches = arrays if classes else arrays[:, :, 0]
        systems = {
            **dict(zip(data.recipe.branches, branches, strict=True)),
            FUSION: fusion,
            BASELINE: baseline,
        }
        return evaluate(targets, systems, groups, classes=classes, seed=seed)

    figures = figures_of(scores.decisive)
    if classes and data.recipe.balance:
        # Calibration is a matter of the probabilities that users see, not of those that decide.
        for name, system in figures_of(scores.values)["systems"].items():
            figures["systems"][name] |= {key: system[key] for key in ("calibration_error", "calibration")}
    return figures
