"""Telling voices apart: divisive clustering of embeddings, smoothed by a hidden Markov model over words."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from nadakata.diarization.track import Vectors

Labels = NDArray[np.intp]

_CHUNK_SECONDS = 1.5
# A change of speaker that costs more than this is too unlikely to end a chunk for.
_LIKELY_CHANGE = 3.0
_STARTS, _MEANS_ROUNDS, _SMOOTHING_ROUNDS = 8, 10, 3
_MOST_CHUNKS = 2000
_TRUST = 1.0
_LEAST_SECONDS = 1.0
_TINY = 1e-9


@dataclass(frozen=True, eq=False)
class Speech:
    """One channel's words in order, as the clustering sees them.

    `sums` are their embeddings times their `seconds` of speech. `costs` are in nats, for a change of speaker
    just before each.
    """

    sums: Vectors
    seconds: np.ndarray
    costs: np.ndarray

    @cached_property
    def chunks(self) -> Labels:
        """The number of each word's chunk: a second or so that is most likely all one speaker's."""
        numbers, number, held = [], 0, 0.0
        for seconds, cost in zip(self.seconds.tolist(), self.costs.tolist(), strict=True):
            if held and (cost < _LIKELY_CHANGE or held + seconds / 2 > _CHUNK_SECONDS):
                number, held = number + 1, 0.0
            numbers.append(number)
            held += seconds
        return np.array(numbers)

    def pooled(self, groups: Labels) -> tuple[np.ndarray, np.ndarray]:
        """The sum and the seconds of each group of words."""
        sums = np.zeros((groups.max() + 1, self.sums.shape[1]))
        np.add.at(sums, groups, self.sums)
        return sums, np.bincount(groups, self.seconds)


def unit_length(vectors: np.ndarray) -> np.ndarray:
    """The vectors scaled to a length of 1, or left at 0."""
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + _TINY)


def cluster(channels: Sequence[Speech], least: int, most: int, same_voice: float) -> list[Labels]:
    """Each channel's labels, which count from 0.

    Every channel begins as one speaker. The one whose halves differ most is then split, until there are
    `least` speakers in all, and on up to `most` while the halves are less alike than `same_voice`.
    """
    labels = [np.zeros(len(speech.seconds), np.intp) for speech in channels]
    offers: dict[int, tuple[float, Labels] | None] = {}
    for count in range(len(channels), most):
        for at, speech in enumerate(channels):
            if at not in offers:
                offers[at] = _best_split(speech, labels[at], is_due=count < least)
        made = [(offer[0], at, offer[1]) for at, offer in offers.items() if offer]
        if not made:
            break
        similarity, at, split = min(made, key=lambda offer: offer[0])
        if count >= least and similarity > same_voice:
            break
        labels[at] = split
        del offers[at]
    return labels


def _best_split(speech: Speech, labels: Labels, *, is_due: bool) -> tuple[float, Labels] | None:
    """The labels with one more speaker, and how alike the closest two then are."""
    count, offers = labels.max() + 1, []
    for label in range(count):
        own = labels == label
        sums, seconds = speech.pooled(np.where(own, speech.chunks + 1, 0))
        if (half := _two_means(sums[1:], seconds[1:])) is None:
            continue
        split = labels.copy()
        split[own] = np.where(half[speech.chunks[own]], count, label)
        smooth = _smoothed(speech, split)
        if len(np.unique(smooth)) > count:
            offers.append((_closest_pair(speech, smooth), smooth))
        elif is_due:
            offers.append((np.inf, split))
    return min(offers, key=lambda offer: offer[0], default=None)


def _two_means(sums: np.ndarray, seconds: np.ndarray) -> NDArray[np.bool_] | None:
    """The chunks of one of two clusters, by spherical k-means from several starts."""
    heard = np.flatnonzero(seconds)
    if len(heard) < 2:
        return None
    heard = heard[:: -(-len(heard) // _MOST_CHUNKS)]
    points, weights = unit_length(sums[heard]), seconds[heard]
    random, best, best_fit = np.random.default_rng(0), None, -np.inf
    for _ in range(_STARTS):
        centres = points[random.choice(len(points), 2, replace=False, p=weights / weights.sum())]
        for _ in range(_MEANS_ROUNDS):
            second = points @ (centres[1] - centres[0]) > 0
            totals = np.stack([weights * ~second, weights * second]) @ points
            centres = unit_length(totals)
        if (fit := np.linalg.norm(totals, axis=1).sum()) > best_fit and 0 < second.sum() < len(second):
            best, best_fit = centres, fit
    return None if best is None else sums @ (best[1] - best[0]) > 0


def _smoothed(speech: Speech, labels: Labels) -> Labels:
    """The labels after some rounds of fitting each voice and finding the likeliest path through the words."""
    count = labels.max() + 1
    for _ in range(_SMOOTHING_ROUNDS):
        path = _viterbi(_log_likelihoods(speech, labels), speech.costs)
        if np.array_equal(path, labels) or len(np.unique(path)) < count:
            return path
        labels = path
    return labels


def _log_likelihoods(speech: Speech, labels: Labels) -> np.ndarray:
    """Each word's fit to each voice, in nats: (words, speakers).

    The noise is measured on the recording itself, so no speaker model needs a calibration.
    """
    chunk_sums, chunk_seconds = speech.pooled(speech.chunks)
    lengths = np.linalg.norm(chunk_sums, axis=1) / (chunk_seconds + _TINY)
    scaled = Speech(speech.sums / (lengths[speech.chunks, None] + _TINY), speech.seconds, speech.costs)
    centres = unit_length(scaled.pooled(labels)[0])
    fits = scaled.sums @ centres.T
    # Only the directions in which the voices differ decide, so the noise is measured in those.
    axes = np.linalg.svd(centres[1:] - centres[0], full_matrices=False)[2]
    sums, seconds = scaled.pooled(labels)
    means = sums / (seconds[:, None] + _TINY)
    residuals = np.zeros((len(chunk_seconds), len(axes)))
    np.add.at(residuals, speech.chunks, (scaled.sums - speech.seconds[:, None] * means[labels]) @ axes.T)
    variance = (residuals**2).sum() / len(axes) / speech.seconds.sum()
    return _TRUST * fits / (variance + 1e-4)


def _viterbi(scores: np.ndarray, costs: np.ndarray) -> Labels:
    """The labels with the highest sum of `scores`, less the `costs` of their changes."""
    best, sources, staying = np.zeros(scores.shape[1]), [], np.arange(scores.shape[1])
    for row, cost in zip(scores, costs.tolist(), strict=True):
        leader = best.argmax()
        changed = best[leader] - cost
        sources.append(np.where(best >= changed, staying, leader))
        best = np.maximum(best, changed) + row
    path = [int(best.argmax())]
    for source in reversed(sources[1:]):
        path.append(int(source[path[-1]]))
    return np.array(path[::-1])


def _closest_pair(speech: Speech, labels: Labels) -> float:
    """The cosine of the two speakers who are most alike, as it would be with endless speech of each."""
    sums, seconds = speech.pooled(labels)
    if seconds.min() < _LEAST_SECONDS:
        return np.inf
    centres = unit_length(sums)
    return float((centres @ centres.T)[np.triu_indices(len(centres), 1)].max())
