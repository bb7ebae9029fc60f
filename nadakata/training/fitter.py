"""Fitting a recipe on some rows of a dataset, short or long, and scoring others."""

from dataclasses import dataclass, replace
from functools import partial
from itertools import compress
from typing import Any

import numpy as np

from nadakata.core.clip import segments_of
from nadakata.core.errors import UsageError
from nadakata.core.machine import Machine
from nadakata.evaluation.metrics import BASELINE, Judge
from nadakata.fusion.blend import Blend, fit_blend
from nadakata.fusion.pooling import fit_tails
from nadakata.fusion.threshold import Threshold, doubt_threshold, fit_threshold, log_odds_of
from nadakata.model.coverage import Coverage, beating_baseline, learnt_languages, wordless
from nadakata.model.decision import Verdicts
from nadakata.model.predictor import Predictor
from nadakata.model.scores import Scores
from nadakata.model.target import Target, log_softmax
from nadakata.recipes.recipe import Recipe
from nadakata.recipes.request import request_of
from nadakata.training.branch_fitting import OnBranchEpoch, Teaching
from nadakata.training.clip_fitting import ClipFitter, Learnt, usual_labels
from nadakata.training.dataset import Dataset
from nadakata.training.memo import Memo
from nadakata.training.witnesses import find_witnesses

Curves = dict[str, list[dict[str, float]]]
# The classes that count at their peak, None if no row is long, and a mask of the stretches to learn from.
Examples = tuple[tuple[int, ...] | None, np.ndarray]


@dataclass(frozen=True, eq=False)
class _Fit:
    learnt: Learnt
    verdicts: Verdicts
    doubt: str | None = None


