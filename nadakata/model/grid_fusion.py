"""A fusion network: it reads the time grid and the branches' scores, and corrects their stacked sum."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from nadakata.acoustic.extractors import Contours
from nadakata.acoustic.spectra.settings import Mfcc
from nadakata.core.clip import ClipFeatures
from nadakata.evaluation.metrics import FUSION
from nadakata.extraction.request import FeatureSpec
from nadakata.fusion.blend import Blend, fit_blend
from nadakata.fusion.grid import GridCoder, Timeline, lay_out
from nadakata.heads.sequences import Sequences
from nadakata.recipes.catalogue import FusionPart
from nadakata.recipes.fusions import GridFusion
from nadakata.training.branch_fitting import BranchFit, Teaching

REASON = "order of the words and course of the voice"
# Brings log-odds to about the size of the network's other inputs.
_SIDE_SCALE = 0.25


def grid_measures(fusion: GridFusion) -> list[FeatureSpec]:
    return [FeatureSpec(Contours(step=fusion.step)), FeatureSpec(Mfcc(name="mfcc", step=fusion.step))]


def timelines(clips: Sequence[ClipFeatures], fusion: FusionPart) -> list[Timeline | None]:
    """None for a row without audio. A fusion that reads no grid needs none at all."""
    if not isinstance(fusion, GridFusion):
        return []
    keys = [measure.key for measure in grid_measures(fusion)]

    def timeline(clip: ClipFeatures) -> Timeline | None:
        if not all(len(clip.features.get(key, ())) for key in keys):
            return None
        words = [word for part in clip.transcript.segments for word in part.words] if clip.transcript else []
        start = clip.span.start if clip.span else 0.0
        return lay_out([clip.features[key] for key in keys], words, start, fusion.step)

    return [timeline(clip) for clip in clips]


@dataclass(frozen=True, eq=False)
class Grid:
    """`blend` weighs the stacked evidence and the network's correction, as held-out speakers bore out."""

    coder: GridCoder
    scorer: Any
    blend: Blend

    def fuse(self, rows: Sequence[Timeline | None], evidence: np.ndarray) -> np.ndarray:
        """`evidence` is the stacked sum, then each branch's. A row without a timeline keeps the sum."""
        fused = evidence[0].copy()
        if len(own := _readable(rows, evidence)):
            fused[own] = self.blend.apply(_parts(self.scorer, _coded(self.coder, rows, evidence, own)))
        return fused


def fit_grid(
    fusion: Any,
    rows: Sequence[Timeline | None],
    evidence: np.ndarray,
    training: np.ndarray,
    teaching: Teaching,
    shares: np.ndarray | None,
) -> tuple[Grid | None, BranchFit]:
    """Learn from out-of-fold `evidence`. The fit's scores are those of the rows kept for early stopping."""
    own = _readable(rows, evidence)
    own, scores = own[training[own]], np.full(evidence.shape[1:], np.nan)
    targets = teaching.targets[own]
    if len(np.unique(targets)) < max(2, teaching.task.outputs):
        cause = "it needs audio in training rows of every class, so the branches are only stacked."
        return None, BranchFit(scores, False, warnings=[cause])
    coder = GridCoder.fit([row for place in own if (row := rows[place])])
    X = _coded(coder, rows, evidence, own)
    # Evidence is what holds for equally common classes, so they always weigh the same here.
    head = replace(teaching, balance=True).estimator(fusion, FUSION).fit(X, targets, teaching.groups[own])
    held_out = head.held_out_
    parts = _parts(head.scorer_, X[held_out]) if len(held_out) else np.empty((2, 0, teaching.task.outputs))
    blend = fit_blend(parts, targets[held_out], shares, expected=1.0, penalty=1.0)
    scores[own[held_out]] = blend.apply(parts)
    return Grid(coder, head.scorer_, blend), BranchFit.of_network(scores, head)


def _readable(rows: Sequence[Timeline | None], evidence: np.ndarray) -> np.ndarray:
    return np.flatnonzero(np.array([row is not None for row in rows]) & ~np.isnan(evidence[0, :, 0]))


def _coded(
    coder: GridCoder, rows: Sequence[Timeline | None], evidence: np.ndarray, own: np.ndarray
) -> Sequences:
    side = np.nan_to_num(np.concatenate(evidence[1:, own], axis=1)) * _SIDE_SCALE
    return coder.code([row for place in own if (row := rows[place])], side, evidence[0, own])


def _parts(scorer: Any, X: Sequences) -> np.ndarray:
    return np.stack([X.offset, scorer.scores(X) - X.offset])  # type: ignore[list-item]
