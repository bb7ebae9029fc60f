"""A fitted recipe."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from nadakata.core.clip import Clip
from nadakata.heads.scorers import row_blocks
from nadakata.recipes import grid_fusion
from nadakata.recipes.branch import Branch, Reading
from nadakata.recipes.definition.recipe import Recipe
from nadakata.recipes.features.branch_input import BranchInput
from nadakata.recipes.features.protocol import Effects
from nadakata.recipes.reasons import contrast, of_long_row
from nadakata.recipes.scores import Scores
from nadakata.recipes.task import Task
from nadakata.recipes.verdicts import Joining, Verdicts

BATCH_ROWS = 1000


@dataclass(frozen=True, eq=False)
class Assessment:
    """The scores of rows and of all their stretches, in which a short row counts as one.

    Each stretch's `effects` are above zero where they speak for its predicted class, or for its number's
    side of the mean.
    """

    rows: Scores
    stretches: Scores
    effects: list[Effects]


def stretches_of(clips: Sequence[Clip]) -> tuple[list[Clip], np.ndarray]:
    """All the rows' stretches, and how many each row has."""
    each = [clip.stretches or (clip,) for clip in clips]
    return [stretch for own in each for stretch in own], np.array([len(own) for own in each], dtype=int)


@dataclass(frozen=True, eq=False)
class Predictor:
    """A branch is None if it had nothing to learn from. `curves` and `warnings` are its networks'."""

    recipe: Recipe
    branches: Mapping[str, Branch | None]
    joining: Joining
    verdicts: Verdicts
    curves: Mapping[str, list[dict[str, float]]] = field(default_factory=dict)
    warnings: Sequence[str] = ()

    @property
    def task(self) -> Task:
        return self.verdicts.task

    @property
    def usual(self) -> np.ndarray:
        return self.verdicts.usual

    def predict(self, clips: Sequence[Clip]) -> Scores:
        return self.assess(clips).rows

    def assess(
        self,
        clips: Sequence[Clip],
        *,
        prepared: tuple[Mapping[str, BranchInput], np.ndarray] | None = None,
    ) -> Assessment:
        """`prepared` gives the branches' inputs where they exist, and the stretches' rows in them."""
        stretches, counts = stretches_of(clips)
        evidence, effects, reasons = [], [], []
        for block in row_blocks(len(stretches), BATCH_ROWS):
            batch = stretches[block]
            if prepared:
                inputs, rows = prepared[0], prepared[1][block]
            else:
                inputs = {name: BranchInput(branch, batch) for name, branch in self.recipe.branches.items()}
                rows = np.arange(len(batch))
            own_evidence, own_effects, own_reasons = self._batch(inputs, batch, rows)
            evidence.append(own_evidence)
            effects += own_effects
            reasons += own_reasons
        joined = np.concatenate(evidence, axis=1)
        parts = replace(self.verdicts.scores(joined), reasons=reasons)
        whole = self.verdicts.scores(*self.verdicts.pool(joined, counts))
        starts = np.cumsum(counts) - counts
        for row, (clip, telling) in enumerate(zip(clips, starts + whole.worst, strict=True)):
            whole.reasons[row] = reason = reasons[telling]
            if reason and clip.stretches:
                agrees = whole.decisive[0, row].argmax() == parts.decisive[0, telling].argmax()
                whole.reasons[row] = of_long_row(reason, stretches[telling].span, agrees=agrees)
        return Assessment(whole, parts, effects)

    def _batch(
        self, inputs: Mapping[str, BranchInput], clips: Sequence[Clip], rows: np.ndarray
    ) -> tuple[np.ndarray, list[Effects], list[str | None]]:
        readings = [one.read(inputs[name], rows) if one else None for name, one in self.branches.items()]
        unscored = np.full((len(rows), self.task.outputs), np.nan)
        raw = np.stack([reading.scores() if reading else unscored for reading in readings])
        stacked, weights = self.joining.stacked(raw)
        evidence = self.joining.corrected(stacked, grid_fusion.timelines(clips, self.recipe.fusion))
        decisive = self.verdicts.scores(evidence[:1]).decisive[0]
        contrasts = [contrast(self.task, row, self.usual[0]) for row in decisive]
        directions = np.stack([each.direction for each in contrasts])
        effects = _fused_effects(readings, weights, clips, directions, evidence[0] - stacked[0])
        explained = zip(contrasts, effects, ~np.isnan(decisive[:, 0]), strict=True)
        return evidence, effects, [each.write(found) if scored else None for each, found, scored in explained]


def _fused_effects(
    readings: Sequence[Reading | None],
    weights: np.ndarray,
    clips: Sequence[Clip],
    directions: np.ndarray,
    corrections: np.ndarray,
) -> list[Effects]:
    """The sum is linear in its branches, so its parts are their weighted effects, and a grid's correction."""
    effects: list[Effects] = [defaultdict(float) for _ in clips]
    for reading, weight in zip(readings, weights, strict=True):
        for place, found in reading.effects(clips, directions * weight[:, None]) if reading else ():
            for phrase, effect in found.items():
                effects[place][phrase] += effect
    along = np.nan_to_num((corrections * directions).sum(axis=1))
    for place in np.flatnonzero(along).tolist():
        effects[place][grid_fusion.REASON] = float(along[place])
    return effects
