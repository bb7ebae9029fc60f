"""Training a recipe and testing it on rows that it never saw."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from nadakata.core.machine import Machine
from nadakata.core.progress import track
from nadakata.evaluation.metrics import BASELINE, FUSION, evaluate
from nadakata.fusion.decision import Scores
from nadakata.model.predictor import Predictor
from nadakata.model.weights import pack_predictor
from nadakata.training.dataset import Dataset
from nadakata.training.fitter import Fitter


@dataclass(frozen=True, eq=False)
class Outcome:
    """The final model as the bytes of its weights file, and the scores and figures of the tested rows."""

    weights: bytes
    scores: Scores
    figures: dict[str, Any]


def train_and_test(data: Dataset, *, seed: int, progress: bool, machine: Machine | None = None) -> Outcome:
    fitter = Fitter(data, seed, machine=machine)
    tested, warnings = np.flatnonzero(data.tested), list[str]()
    if data.given_split:
        final = fitter.fit(data.trained)
        scores = fitter.predict(final, tested)
    else:
        folds, parts = np.unique(data.folds[tested]), []
        for fold in track(folds, "Cross-validating", total=len(folds), show=progress):
            predictor = fitter.fit(data.folds != fold)
            parts.append(fitter.predict(predictor, tested[data.folds[tested] == fold]))
            warnings += predictor.warnings
        by_fold = np.argsort(data.folds[tested], kind="stable")
        scores = Scores.join(parts).take(np.argsort(by_fold))
        final = fitter.fit(data.trained)
    in_folds = [
        f"In a fold, {warning}" for warning in dict.fromkeys(warnings) if warning not in final.warnings
    ]
    doubts = [*fitter.threshold_warnings(data.trained), *_collapse(data, scores)]
    account = {"curves": dict(final.curves), "warnings": [*final.warnings, *in_folds, *doubts]}
    figures = _figures(data, scores, final.priors, seed) | account | _decision(data, scores, final)
    return Outcome(pack_predictor(replace(final, coverage=fitter.coverage(data.trained))), scores, figures)


def _collapse(data: Dataset, scores: Scores) -> list[str]:
    answers = np.unique(scores.decisive[0, ~np.isnan(scores.decisive[0, :, 0])].argmax(axis=1))
    if not data.target.classes or len(answers) != 1:
        return []
    return [
        f"Every tested row was predicted '{data.target.classes[answers[0]]}': the model has learnt nothing."
    ]


def _decision(data: Dataset, scores: Scores, final: Predictor) -> dict[str, Any]:
    """The model's threshold, and how thresholds that were set in the same way fared on the tested rows."""
    if not (threshold := final.rule.threshold) or not data.target.classes:
        return {}
    scored = ~np.isnan(scores.decisive[0, :, 0])
    flagged = scores.decisive[0, scored].argmax(axis=1) == threshold.positive
    positive = data.targets[data.tested][scored] == threshold.positive
    rates = {"false_alarms": flagged[~positive], "recall": flagged[positive]}
    aim = "recall" if data.recipe.recall else "false_alarms"
    decision = {
        "positive": data.target.classes[threshold.positive],
        "threshold": threshold.probability,
        "aim": aim,
        "wanted": getattr(data.recipe, aim),
    }
    return {
        "decision": decision | {name: float(own.mean()) if len(own) else None for name, own in rates.items()}
    }


def _figures(data: Dataset, scores: Scores, priors: np.ndarray, seed: int) -> dict[str, Any]:
    """The baseline is one answer for all folds. Each fold's own commonest class would score below chance."""
    classes, targets, groups = data.target.classes, data.targets[data.tested], data.groups[data.tested]
    baseline = np.tile(priors, (len(targets), 1)) if classes else np.full(len(targets), priors[0])

    def figures_of(arrays: np.ndarray) -> dict[str, Any]:
        fusion, *branches = arrays if classes else arrays[:, :, 0]
        systems = {
            **dict(zip(data.recipe.branches, branches, strict=True)),
            FUSION: fusion,
            BASELINE: baseline,
        }
        return evaluate(targets, systems, groups, classes=classes, seed=seed)

    figures = figures_of(scores.decisive)
    if classes and not np.array_equal(scores.values, scores.decisive, equal_nan=True):
        # Calibration is a matter of the probabilities that users see, not of those that decide.
        for name, system in figures_of(scores.values)["systems"].items():
            figures["systems"][name] |= {key: system[key] for key in ("calibration_error", "calibration")}
    return figures
