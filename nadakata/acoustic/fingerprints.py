"""Audio fingerprints: a quick outline of each recording, and a search for near-duplicates among them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nadakata.core.audio import RATE, Samples

_FRAME, _HOP = 512, 256
_WINDOW = np.hanning(_FRAME).astype(np.float32)
_HERTZ_A_BIN = RATE / _FRAME
_SLICES, _BANDS = 24, 20
# Within what a telephone passes, so that a copy at 8 kHz has the same sketch. Spaced much as mels are.
_BAND_STARTS = np.round((np.geomspace(250 + 400, 3400 + 400, _BANDS + 1) - 400) / _HERTZ_A_BIN).astype(int)
_ABOVE_TELEPHONE = round(4400 / _HERTZ_A_BIN)
_SKETCH_RANGE_DB = 30
_FULL_SCALE, _AT_THE_PEAK, _LEAST_CLIPPED_PEAK = 0.98, 0.99, 0.05
_TINY = 1e-12
# A recording whose level or range lies under these holds no speech.
SILENT_DB, STEADY_DB = -60, 3.5

# Two takes of one sentence by one speaker can be as alike as a copy, but they do not keep time as it does.
_ALIKE, _IN_STEP_SECONDS = 0.96, 0.01
_LEAST_CONTRAST = 4  # A steady sound's sketch is nearly flat, and says nothing about it.
_SAME_LENGTH_SECONDS = 0.3
_BITS = 512
_MOST_DIFFERING_BITS = 75  # Sketches that are just alike enough differ in 46, give or take 7.
_NEIGHBOURS = 3
_AT_ONCE = 4096


class Outline(NamedTuple):
    """A recording's level, its clipping, and a `sketch` by which its copies are found.

    `level_db` is that of the loudest 32 ms, from full scale. In a telephone's band, the quietest tenth lies
    `range_db` below the loudest. `treble_db` is the share of the energy above that band, and `clipped` that
    of the samples at the ceiling. `times` are the seconds at which the slices of the `sketch` lie.
    """

    level_db: float
    range_db: float
    treble_db: float
    clipped: float
    sketch: NDArray[np.int8]
    times: Samples


# An outline as part of a NumPy record.
OUTLINE_FIELDS = [
    *((name, "f4") for name in Outline._fields[:4]),
    ("sketch", "i1", _SLICES * _BANDS),
    ("times", "f4", _SLICES),
]


def outline(samples: Samples) -> Outline:
    """The outline of 16 kHz mono samples."""
    power = _power_spectra(samples)
    bands = np.add.reduceat(power[:, : _BAND_STARTS[-1]], _BAND_STARTS[:-1], axis=1).astype(np.float64)
    levels, spectrum = np.sort(_decibels(bands.sum(axis=1))), power.sum(axis=0)
    return Outline(
        float(_decibels(power.sum(axis=1).max())),
        float(levels[-1] - levels[len(levels) // 10]),
        float(_decibels(spectrum[_ABOVE_TELEPHONE:].sum() / (spectrum.sum() + _TINY))),
        _clipped_share(samples),
        *_sketch(bands),
    )


def _power_spectra(samples: Samples) -> Samples:
    """Shape (frames, bins), without the offset from zero. A frame's bins add up to its mean square."""
    padded = np.zeros(max(len(samples), _FRAME), np.float32)
    padded[: len(samples)] = np.clip(samples - samples.mean(), -(2**15), 2**15)
    frames = np.lib.stride_tricks.sliding_window_view(padded, _FRAME)[::_HOP]
    return np.abs(np.fft.rfft(frames * _WINDOW)) ** 2 * (2 / _FRAME / (_WINDOW @ _WINDOW))


def _clipped_share(samples: Samples) -> float:
    """Samples near full scale or, in a recording that was clipped and then turned down, at its own peak."""
    sizes = np.abs(samples)
    if (peak := sizes.max()) < _LEAST_CLIPPED_PEAK:
        return 0.0
    return float(np.mean(sizes >= min(_FULL_SCALE, _AT_THE_PEAK * peak)))


def _sketch(bands: NDArray[np.float64]) -> tuple[NDArray[np.int8], Samples]:
    """A coarse spectrogram that another gain, codec, sample rate or silence around the sound hardly changes.

    Its slices hold equal shares of the sound, not of the time. Each band and each slice is centred.
    """
    loudness = np.sqrt(bands.sum(axis=1))
    weights = np.maximum(loudness - loudness.max() / 20, 0) + _TINY
    weights *= _SLICES / weights.sum()
    positions = np.cumsum(weights) - weights / 2
    # Each frame is shared between its two nearest slices, so that a small delay moves nothing abruptly.
    shares = np.maximum(1 - np.abs(positions - 0.5 - np.arange(_SLICES)[:, None]), 0) * weights
    shares /= shares.sum(axis=1, keepdims=True) + _TINY
    sliced = shares @ bands
    picture = _decibels(sliced + sliced.max() * 10 ** (-_SKETCH_RANGE_DB / 10))
    picture -= picture.mean(axis=0)
    picture -= picture.mean(axis=1, keepdims=True)
    times = shares @ np.arange(len(bands)) * _HOP / RATE
    return (picture * 4).round().clip(-127, 127).astype(np.int8).ravel(), times.astype(np.float32)


def _decibels(power: NDArray) -> NDArray:
    return 10 * np.log10(power + _TINY)


def find_copies(outlines: NDArray[np.void], rows: NDArray[np.intp]) -> NDArray[np.intp]:
    """The pairs among `rows` that are copies of one sound, with shape (pairs, 2).

    Of many copies it gives enough pairs to link them all. Locality-sensitive hashing (Charikar 2002) spares
    comparing every pair. Besides its outline, a record has its `seconds`, and whether it was only `sampled`.
    """
    signatures = sign_sketches(outlines, rows)
    telling = signatures.any(axis=1) & (outlines["level_db"][rows] >= SILENT_DB)
    pairs = rows[telling][_candidates(signatures[telling].view(np.uint8))]
    copies = [batch[_are_copies(outlines[batch[:, 0]], outlines[batch[:, 1]])] for batch in _batches(pairs)]
    return np.concatenate([pairs[:0], *copies])


def sign_sketches(outlines: NDArray[np.void], rows: NDArray[np.intp]) -> NDArray[np.uint64]:
    """A signature for each of `rows`, of which a copy keeps nearly every bit. A flat sketch's is 0."""
    sketches = outlines["sketch"]
    planes = np.random.default_rng(0).standard_normal((sketches.shape[1], _BITS), dtype=np.float32)
    signs = [np.empty((0, _BITS // 8), np.uint8)]
    for batch in _batches(rows):
        values = sketches[batch].astype(np.float32)
        telling = values.std(axis=1, keepdims=True) >= _LEAST_CONTRAST
        signs.append(np.packbits((values @ planes > 0) & telling, axis=1))
    return np.concatenate(signs).view(np.uint64)


def _candidates(signs: NDArray[np.uint8]) -> NDArray[np.intp]:
    """The pairs whose signatures nearly agree.

    Sorted by any run of their bits, copies tend to be neighbours.
    """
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


def _batches(values: NDArray) -> Iterator[NDArray]:
    return (values[first : first + _AT_ONCE] for first in range(0, len(values), _AT_ONCE))
