"""The recipes' scores under one scheme, gathered over its splits, and the figures that they give."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from nadakata.comparing.datasets import CommonRows
from nadakata.comparing.runner import FitResult, FitTask
from nadakata.comparing.scheduler import FitScheduler
from nadakata.evaluation.metrics import Evaluator
from nadakata.evaluation.schemes import Scheme


@dataclass(frozen=True, eq=False)
class SchemeScores:
    """Every recipe's scores under one scheme. A *line* is a row in one repeat.

    Ask for scores once `fits` has run what `tasks` lists. With `mixed`, speakers are ignored.
    """

    scheme: Scheme
    common: CommonRows
    fits: FitScheduler
    mixed: bool = False

    def tasks(self, recipe: str) -> list[FitTask]:
        """The recipe's fit on each split."""
        return [FitTask.of(recipe, split, mixed=self.mixed) for split in self.scheme.splits]

    def results(self, recipe: str) -> list[FitResult]:
        """The result of each of `tasks`."""
        return [self.fits[fit] for fit in self.tasks(recipe)]

    @cached_property
    def splits(self) -> np.ndarray:
        """The number of the split that tests each line, or -1."""
        numbers = np.full((self.scheme.splits[-1].repeat + 1, len(self.common.indices)), -1)
        for number, split in enumerate(self.scheme.splits):
            numbers[split.repeat, split.tested] = number
        return numbers.ravel()

    @property
    def tested(self) -> np.ndarray:
        """A mask of the lines that some split tests."""
        return self.splits >= 0

    def error(self, recipe: str) -> str | None:
        """Why the recipe has no figures, if it has none."""
        if error := next(filter(None, (result.error for result in self.results(recipe))), None):
            return error
        return "It could score none of the test rows." if np.isnan(self.scores(recipe)[0]).all() else None

    def scores(self, recipe: str) -> np.ndarray:
        """The recipe's scores and then each branch's, for every line. NaN is no score."""
        data = self.common.datasets[recipe]
        scores = np.full((1 + len(data.recipe.branches), len(self.splits), data.target.outputs), np.nan)
        for number, result in enumerate(self.results(recipe)):
            scores[:, self.splits == number] = result.scores
        return data.target.for_metrics(scores)

    def evaluator(self, lines: np.ndarray) -> Evaluator:
        """The evaluator of the lines in the mask. Whatever the split, it is speakers that are resampled."""
        splitter = self.common.splitter
        rows = np.flatnonzero(lines) % len(splitter.groups)
        return Evaluator(
            splitter.targets[rows],
            splitter.groups[rows],
            classes=splitter.classes,
            seed=splitter.seed,
            repeats=self.scheme.repeats,
        )

    @cached_property
    def figures(self) -> dict[str, Any]:
        """The scheme's part of comparison.json.

        `results` has the recipes that finished, the best first, and `errors` the others.
        """
        evaluator, tested = self.evaluator(self.tested), self.tested
        faults = {name: self.error(name) for name in self.common.datasets}
        scores = {name: self.scores(name)[0, tested] for name, fault in faults.items() if not fault}
        results = ranked(evaluator, scores)
        baseline, best = self._baseline(), next(iter(results), None)
        return {
            "method": self.scheme.method,
            "splits": len(self.scheme.splits),
            "repeats": self.scheme.repeats,
            "rows": int(tested.sum()) // self.scheme.repeats,
            "intervals": evaluator.intervals,
            "baseline": evaluator.figures(baseline)[evaluator.metric],
            "best_minus_baseline": best and evaluator.difference(scores[best], baseline),
            "results": {
                name: result | self._account(name, result["rows"]) for name, result in results.items()
            },
            "errors": {name: fault for name, fault in {**faults, **self.common.errors}.items() if fault},
        }

    def _baseline(self) -> np.ndarray:
        """One answer for all splits: the commonest class of the rows that were trained on, or their mean."""
        splitter, target = self.common.splitter, self.common.target
        targets = splitter.targets[np.any([split.trained for split in self.scheme.splits], axis=0)]
        return target.baseline(target.priors(targets), int(self.tested.sum()))

    def _account(self, recipe: str, scored: int) -> dict[str, Any]:
        results = self.results(recipe)
        costs = {name: seconds for one in results for name, seconds in one.costs.items()}
        warnings = list(self._warnings(results))
        if unscored := int(self.tested.sum()) - scored:
            warnings.append(f"It gave no score to {unscored:,} test rows, which its figures leave out.")
        answers = self.scores(recipe)[0, self.tested]
        if self.common.splitter.classes and np.ptp(answers[~np.isnan(answers[:, 0])].argmax(axis=1)) == 0:
            warnings.append("It gave every test row the same class.")
        return {
            "rows": scored // self.scheme.repeats,
            "seconds": round(sum(costs.values()), 3),
            "warnings": warnings,
        }

    def _warnings(self, results: list[FitResult]) -> Iterator[str]:
        said = [warning for one in results for warning in one.warnings]
        for warning in dict.fromkeys(said):
            yield (
                f"{warning} (In {said.count(warning)} of {len(results)} splits.)"
                if len(results) > 1
                else warning
            )


def ranked(evaluator: Evaluator, scores: Mapping[str, np.ndarray]) -> dict[str, dict[str, Any]]:
    """Each system's figures and paired difference from the best, which is first. Ties keep their order."""
    figures = {name: evaluator.figures(own) for name, own in scores.items()}
    for own in figures.values():  # These are the scores that decide, not the probabilities that users see.
        own.pop("calibration", None)
        own.pop("calibration_error", None)
    sign = 1 if evaluator.metric == "rmse" else -1
    order = sorted(figures, key=lambda name: sign * figures[name][evaluator.metric]["value"])
    return {
        name: figures[name] | {"minus_best": evaluator.difference(scores[name], scores[order[0]])}
        for name in order
    }
