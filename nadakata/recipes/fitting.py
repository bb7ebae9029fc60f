"""Fitting a recipe on some rows of a dataset, in such a way that nothing sees any other row."""

from collections.abc import Iterable
from itertools import combinations

import numpy as np

from nadakata.evaluation.splits import assign_folds
from nadakata.fusion.late import Subset, fit_fusion
from nadakata.recipes.branch import Branch, BranchInput, fit_branch
from nadakata.recipes.dataset import Dataset
from nadakata.recipes.predictor import Predictor, Scores

# With fewer, the fusion would learn from branches that saw half of the training rows.
_FEWEST_INNER_FOLDS = 3
_INNER_FOLDS = 5


class Fitter:
    """A branch is fitted once for each set of training rows.

    The fusion that scores fold a learns from branches fitted without a and one other fold b. Those also
    serve the fusion that scores b, so five folds and the final model take 10 + 5 + 1 fits of a branch.
    """

    def __init__(self, data: Dataset, seed: int) -> None:
        self._recipe, self._task, self._clips, self._seed = data.recipe, data.task, data.clips, seed
        self._targets, self._groups, self._folds = data.targets, data.groups, data.folds
        self._inputs = {
            name: BranchInput(branch, data.clips) for name, branch in data.recipe.branches.items()
        }
        self._unseen_scores: dict[bytes, np.ndarray] = {}

    def fit(self, training: np.ndarray) -> Predictor:
        """The model learnt from the rows that the mask `training` marks."""
        branches = self._fit_branches(training)
        usual = self._usual(training)
        scores, targets = self._out_of_fold(training), self._targets[training]
        if self._task.classes is None:
            scores, targets = (scores - usual[0]) / usual[1], (targets - usual[0]) / usual[1]
        join = self._recipe.fusion.build(list(branches))
        shares = usual if self._task.classes else None
        fusion = fit_fusion(scores, targets, shares, join, self._subsets(branches))
        return Predictor(self._recipe, self._task, branches, fusion, usual)

    def predict(self, predictor: Predictor, rows: np.ndarray) -> Scores:
        return predictor.predict_rows(self._inputs, self._clips, rows)

    def _out_of_fold(self, training: np.ndarray) -> np.ndarray:
        """Each branch's scores for the training rows, from fits on the other training folds."""
        scores = np.empty((len(self._inputs), len(training), self._task.outputs))
        folds = self._inner_folds(training)
        for fold in np.unique(folds[training]):
            held_out = training & (folds == fold)
            rest = training & ~held_out
            if _key(rest) not in self._unseen_scores:
                self._fit_branches(rest)
            scores[:, held_out] = self._unseen_scores[_key(rest)][:, held_out[~rest]]
        return scores[:, training]

    def _fit_branches(self, training: np.ndarray) -> dict[str, Branch | None]:
        """Also keeps their scores for all other rows, which are far smaller than the branches."""
        seen, unseen = np.flatnonzero(training), np.flatnonzero(~training)
        scores = np.full((len(self._inputs), len(unseen), self._task.outputs), np.nan)
        branches = {}
        for place, (name, data) in enumerate(self._inputs.items()):
            branches[name] = branch = fit_branch(
                data,
                seen,
                self._targets,
                self._groups,
                self._task,
                balance=self._recipe.balance,
                seed=self._seed,
            )
            if branch:
                scores[place] = branch.scores(data, unseen)
        self._unseen_scores[_key(training)] = scores
        return branches

    def _inner_folds(self, training: np.ndarray) -> np.ndarray:
        """The outer folds if enough of them are left, or else new ones cut from the training rows."""
        if len(np.unique(self._folds[training])) >= _FEWEST_INNER_FOLDS:
            return self._folds
        groups = self._groups[training]
        if len(np.unique(groups)) == 1:
            groups = np.arange(len(groups))
        folds = np.full(len(training), -1)
        stratify = self._task.classes is not None
        folds[training] = assign_folds(
            self._targets[training], groups, folds=_INNER_FOLDS, seed=self._seed, stratify=stratify
        )
        return folds

    def _usual(self, training: np.ndarray) -> np.ndarray:
        targets = self._targets[training]
        if self._task.classes is None:
            return np.array([targets.mean(), targets.std() or 1])
        return np.bincount(targets, minlength=self._task.outputs) / len(targets)

    def _subsets(self, branches: dict[str, Branch | None]) -> Iterable[Subset]:
        """Every set of branches that a row can have, whichever of their sources it lacks."""
        needs = {i: self._recipe.branches[name].sources for i, name in enumerate(branches) if branches[name]}
        sources = self._recipe.sources
        for size in range(1, len(sources) + 1):
            for had in combinations(sources, size):
                if subset := tuple(i for i, needed in needs.items() if needed <= set(had)):
                    yield subset


def _key(mask: np.ndarray) -> bytes:
    return np.packbits(mask).tobytes()
