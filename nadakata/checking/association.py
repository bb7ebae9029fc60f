"""Tests whether some of a covariate's values pick out a set of rows, strongly and beyond chance.

Strength is the phi coefficient. The test is a likelihood ratio: of each value having a rate of its own,
against one rate for all. Chance alone passes a ratio of R in less than one sheet of R, however few the rows
and however many the values, and a value that stands once adds nothing. So ids are never a find.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Mask = NDArray[np.bool_]

_LEAST_RATIO = 100  # A perfect match passes from 12 rows on.
_PURE, _LEAST_PART, _MOST_BASE_RATE = 0.95, 0.15, 0.75


class Association(NamedTuple):
    """The phi coefficient, and the mask of the rows whose values go with the target."""

    strength: float
    rows: Mask


def by_values(codes: NDArray[np.intp], target: Mask, *, least: float, tries: int) -> Association | None:
    """The values that go with `target`. `tries` counts the targets, each of which gives chance another go."""
    sizes, hits, base_rate = np.bincount(codes), np.bincount(codes, target), target.mean()
    bar, needed = math.sqrt(base_rate), math.log(_LEAST_RATIO * tries)
    # Each row is judged by the other rows of its value.
    guessed = hits[codes] - target > bar * (sizes[codes] - 1)
    strength = float(_phi(guessed.sum(), (guessed & target).sum(), target))
    if strength >= least and _log_likelihood_ratio(sizes, hits, base_rate) >= needed:
        return Association(strength, ((sizes > 1) & (hits > bar * sizes))[codes])
    # Or a few values, such as one speaker or one source, have no other label and hold a fair part of it.
    surprising = hits * -math.log(base_rate) >= needed + math.log(10 * np.count_nonzero(sizes > 1) or 1)
    rows = (surprising & (hits >= _PURE * sizes))[codes]
    if base_rate <= _MOST_BASE_RATE and (rows & target).sum() >= _LEAST_PART * target.sum():
        return Association(float(_phi(rows.sum(), (rows & target).sum(), target)), rows)
    return None


def by_threshold(ranks: NDArray[np.intp], target: Mask, *, least: float, tries: int) -> Association | None:
    """The values above or below the best cut. `ranks` count from 0 without gaps, and ties share one."""
    sizes, hits = np.bincount(ranks).cumsum()[:-1], np.bincount(ranks, target).cumsum()[:-1]
    if not len(sizes):
        return None
    strengths = _phi(sizes, hits, target)
    cut = np.abs(strengths).argmax()
    halves = np.array([sizes[cut], len(target) - sizes[cut]]), np.array([hits[cut], target.sum() - hits[cut]])
    needed = math.log(_LEAST_RATIO * tries * math.sqrt(len(sizes)))
    if abs(strengths[cut]) < least or _log_likelihood_ratio(*halves, target.mean()) < needed:
        return None
    return Association(abs(float(strengths[cut])), (ranks <= cut) == (strengths[cut] > 0))


def _phi(chosen: NDArray, hits: NDArray, target: Mask) -> NDArray:
    share, base_rate = chosen / len(target), target.mean()
    return (hits / len(target) - share * base_rate) / np.sqrt(
        share * (1 - share) * base_rate * (1 - base_rate) + 1e-30
    )


def _log_likelihood_ratio(sizes: NDArray, hits: NDArray, base_rate: float) -> float:
    """The logarithm of the ratio. A value's own rate has a beta distribution about the base rate."""

    def log_chance(hit: float, miss: float) -> float:
        return math.lgamma(hit + base_rate) + math.lgamma(miss + 1 - base_rate) - math.lgamma(hit + miss + 1)

    return sum(
        log_chance(hit, size - hit)
        - log_chance(0, 0)
        - hit * math.log(base_rate)
        - (size - hit) * math.log1p(-base_rate)
        for size, hit in zip(sizes[sizes > 1].tolist(), hits[sizes > 1].tolist(), strict=True)
    )
