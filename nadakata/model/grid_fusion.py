"""A fusion network: it reads the time grid and the branches' scores, and corrects their stacked sum."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from nadakata.fusion.blend import Blend
from nadakata.fusion.grid import GridCoder, Timeline
from nadakata.heads.inputs import Sequences

GRID_REASON = "order of the words and course of the voice"
# Brings log-odds to about the size of the network's other inputs.
_SIDE_SCALE = 0.25


@dataclass(frozen=True, eq=False)
class Grid:
    """`blend` weighs the stacked evidence and the network's correction, as held-out speakers bore out."""

    coder: GridCoder
    scorer: Any
    blend: Blend

    def fuse(self, rows: Sequence[Timeline | None], evidence: np.ndarray) -> np.ndarray:
        """`evidence` is the stacked sum, then each branch's. A row without a timeline keeps the sum."""
        fused = evidence[0].copy()
        if len(own := readable_rows(rows, evidence)):
            fused[own] = self.blend.apply(
                grid_logits(self.scorer, grid_inputs(self.coder, rows, evidence, own))
            )
        return fused


def readable_rows(rows: Sequence[Timeline | None], evidence: np.ndarray) -> np.ndarray:
    return np.flatnonzero(np.array([row is not None for row in rows]) & ~np.isnan(evidence[0, :, 0]))


def grid_inputs(
    coder: GridCoder, rows: Sequence[Timeline | None], evidence: np.ndarray, own: np.ndarray
) -> Sequences:
    side = np.nan_to_num(np.concatenate(evidence[1:, own], axis=1)) * _SIDE_SCALE
    return coder.code([row for place in own if (row := rows[place])], side, evidence[0, own])


def grid_logits(scorer: Any, X: Sequences) -> np.ndarray:
    return np.stack([X.offset, scorer.scores(X) - X.offset])  # type: ignore[list-item]