class Fitter:
    """Masks and rows are the dataset's. Fitters that share a `memo` repeat none of each other's work."""

    def __init__(
        self,
        data: Dataset,
        seed: int,
        machine: Machine | None = None,
        memo: Memo | None = None,
        on_epoch: OnBranchEpoch | None = None,
    ) -> None:
        check_aim(data.recipe, data.target)
        self._data, self._seed = data, seed
        stretches, self._counts = segments_of(data.clips)
        self._owners = owners = np.repeat(np.arange(len(self._counts)), self._counts)
        self._targets, groups = data.targets[owners], data.groups[owners]
        teaching = Teaching(
            data.target, self._targets, groups, data.recipe.balance, seed, machine or Machine(), on_epoch
        )
        self._clips = ClipFitter(data.recipe, stretches, data.folds[owners], teaching, memo)
        self._last: tuple[bytes, _Fit] | None = None

    def fit(self, training: np.ndarray) -> Predictor:
        """The model learnt from the rows that the mask `training` marks."""
        chosen = self._examples(training)
        branches = self._clips.branches(chosen[1])
        fit = self._learn(training, chosen)
        return Predictor(
            self._data.recipe, branches, fit.learnt.joining, fit.verdicts, *self.account(training)
        )

    def predict(self, predictor: Predictor, rows: np.ndarray) -> Scores:
        clips = [self._data.clips[row] for row in rows]
        prepared = self._clips.inputs, self._stretches(rows)
        return predictor.assess(clips, prepared=prepared).rows

    def held_out(self, training: np.ndarray, rows: np.ndarray) -> Scores:
        """What `fit` and `predict` give for `rows` outside the training, without reasons or new fits."""
        fit, own = self._learn(training), self._stretches(rows)
        joining, timelines = fit.learnt.joining, self._clips.timelines
        raw = np.stack([fit.learnt.fits[name].scores[own] for name in self._data.recipe.branches])
        evidence = joining.corrected(
            joining.stacked(raw)[0], [timelines[i] for i in own] if timelines else []
        )
        return fit.verdicts.scores(*fit.verdicts.pool(evidence, self._counts[rows]))

    def account(self, training: np.ndarray) -> tuple[Curves, list[str]]:
        """How the networks' training went, by branch."""
        fits = self._learn(training).learnt.fits
        warnings = [f"{name}: {warning}" for name, fit in fits.items() for warning in fit.warnings]
        return {name: fit.curve for name, fit in fits.items() if fit.curve}, warnings

    def coverage(self, training: np.ndarray) -> Coverage:
        """What the model of these rows may judge. Its branches are tried on their out-of-fold scores."""
        data = self._data
        if not request_of(data.recipe).transcript:
            return Coverage()

        def systems() -> dict[str, Any]:
            fit, targets = self._learn(training), data.targets[training]
            evidence = np.concatenate([fit.learnt.evidence[None], fit.learnt.alone])
            pooled = fit.verdicts.pool(evidence[:, training[self._owners]], self._counts[training])
            classes, usual = data.target.classes, fit.verdicts.usual
            decisive = fit.verdicts.scores(*pooled).decisive[1:]
            scores = dict(zip(data.recipe.branches, decisive if classes else decisive[:, :, 0], strict=True))
            scores[BASELINE] = (
                np.tile(usual, (len(targets), 1)) if classes else np.full(len(targets), usual[0])
            )
            judge = Judge(targets, data.groups[training], classes=classes, seed=self._seed)
            return {name: judge.figures(scores[name]) for name in (*wordless(data.recipe), BASELINE)}

        languages = learnt_languages(segments_of(list(compress(data.clips, training)))[0])
        return Coverage(languages, beating_baseline(wordless(data.recipe), systems))

    def threshold_warnings(self, training: np.ndarray) -> list[str]:
        doubt = self._learn(training).doubt
        return [doubt] if doubt else []

    def _stretches(self, rows: np.ndarray) -> np.ndarray:
        """The places of all the stretches of `rows`, in order."""
        counts, starts = self._counts[rows], (np.cumsum(self._counts) - self._counts)[rows]
        return np.repeat(starts - (np.cumsum(counts) - counts), counts) + np.arange(counts.sum())

    def _examples(self, training: np.ndarray) -> Examples:
        pool = training[self._owners]
        if not (self._counts[training] > 1).any():
            return None, pool
        if self._data.target.classes is None:
            return (), pool
        peaks, kept = find_witnesses(
            self._clips.vectors(pool),
            self._owners[pool],
            self._targets[pool],
            self._data.groups[self._owners[pool]],
            self._data.target,
        )
        examples = pool.copy()
        examples[pool] = kept
        return peaks, examples

    def _learn(self, training: np.ndarray, chosen: Examples | None = None) -> _Fit:
        if not (self._last and self._last[0] == training.tobytes()):
            peaks, examples = chosen or self._examples(training)
            learnt = self._clips.learn(examples, training[self._owners])
            self._last = training.tobytes(), self._judged(training, peaks, examples, learnt)
        return self._last[1]

    def _judged(
        self, training: np.ndarray, peaks: tuple[int, ...] | None, examples: np.ndarray, learnt: Learnt
    ) -> _Fit:
        target, recipe, targets = self._data.target, self._data.recipe, self._data.targets[training]
        usual = usual_labels(target, targets) if target.classes else learnt.joining.usual
        # The margins of evidence at which each class is predicted.
        bars = np.zeros(target.outputs)
        if target.classes and not recipe.balance:
            bars = np.log(1 - usual) - np.log(usual)
        tails = partial(fit_tails, learnt.evidence[examples], self._targets[examples])
        verdicts = Verdicts(target, recipe.balance, usual, tails(bars))
        evidence, counts = learnt.evidence[None, training[self._owners]], self._counts[training]
        if peaks is not None:
            verdicts = _for_long_rows(replace(verdicts, peaks=peaks), evidence, counts, targets)
        if (flagged := target.flagged) is None or not (recipe.false_alarms or recipe.recall):
            return _Fit(learnt, verdicts)

        aim = {"false_alarms": recipe.false_alarms, "recall": recipe.recall}
        odds = log_odds_of(log_softmax(verdicts.pool(evidence, counts)[0][0] + np.log(usual)), flagged)
        odds = odds[~np.isnan(odds) & ((targets == flagged) == bool(recipe.recall))]
        if len(odds):
            threshold = Threshold(flagged, fit_threshold(odds, **aim))
            bars[flagged] = threshold.log_odds - np.log(usual[flagged] / (1 - usual[flagged]))
            verdicts = replace(
                verdicts, threshold=threshold, tails=tails(bars) if peaks is None else verdicts.tails
            )
        return _Fit(learnt, verdicts, doubt_threshold(len(odds), **aim))


def _for_long_rows(
    verdicts: Verdicts, evidence: np.ndarray, counts: np.ndarray, targets: np.ndarray
) -> Verdicts:
    """With a calibration of the rows' pooled evidence, of which each has `counts` stretches."""
    target, usual = verdicts.target, verdicts.usual
    # Any calibration makes `pool` heed the model's own peaks.
    neutral = replace(verdicts, calibration=Blend(np.ones(1), np.zeros(target.outputs)))
    pooled = neutral.pool(evidence, counts)[0]
    scored = ~np.isnan(pooled[0, :, 0])
    wanted, shares = (targets, usual) if target.classes else ((targets - usual[0]) / usual[1], None)
    calibration = fit_blend(pooled[:, scored], wanted[scored], shares, expected=1.0, penalty=0.5)
    return replace(verdicts, calibration=calibration)


def check_aim(recipe: Recipe, target: Target) -> None:
    if (recipe.false_alarms or recipe.recall) and target.flagged is None:
        fix = "Name it with --positive." if target.classes else "These labels are numbers."
        raise UsageError(f"A rate of false alarms or of recall is about one class. {fix}")
