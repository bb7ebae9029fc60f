"""Classes and numbers in one form, so that a single loss, squared error, serves both."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class Labels:
    """`targets` are indices of `classes` classes or, where that is None, numbers."""

    targets: NDArray
    classes: int | None

    def __len__(self) -> int:
        return len(self.targets)

    def __getitem__(self, rows: NDArray) -> "Labels":
        return Labels(self.targets[rows], self.classes)

    @property
    def truth(self) -> NDArray[np.float64]:
        """What a perfect forest would answer, of shape (rows, outputs)."""
        return np.eye(self.classes)[self.targets] if self.classes else self.targets[:, None].astype(float)

    @property
    def weights(self) -> NDArray[np.float64]:
        """They add up to 1, and give every class the same share however few its rows."""
        weights = 1 / np.bincount(self.targets)[self.targets] if self.classes else np.ones(len(self))
        return weights / weights.sum()

    @property
    def guessing_losses(self) -> NDArray[np.float64]:
        """Each row's weighted squared error when the answer is always the average."""
        truth, weights = self.truth, self.weights
        return weights * ((truth - weights @ truth) ** 2).sum(axis=1)


def shuffled(labels: Labels, groups: NDArray, random: np.random.Generator) -> Labels:
    """Each speaker gets the labels of a random speaker of roughly its size, in a random order.

    Shuffling single rows would undo the likeness of one speaker's labels. Chance would then seem weaker
    than it is, and any trait of speakers could pass for a finding.
    """
    _, speakers, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    takers, givers = (np.argsort(np.log(sizes) + random.normal(size=len(sizes))) for _ in range(2))
    giver = np.empty_like(takers)
    giver[takers] = givers
    taking, giving = (np.lexsort((random.random(len(groups)), speakers)) for _ in range(2))
    starts, own = np.cumsum(sizes) - sizes, speakers[taking]
    sources = np.empty_like(taking)
    sources[taking] = giving[starts[giver[own]] + (np.arange(len(groups)) - starts[own]) % sizes[giver[own]]]
    return labels[sources]
