"""Finding the sketches that are nearly the same, without comparing every pair (Charikar 2002)."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from nadakata.acoustic.outline import SILENT_DB

# Two takes of one sentence by one speaker can be as alike as a copy, but they do not keep time as it does.
_ALIKE, _IN_STEP_SECONDS = 0.96, 0.01
_LEAST_CONTRAST = 4  # A steady sound's sketch is nearly flat, and says nothing about it.
_SAME_LENGTH_SECONDS = 0.3
_BITS = 512
_MOST_DIFFERING_BITS = 75  # Sketches that are just alike enough differ in 46, give or take 7.
_NEIGHBOURS = 3
_AT_ONCE = 4096


def find_copies(outlines: NDArray[np.void], rows: NDArray[np.intp]) -> NDArray[np.intp]:
    """Pairs among `rows`, with shape (pairs, 2). Of many copies of one sound, enough to link them all.

    Besides its outline, a record has its `seconds`, and whether it was only `sampled`.
    """
    signatures = sign_sketches(outlines, rows)
    telling = signatures.any(axis=1) & (outlines["level_db"][rows] >= SILENT_DB)
    pairs = rows[telling][_candidates(signatures[telling].view(np.uint8))]
    copies = [part[_are_copies(outlines[part[:, 0]], outlines[part[:, 1]])] for part in _parts(pairs)]
    return np.concatenate([pairs[:0], *copies])


def sign_sketches(outlines: NDArray[np.void], rows: NDArray[np.intp]) -> NDArray[np.uint64]:
    """A signature for each of `rows`, of which a copy keeps nearly every bit. A flat sketch's is 0."""
    sketches = outlines["sketch"]
    planes = np.random.default_rng(0).standard_normal((sketches.shape[1], _BITS), dtype=np.float32)
    signs = [np.empty((0, _BITS // 8), np.uint8)]
    for part in _parts(rows):
        values = sketches[part].astype(np.float32)
        telling = values.std(axis=1, keepdims=True) >= _LEAST_CONTRAST
        signs.append(np.packbits((values @ planes > 0) & telling, axis=1))
    return np.concatenate(signs).view(np.uint64)


def _candidates(signs: NDArray[np.uint8]) -> NDArray[np.intp]:
    """Sorted by any run of their bits, copies tend to be neighbours."""
    runs, words = signs.view(np.uint16), signs.view(np.uint64)
    found = []
    for run in range(runs.shape[1]):
        order = np.argsort(runs[:, run].astype(np.uint32) << 16 | runs[:, run - 1], kind="stable")
        ordered = words[order]
        for step in range(1, _NEIGHBOURS + 1):
            differing = np.bitwise_count(ordered[step:] ^ ordered[:-step]).sum(axis=1)
            near = np.flatnonzero(differing <= _MOST_DIFFERING_BITS)
            one, other = order[near], order[near + step]
            found.append(np.minimum(one, other) * len(signs) + np.maximum(one, other))
        found = [np.unique(np.concatenate(found))]
    return np.column_stack(np.divmod(found[0], max(len(signs), 1)))


def _are_copies(ones: NDArray[np.void], others: NDArray[np.void]) -> NDArray[np.bool_]:
    one, other = ones["sketch"].astype(np.float32), others["sketch"].astype(np.float32)
    cosines = np.vecdot(one, other) / np.sqrt(np.vecdot(one, one) * np.vecdot(other, other))
    delays = ones["times"] - others["times"]
    drift = np.median(np.abs(delays - np.median(delays, axis=1, keepdims=True)), axis=1)
    # Samples of two long recordings may both fall on the same music, so their lengths must agree too.
    unequal = np.abs(ones["seconds"] - others["seconds"]) > _SAME_LENGTH_SECONDS
    return (
        (cosines >= _ALIKE) & (drift <= _IN_STEP_SECONDS) & ~(unequal & (ones["sampled"] | others["sampled"]))
    )


def _parts(values: NDArray) -> Iterator[NDArray]:
    return (values[first : first + _AT_ONCE] for first in range(0, len(values), _AT_ONCE))
