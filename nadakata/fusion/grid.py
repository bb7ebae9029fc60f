"""The fusion network's time grid, each step's word beside the voice's frames, and its correction."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from nadakata.core.letters import letters_of
from nadakata.core.transcript import Word
from nadakata.fusion.blend import Blend
from nadakata.heads.inputs import Sequences, learn_scales, standardise

_NO_WORD, _UNKNOWN_WORD, _FIRST_WORD = 0, 1, 2
# A word of a single row would only let the network learn that row by heart.
_FEWEST_ROWS = 2
_MOST_WORDS = 20_000


GRID_REASON = "order of the words and course of the voice"
# Brings log-odds to about the size of the network's other inputs.
_SIDE_SCALE = 0.25


@dataclass(frozen=True, eq=False)
class Timeline:
    """One row on the time grid.

    `frames` is (steps, width), with NaN where nothing was measured. `words` has "" in pauses.
    """

    frames: np.ndarray
    words: np.ndarray


def lay_out(tracks: Sequence[np.ndarray], words: Sequence[Word], start: float, step: float) -> Timeline:
    """The timeline of one row.

    Each of `tracks` has its frame i at `start + i * step`. Every word gets at least one step.
    """
    steps = min(map(len, tracks))
    said = np.full(steps, "", dtype=object)
    for word in words:
        first = min(max(round((word.start - start) / step), 0), steps - 1)
        said[first : max(round((word.end - start) / step), first + 1)] = letters_of(word.text)
    return Timeline(np.hstack([track[:steps] for track in tracks]), said)


@dataclass(frozen=True, eq=False)
class GridCoder:
    """Turns timelines into a network's input, by the vocabulary and the scales of the training rows."""

    vocabulary: list[str]
    mean: np.ndarray
    scale: np.ndarray

    @classmethod
    def fit(cls, rows: Sequence[Timeline]) -> Self:
        """The coder learnt from the training `rows`."""
        counts = Counter(word for row in rows for word in sorted(set(row.words)) if word)
        vocabulary = [word for word, count in counts.most_common(_MOST_WORDS) if count >= _FEWEST_ROWS]
        return cls(vocabulary, *learn_scales(row.frames for row in rows))

    def code(self, rows: Sequence[Timeline], side: np.ndarray, offset: np.ndarray) -> Sequences:
        """The network's input. A last column marks the steps in which all was measured: the voiced ones."""
        numbers = {"": _NO_WORD} | {word: index for index, word in enumerate(self.vocabulary, _FIRST_WORD)}
        frames = []
        for row in rows:
            voiced = ~np.isnan(row.frames).any(axis=1, keepdims=True)
            frames.append(
                np.hstack([standardise(row.frames, self.mean, self.scale), voiced], dtype=np.float32)
            )
        return Sequences(
            frames=frames,
            tokens=[np.array([numbers.get(word, _UNKNOWN_WORD) for word in row.words], int) for row in rows],
            weights=[np.ones(len(row.words), np.float32) for row in rows],
            vocabulary=_FIRST_WORD + len(self.vocabulary),
            side=side.astype(np.float32),
            offset=offset.astype(np.float32),
        )


@dataclass(frozen=True, eq=False)
class GridCorrection:
    """A network that reads the time grid and the branches' logits, and corrects their stacked sum.

    `blend` weighs the sum and the correction, as held-out speakers bore out.
    """

    coder: GridCoder
    scorer: Any
    blend: Blend

    def fuse(self, rows: Sequence[Timeline | None], logits: np.ndarray) -> np.ndarray:
        """The corrected logits. A row without a timeline keeps the sum.

        `logits` holds the stacked sum, then each branch's.
        """
        fused = logits[0].copy()
        if len(own := readable_rows(rows, logits)):
            fused[own] = self.blend.apply(
                grid_logits(self.scorer, grid_inputs(self.coder, rows, logits, own))
            )
        return fused


def readable_rows(rows: Sequence[Timeline | None], logits: np.ndarray) -> np.ndarray:
    """The indices of the rows that have both a timeline and a score."""
    return np.flatnonzero(np.array([row is not None for row in rows]) & ~np.isnan(logits[0, :, 0]))


def grid_inputs(
    coder: GridCoder, rows: Sequence[Timeline | None], logits: np.ndarray, own: np.ndarray
) -> Sequences:
    """The network's input for the rows at the indices `own`."""
    side = np.nan_to_num(np.concatenate(logits[1:, own], axis=1)) * _SIDE_SCALE
    return coder.code([row for index in own if (row := rows[index])], side, logits[0, own])


def grid_logits(scorer: Any, X: Sequences) -> np.ndarray:
    """The stacked sum and the network's correction to it, of shape (2, rows, outputs)."""
    return np.stack([X.offset, scorer.scores(X) - X.offset])  # type: ignore[list-item]
