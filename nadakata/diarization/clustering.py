"""Telling voices apart: divisive clustering of embeddings, smoothed by a hidden Markov model over words."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nadakata.diarization.track import Vectors

Labels = NDArray[np.intp]

_CHUNK_SECONDS = 3.0
# A change of speaker that costs more than this is too unlikely to end a chunk for.
_LIKELY_CHANGE = 3.0
_STARTS, _MEANS_ROUNDS, _SMOOTHING_ROUNDS = 24, 10, 3
_MOST_CHUNKS, _SMOOTHED_CHUNKS = 2000, 300
_NATS_A_LOSS = 12.0  # Half the number of dimensions in which a voice really varies.
# How much further apart two voices must be, for each squared unit of difference in vocal effort.
_SHOUTING, _SHOUTING_ONCE = 0.1, 0.4
_LEAST_TURN_SECONDS = 1.0
# A short recording tells little of its own variance, so the usual one counts as this much speech.
_PRIOR_SECONDS, _USUAL_VARIANCE = 15.0, 0.5
_TINY = 1e-9


@dataclass(frozen=True, eq=False)
class Speech:
    """One channel's words in order, as the clustering sees them.

    `sums` are their embeddings times their `seconds` of speech, and `efforts` likewise how raised the voice
    is. `costs` are in nats, for a change of speaker just before each, and below 0 where one is expected.
    `chance` is the speaker model's loss, by Ward's criterion, for the best split of a single voice.
    """

    sums: Vectors
    efforts: np.ndarray
    seconds: np.ndarray
    costs: np.ndarray
    chance: float

    @cached_property
    def chunks(self) -> Labels:
        """The number of each word's chunk: up to a few seconds that are most likely all one speaker's."""
        numbers, number, held = [], 0, 0.0
        for seconds, cost in zip(self.seconds.tolist(), self.costs.tolist(), strict=True):
            if held and (cost < _LIKELY_CHANGE or held + seconds / 2 > _CHUNK_SECONDS):
                number, held = number + 1, 0.0
            numbers.append(number)
            held += seconds
        return np.array(numbers)

    @cached_property
    def scaled(self) -> np.ndarray:
        """The `sums`, with each chunk's mean at length 1, so that no odd sound outweighs the rest."""
        lengths = np.linalg.norm(_totals(self.sums, self.chunks), axis=1)
        return self.sums * (np.bincount(self.chunks, self.seconds) / (lengths + _TINY))[self.chunks, None]

    def deviations(self, labels: Labels) -> np.ndarray:
        """How far each chunk's sum lies from what its speakers' means would give."""
        means = _totals(self.scaled, labels) / (np.bincount(labels, self.seconds)[:, None] + _TINY)
        return _totals(self.scaled - self.seconds[:, None] * means[labels], self.chunks)


class _Partition(NamedTuple):
    """A channel's `labels`, and the `distance` between its two closest speakers."""

    distance: float
    labels: Labels


def unit_length(vectors: np.ndarray) -> np.ndarray:
    """The vectors scaled to a length of 1, or left at 0."""
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + _TINY)


def cluster(channels: Sequence[Speech], least: int, most: int, least_distance: float) -> list[Labels]:
    """Each channel's labels, which count from 0.

    Every channel has a speaker. Each further one goes where the voices differ most, until there are `least`
    in all, and on up to `most` while they are at least `least_distance` apart.
    """
    spare = len(channels) - 1
    ladders = [_partitions(speech, least - spare, most - spare, least_distance) for speech in channels]
    for count in range(len(channels), most):
        best = max(ladders, key=lambda ladder: ladder[1].distance if ladder[1:] else -np.inf)
        if len(best) == 1 or (count >= least and max(one.distance for one in best[1:]) < least_distance):
            break
        del best[0]
    return [ladder[0].labels for ladder in ladders]


