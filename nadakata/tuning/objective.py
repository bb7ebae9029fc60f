"""What workers do for `tune`. They import this module, so it leaves pandas and Optuna alone."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from nadakata.core.machine import Machine
from nadakata.training.branch_fitting import OnBranchEpoch
from nadakata.training.dataset import Dataset
from nadakata.training.fit_cache import FitCache
from nadakata.training.fitter import Fitter
from nadakata.training.validation import (
    TrainingResult,
    cross_validate,
    in_row_order,
    splits_of,
    train_and_test,
)
from nadakata.tuning.trial import FOLDS, OnStep
from nadakata.workers.worker import own_cores


@dataclass(frozen=True, eq=False)
class CrossValidationObjective:
    """The objective: UAR or RMSE over the folds of `data`, which holds the search's rows and no other."""

    data: Dataset
    seed: int
    device: str

    def __call__(self, values: Mapping[str, Any], on_step: OnStep) -> float:
        data = replace(self.data, recipe=self.data.recipe.with_values(values))
        fitter = Fitter(data, self.seed, Machine(self.device, own_cores()), self._cache, _first_fits(on_step))
        scores = np.empty((len(data.folds), data.target.outputs))
        done = np.zeros(len(data.folds), dtype=bool)
        for fold in cross_validate(fitter, splits_of(data)):
            scores[fold.rows], done[fold.rows] = fold.scores.decisive[0], True
            value = _headline(data.targets[done], scores[done], classify=data.target.categorical)
            if not done.all():
                on_step(FOLDS, value)
        return value

    def __reduce__(self) -> tuple[Any, ...]:
        """Dask copies it from worker to worker, and the cache is no part of it."""
        return type(self), (self.data, self.seed, self.device)

    @cached_property
    def _cache(self) -> FitCache:
        return FitCache()


def get_ready() -> None:
    """Make a worker's slowest import, while the coordinator opens the study."""
    import sklearn  # noqa: F401


def train_best(data: Dataset, seed: int, device: str, cache: bool) -> TrainingResult:
    """Train the chosen recipe and test it, as `train` would, on the worker's own cores."""
    return train_and_test(data, seed=seed, progress=False, machine=Machine(device, own_cores()), cache=cache)


def tested_scores(data: Dataset, seed: int, device: str) -> np.ndarray:
    """The fusion's scores as `train_best` would give them, without the work of a model."""
    fitter = Fitter(data, seed, Machine(device, own_cores()))
    return in_row_order(list(cross_validate(fitter, splits_of(data)))).decisive[0]


def _headline(targets: np.ndarray, scores: np.ndarray, *, classify: bool) -> float:
    """UAR or RMSE.

    A row without a score counts as a miss, so that no trial gains by leaving hard rows out.
    """
    scored = ~np.isnan(scores[:, 0])
    if not classify:
        return float(np.sqrt(np.mean((np.where(scored, scores[:, 0], targets.mean()) - targets) ** 2)))
    right = scored & (scores.argmax(axis=1) == targets)
    return float(np.mean([right[targets == target].mean() for target in np.unique(targets)]))


def _first_fits(on_step: OnStep) -> OnBranchEpoch:
    """Notes the lowest loss so far in each network's first fit, which has the same rows in every trial."""
    last: dict[str, tuple[float, float]] = {}

    def on_epoch(branch: str, epoch: int, loss: float) -> None:
        before, lowest = last.get(branch, (-1, math.inf))
        if epoch > before:
            last[branch] = epoch, min(lowest, loss)
            on_step(f"loss of {branch}", last[branch][1])
        else:
            last[branch] = math.inf, lowest

    return on_epoch
