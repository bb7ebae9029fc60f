"""A fitted recipe, and the scores that it gives."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from nadakata.core.clip import Clip
from nadakata.fusion.blend import log_softmax
from nadakata.fusion.late import LateFusion
from nadakata.recipes.branch import Branch, BranchInput
from nadakata.recipes.features import Effects
from nadakata.recipes.reasons import contrast
from nadakata.recipes.recipe import Recipe
from nadakata.recipes.task import Task

BATCH_ROWS = 1000


@dataclass(frozen=True, eq=False)
class Scores:
    """Arrays of shape (1 + branches, rows, outputs): the fusion, then each branch. NaN is no score.

    `values` are calibrated probabilities, or numbers. The largest of `decisive` is the predicted class:
    in a balanced recipe it holds the probabilities that would apply were all classes equally common.
    """

    values: np.ndarray
    decisive: np.ndarray
    reasons: list[str | None]

    @classmethod
    def join(cls, parts: Sequence["Scores"]) -> "Scores":
        values = np.concatenate([part.values for part in parts], axis=1)
        decisive = np.concatenate([part.decisive for part in parts], axis=1)
        return cls(values, decisive, [reason for part in parts for reason in part.reasons])

    def take(self, rows: np.ndarray) -> "Scores":
        """The scores at `rows`, where -1 stands for a row without any."""
        values, decisive = self.values[:, rows], self.decisive[:, rows]
        values[:, rows < 0] = decisive[:, rows < 0] = np.nan
        return Scores(values, decisive, [self.reasons[row] if row >= 0 else None for row in rows])


@dataclass(frozen=True, eq=False)
class Predictor:
    """`usual` describes the training labels: each class's share, or the numbers' mean and deviation.

    Numbers are fused in deviations from that mean. A branch is None if it had nothing to learn from.
    """

    recipe: Recipe
    task: Task
    branches: Mapping[str, Branch | None]
    fusion: LateFusion
    usual: np.ndarray

    def predict(self, clips: Sequence[Clip]) -> Scores:
        inputs = {name: BranchInput(branch, clips) for name, branch in self.recipe.branches.items()}
        return self.predict_rows(inputs, clips, np.arange(len(clips)))

    def predict_rows(
        self, inputs: Mapping[str, BranchInput], clips: Sequence[Clip], rows: np.ndarray
    ) -> Scores:
        starts = range(0, len(rows), BATCH_ROWS)
        return Scores.join([self._batch(inputs, clips, rows[at : at + BATCH_ROWS]) for at in starts])

    def _batch(self, inputs: Mapping[str, BranchInput], clips: Sequence[Clip], rows: np.ndarray) -> Scores:
        raw = np.full((len(self.branches), len(rows), self.task.outputs), np.nan)
        for place, (name, branch) in enumerate(self.branches.items()):
            if branch:
                raw[place] = branch.scores(inputs[name], rows)
        unit = 1.0 if self.task.classes else self.usual[1]
        if self.task.classes is None:
            raw = (raw - self.usual[0]) / unit
        fused, weights = self.fusion.fuse(raw)
        evidence = np.concatenate([fused[None], self.fusion.alone(raw)])
        if self.task.classes is None:
            values = decisive = self.usual[0] + unit * evidence
        else:
            values = np.exp(log_softmax(evidence + np.log(self.usual)))
            decisive = np.exp(log_softmax(evidence)) if self.recipe.balance else values
        return Scores(values, decisive, self._reasons(inputs, clips, rows, decisive[0], weights / unit))

    def _reasons(
        self,
        inputs: Mapping[str, BranchInput],
        clips: Sequence[Clip],
        rows: np.ndarray,
        decisive: np.ndarray,
        weights: np.ndarray,
    ) -> list[str | None]:
        """The fusion is linear in its branches, so weighted effects are exact parts of the fused score."""
        contrasts = [contrast(self.task, row, self.usual[0]) for row in decisive]
        directions = np.stack([each.direction for each in contrasts])
        effects: list[Effects] = [defaultdict(float) for _ in rows]
        for (name, branch), weight in zip(self.branches.items(), weights, strict=True):
            if branch and len(heard := np.flatnonzero(weight)):
                own = branch.effects(inputs[name], clips, rows[heard], (directions * weight[:, None])[heard])
                for place, named in zip(heard, own, strict=True):
                    for phrase, effect in named.items():
                        effects[place][phrase] += effect
        explained = zip(contrasts, effects, ~np.isnan(decisive[:, 0]), strict=True)
        return [each.write(own) if scored else None for each, own, scored in explained]