def _partitions(speech: Speech, least: int, most: int, least_distance: float) -> list[_Partition]:
    """The partitions into one speaker, two and so on.

    The speech is split further than is needed and then merged again. The widest split may be between one
    person's calm and angry speech, or around some noise, and only merging can undo that.
    """
    labels, ladder = np.zeros(len(speech.seconds), np.intp), []
    splits, misses = [labels], 0
    while most > 1 and labels.max() < most and (misses < 2 or labels.max() < least):
        if (split := _best_split(speech, labels, is_due=labels.max() + 1 < least)) is None:
            break
        labels, misses = split, misses + 1 if _separation(speech, split) < least_distance else 0
        splits.append(split)
    while labels.max():
        labels = max(labels, splits[labels.max()], key=partial(_merit, speech))
        ladder.append(_Partition(_separation(speech, labels), labels))
        losses = _merging_losses(speech, labels)[0]
        kept, gone = sorted(np.unravel_index(losses.argmin(), losses.shape))
        labels = np.where(labels == gone, kept, labels - (labels > gone))
        labels = smooth if labels.max() and (smooth := _smoothed(speech, labels)) is not None else labels
    ladder = [_Partition(np.inf, labels), *reversed(ladder)]
    # A third or later voice that is due but cannot be heard said little. It is not half of someone else.
    heard = max(at for at, one in enumerate(ladder) if at < 2 or one.distance >= least_distance)
    for at in range(heard + 1, min(least, len(ladder))):
        ladder[at] = ladder[at]._replace(labels=_with_outlier(speech, ladder[at - 1].labels))
    return ladder


def _with_outlier(speech: Speech, labels: Labels) -> Labels:
    """The labels with one more speaker, who has the chunk that fits its own worst. No speaker is emptied."""
    misfits = np.square(speech.deviations(labels)).sum(axis=1) / (
        np.bincount(speech.chunks, speech.seconds) + _TINY
    )
    for chunk in np.argsort(-misfits):
        split = np.where(speech.chunks == chunk, labels.max() + 1, labels)
        if len(np.unique(split)) == labels.max() + 2:
            return split
    return labels


def _best_split(speech: Speech, labels: Labels, *, is_due: bool) -> Labels | None:
    """The labels with one more speaker. A split that `is_due` is made even where smoothing would undo it."""
    splits = []
    for label in range(labels.max() + 1):
        own = labels == label
        sums = _totals(speech.scaled * own[:, None], speech.chunks)
        halves = _two_means(sums, np.bincount(speech.chunks, speech.seconds * own))
        splits += [np.where(own & half[speech.chunks], labels.max() + 1, labels) for half in halves]
    smoothed = [smooth for split in splits if (smooth := _smoothed(speech, split)) is not None]
    return max(smoothed or (splits if is_due else []), key=partial(_merit, speech), default=None)


def _merit(speech: Speech, labels: Labels) -> float:
    """About the nats gained by keeping the two closest speakers apart, and by changing where it is expected.

    Other changes count for nothing, or a partition that swallows the short turns would win.
    """
    expected = -speech.costs[1:][np.diff(labels) != 0].clip(max=0).sum()
    return float(_NATS_A_LOSS * _merging_losses(speech, labels)[0].min() + expected)


def _two_means(sums: np.ndarray, seconds: np.ndarray) -> list[NDArray[np.bool_]]:
    """The best few ways to halve the chunks, by spherical k-means from many starts at once."""
    heard = np.flatnonzero(seconds)
    if len(heard) < 2:
        return []
    heard = heard[:: math.ceil(len(heard) / _MOST_CHUNKS)]
    points, random = unit_length(sums[heard]), np.random.default_rng(0)
    chances, weighted = seconds[heard] / seconds[heard].sum(), points * seconds[heard, None]
    centres = points[[random.choice(len(heard), 2, replace=False, p=chances) for _ in range(_STARTS)]]
    for _ in range(_MEANS_ROUNDS):
        second = (centres[:, 1] - centres[:, 0]) @ points.T > 0
        totals = np.stack([~second @ weighted, second @ weighted], axis=1)
        centres = unit_length(totals)
    ranked = centres[np.argsort(-np.linalg.norm(totals, axis=2).sum(axis=1))]
    halves = (ranked[:, 1] - ranked[:, 0]) @ sums.T > 0
    distinct = {(half[heard] ^ half[heard[0]]).tobytes(): half for half in halves if np.ptp(half[heard] * 1)}
    # Much speech leaves little doubt, and takes long to smooth.
    return list(distinct.values())[: math.ceil(_SMOOTHED_CHUNKS / len(sums))]


