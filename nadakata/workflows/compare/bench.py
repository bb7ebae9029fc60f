"""Fitting recipes on splits in one process, with no work done twice."""

import hashlib
import time
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TypeVar

import numpy as np

from nadakata.core.errors import NadakataError
from nadakata.core.machine import Machine
from nadakata.evaluation.schemes import Split
from nadakata.recipes.fitting.branch_fitting import Teaching
from nadakata.recipes.fitting.dataset import Dataset
from nadakata.recipes.fitting.fitter import Curves, Fitter
from nadakata.recipes.fitting.memo import Memo

T = TypeVar("T")
Costs = dict[bytes, float]


@dataclass(frozen=True)
class Fit:
    """A recipe on a split. Equal fits give equal results, whichever scheme asks for them."""

    recipe: str
    mixed: bool
    sides: bytes
    split: Split = field(compare=False)

    @classmethod
    def of(cls, recipe: str, split: Split, *, mixed: bool = False) -> "Fit":
        sides = split.trained.tobytes() + split.tested.tobytes() + split.folds.tobytes()
        return cls(recipe, mixed, _digest(sides), split)


@dataclass(frozen=True, eq=False)
class Fitted:
    """`scores` are as `Scores.decisive`. `costs` has the seconds of each piece of work that it rests on."""

    scores: np.ndarray | None = None
    curves: Curves = field(default_factory=dict)
    warnings: Sequence[str] = ()
    costs: Costs = field(default_factory=dict)
    error: str | None = None


@dataclass(frozen=True, eq=False)
class Bench:
    """`mixed` are the groups of a fit that ignores speakers."""

    datasets: Mapping[str, Dataset]
    mixed: np.ndarray
    seed: int
    machine: Machine
    memo_bytes: int

    def run(self, fits: Sequence[Fit]) -> Iterator[Fitted]:
        for fit in fits:
            try:
                yield self._fit(fit)
            except NadakataError as error:
                yield Fitted(error=str(error))
            except Exception as error:  # Whatever a library raises for one recipe, the others finish.
                yield Fitted(error=f"{type(error).__name__}: {error}")

    def run_all(self, fits: Sequence[Fit]) -> list[Fitted]:
        return list(self.run(fits))

    def _fit(self, fit: Fit) -> Fitted:
        data, split = self.datasets[fit.recipe], fit.split
        data = replace(data, folds=split.folds, groups=self.mixed if fit.mixed else data.groups)
        # Building the heads imports their libraries, which is no part of a recipe's time.
        teaching = Teaching(
            data.task, data.targets, data.groups, data.recipe.balance, self.seed, self.machine
        )
        for name, branch in data.recipe.branches.items():
            teaching.estimator(branch.head, name)

        def test() -> Fitted:
            fitter = Fitter(data, self.seed, machine=self.machine, memo=self._memo)
            scores = fitter.held_out(split.trained, np.flatnonzero(split.tested))
            return Fitted(scores.decisive, *fitter.account(split.trained))

        fitted, costs = self._memo.timed(fit.sides, test)
        return replace(fitted, costs=costs)

    @cached_property
    def _memo(self) -> "_TimedMemo":
        return _TimedMemo(self.memo_bytes)


class _TimedMemo(Memo):
    """Knows what each kept thing cost, so that a recipe is charged for the work that another did for it."""

    def __init__(self, most_bytes: int) -> None:
        super().__init__(most_bytes)
        self._costs: dict[bytes, Costs] = {}
        self._using: Costs = {}
        self._counted = 0.0

    def get(self, key: Hashable, make: Callable[[], T]) -> T:
        name = _digest(repr(key).encode(errors="replace"))

        def timed_make() -> T:
            value, self._costs[name] = self.timed(name, make)
            return value

        value = super().get(key, timed_make)
        self._using |= self._costs[name]
        return value

    def timed(self, name: bytes, make: Callable[[], T]) -> tuple[T, Costs]:
        """Under `name` stand the seconds that `make` spent outside the kept things, which have their own."""
        outer, self._using = self._using, {}
        start = time.perf_counter() - self._counted
        try:
            value = make()
            own = time.perf_counter() - self._counted - start
            self._counted += own
            return value, self._using | {name: own}
        finally:
            self._using = outer


def _digest(content: bytes) -> bytes:
    return hashlib.blake2b(content, digest_size=16).digest()
