"""Fitting recipes on splits in one process, with no work done twice."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from nadakata.comparing.timed_memo import Costs, TimedMemo, digest
from nadakata.core.machine import Machine
from nadakata.evaluation.schemes import Split
from nadakata.training.branch_fitting import FitContext
from nadakata.training.dataset import Dataset
from nadakata.training.fitter import Curves, Fitter
from nadakata.tuning.trial import explain


@dataclass(frozen=True)
class FitTask:
    """A recipe on a split. Equal fits give equal results, whichever scheme asks for them."""

    recipe: str
    mixed: bool
    sides: str
    split: Split = field(compare=False)

    @classmethod
    def of(cls, recipe: str, split: Split, *, mixed: bool = False) -> "FitTask":
        sides = split.trained.tobytes() + split.tested.tobytes() + split.folds.tobytes()
        return cls(recipe, mixed, digest(sides), split)


@dataclass(frozen=True, eq=False)
class FitResult:
    """`scores` are as `Scores.decisive`. `costs` has the seconds of each piece of work that it rests on."""

    scores: np.ndarray | None = None
    curves: Curves = field(default_factory=dict)
    warnings: Sequence[str] = ()
    costs: Costs = field(default_factory=dict)
    error: str | None = None


@dataclass(frozen=True, eq=False)
class FitRunner:
    """`mixed` are the groups of a fit that ignores speakers."""

    datasets: Mapping[str, Dataset]
    mixed: np.ndarray
    seed: int
    machine: Machine
    memo_bytes: int

    def run(self, fit: FitTask) -> FitResult:
        try:
            return self._fit(fit)
        except Exception as error:  # Whatever a library raises for one recipe, the others finish.
            return FitResult(error=explain(error))

    def _fit(self, fit: FitTask) -> FitResult:
        data, split = self.datasets[fit.recipe], fit.split
        data = replace(data, folds=split.folds, groups=self.mixed if fit.mixed else data.groups)
        # Building the heads imports their libraries, which is no part of a recipe's time.
        context = FitContext(
            data.target, data.targets, data.groups, data.recipe.balance, self.seed, self.machine
        )
        for name, branch in data.recipe.branches.items():
            context.estimator(branch.head, name)

        def test() -> FitResult:
            fitter = Fitter(data, self.seed, machine=self.machine, memo=self._memo)
            scores = fitter.held_out(split.trained, np.flatnonzero(split.tested))
            return FitResult(scores.decisive, *fitter.account(split.trained))

        fitted, costs = self._memo.timed(fit.sides, test)
        return replace(fitted, costs=costs)

    @cached_property
    def _memo(self) -> TimedMemo:
        """A fold's matrix serves twice only where branches differ in no more than their heads."""
        recipes = (data.recipe for data in self.datasets.values())
        branches = {one.model_dump_json(): one for recipe in recipes for one in recipe.branches.values()}
        uses = Counter(one.model_dump_json(exclude={"head", "oversample"}) for one in branches.values())
        return TimedMemo(self.memo_bytes, {features for features, count in uses.items() if count == 1})
