"""Fitting recipes on splits in one process, with no work done twice."""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from nadakata.core.errors import explain_failure
from nadakata.core.machine import Machine
from nadakata.evaluation.schemes import Split
from nadakata.training.branch_fitting import FitContext
from nadakata.training.dataset import Dataset
from nadakata.training.fit_cache import Costs, FitCache, short_hash
from nadakata.training.fitter import Curves, Fitter
from nadakata.training.validation import cross_validate


@dataclass(frozen=True)
class FitTask:
    """A recipe on a split. Equal fits give equal results, whichever scheme asks for them."""

    recipe: str
    mixed: bool
    sides: str
    split: Split = field(compare=False)

    @classmethod
    def of(cls, recipe: str, split: Split, *, mixed: bool = False) -> "FitTask":
        """The task of fitting `recipe` on `split`. A `mixed` one ignores speakers."""
        sides = split.trained.tobytes() + split.tested.tobytes() + split.folds.tobytes()
        return cls(recipe, mixed, short_hash(sides), split)


@dataclass(frozen=True, eq=False)
class FitResult:
    """What a fit gave on its test rows, or its `error`.

    `scores` are as `Scores.decisive`. `costs` has the seconds of each piece of work that it rests on.
    """

    scores: np.ndarray | None = None
    curves: Curves = field(default_factory=dict)
    warnings: Sequence[str] = ()
    costs: Costs = field(default_factory=dict)
    error: str | None = None


@dataclass(frozen=True, eq=False)
class FitRunner:
    """Runs fits in one process. `mixed` are the groups of a fit that ignores speakers."""

    datasets: Mapping[str, Dataset]
    mixed: np.ndarray
    seed: int
    machine: Machine
    cache_bytes: int
    on_disk: bool = False

    def run(self, fit: FitTask) -> FitResult:
        """The result of `fit`. A failure is a result too."""
        try:
            return self._fit(fit)
        except Exception as error:  # Whatever a library raises for one recipe, the others finish.
            return FitResult(error=explain_failure(error))

    def load(self, fit: FitTask) -> FitResult | None:
        """The result that an earlier run stored, so that a stopped or extended comparison repeats no fit."""
        stored = self._cache.load(self.datasets[fit.recipe], self._key(fit))
        return FitResult(stored[0]["scores"], *stored[1]) if stored else None

    def store(self, fit: FitTask, result: FitResult) -> None:
        """Keep the result for later runs, unless the fit failed: the cause may pass."""
        if result.error is None:
            details = result.curves, result.warnings, result.costs
            self._cache.store(self.datasets[fit.recipe], self._key(fit), {"scores": result.scores}, details)

    def _key(self, fit: FitTask) -> Hashable:
        return "split", fit.sides, fit.mixed and short_hash(self.mixed.tobytes()), self.seed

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
            [fold] = cross_validate(Fitter(data, self.seed, self.machine, self._cache), [split])
            return FitResult(fold.scores.decisive, fold.curves, fold.warnings)

        result, costs = self._cache.timed(fit.sides, test)
        return replace(result, costs=costs)

    @cached_property
    def _cache(self) -> FitCache:
        """A cache that keeps a fold's matrix only for branches that differ in no more than their heads."""
        recipes = (data.recipe for data in self.datasets.values())
        branches = {one.model_dump_json(): one for recipe in recipes for one in recipe.branches.values()}
        uses = Counter(one.model_dump_json(exclude={"head", "oversample"}) for one in branches.values())
        used_once = {features for features, count in uses.items() if count == 1}
        return FitCache(self.cache_bytes, used_once, on_disk=self.on_disk, machine=self.machine)