def _smoothed(speech: Speech, labels: Labels) -> Labels | None:
    """The labels after some rounds of fitting each voice and finding the likeliest path through the words.

    None if that leaves a speaker without words.
    """
    for _ in range(_SMOOTHING_ROUNDS):
        path = _viterbi(_log_likelihoods(speech, labels), speech.costs)
        if len(np.unique(path)) <= labels.max():
            return None
        if np.array_equal(path, labels):
            break
        labels = path
    return labels


def _log_likelihoods(speech: Speech, labels: Labels) -> np.ndarray:
    """Each word's fit to each voice, in nats: (words, speakers).

    The noise is measured on the recording itself, in the directions in which its voices differ.
    """
    centres = unit_length(_totals(speech.scaled, labels))
    axes = np.linalg.svd(centres[1:] - centres[0], full_matrices=False)[2]
    variance = np.square(speech.deviations(labels) @ axes.T).sum() / len(axes) / speech.seconds.sum()
    return speech.scaled @ centres.T / (variance + 1e-4)


def _viterbi(scores: np.ndarray, costs: np.ndarray) -> Labels:
    """The labels with the highest sum of `scores`, less the `costs` of their changes."""
    best, sources, is_change = np.zeros(scores.shape[1]), [], 1 - np.eye(scores.shape[1])
    for row, cost in zip(scores, costs.tolist(), strict=True):
        reached = best - cost * is_change
        sources.append(reached.argmax(axis=1))
        best = reached.max(axis=1) + row
    path = [int(best.argmax())]
    for source in reversed(sources[1:]):
        path.append(int(source[path[-1]]))
    return np.array(path[::-1])


def _merging_losses(speech: Speech, labels: Labels) -> tuple[np.ndarray, np.ndarray]:
    """Ward's criterion for each two speakers, less chance, and the seconds by which it weighs their distance.

    The squared distance is in variances of one second of speech, so no model's scale or centre matters.
    """
    seconds = np.bincount(labels, speech.seconds) + _TINY
    means = _totals(speech.scaled, labels) / seconds[:, None]
    deviations = speech.deviations(labels)
    free_seconds = seconds.sum() * max(1 - len(seconds) / len(deviations), 0) + _PRIOR_SECONDS
    variance = (np.square(deviations).sum() + _PRIOR_SECONDS * _USUAL_VARIANCE) / free_seconds
    weights = 1 / (1 / seconds[:, None] + 1 / seconds)
    losses = weights * np.square(means[:, None] - means).sum(axis=2) / variance - speech.chance
    losses = np.minimum(losses, losses / _shouting_discounts(speech, labels))
    np.fill_diagonal(losses, np.inf)
    return losses, weights


def _shouting_discounts(speech: Speech, labels: Labels) -> np.ndarray:
    """How many times further apart each two speakers must be, given that one's voice is raised.

    One person who starts shouting seems to become another, but does not take turns with that other.
    """
    efforts = np.bincount(labels, speech.efforts) / (np.bincount(labels, speech.seconds) + _TINY)
    firsts = np.flatnonzero(np.diff(labels, prepend=-1))
    turns = labels[firsts][np.add.reduceat(speech.seconds, firsts) >= _LEAST_TURN_SECONDS]
    changes = np.ones((len(efforts), len(efforts)))
    for one, other in combinations(range(len(efforts)), 2):
        own = turns[(turns == one) | (turns == other)]
        changes[one, other] = changes[other, one] = max(int(np.count_nonzero(np.diff(own))), 1)
    return 1 + (_SHOUTING + _SHOUTING_ONCE / changes) * np.square(efforts[:, None] - efforts)


def _separation(speech: Speech, labels: Labels) -> float:
    """The distance between the two closest speakers."""
    losses, weights = _merging_losses(speech, labels)
    return float((losses / weights).min())


def _totals(rows: np.ndarray, groups: Labels) -> np.ndarray:
    """The sum of the rows in each group."""
    sums = np.zeros((groups.max() + 1, rows.shape[1]))
    np.add.at(sums, groups, rows)
    return sums
