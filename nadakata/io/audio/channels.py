"""Whether a recording's channels hold different speakers, as in a call, or one sound heard several times.

A channel *covers* another when whatever the other holds is heard in it too, give or take a gain in each
band, a short delay and a room's reverberation. If one channel covers all the rest, there is one sound.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import permutations

import numpy as np
from numpy.typing import NDArray

from nadakata.core.audio import RATE, Samples

_FRAME = 512
_SPEECH_BINS = slice(6, 118)  # 190 to 3,700 Hz, which a telephone passes
_BINS_A_BAND = 4
_BANDS = 28
_DELAY_FRAMES = 2
_DECAY_DB = 60 * _FRAME / RATE  # each frame, in a room that rings for one second
_ABOVE_NOISE_DB = 15
_UNEXPLAINED_DB = 15
_HIGHEST_GAIN_DB = -6  # A channel that hears a voice 9 dB fainter than another does not cover it.
_ECHO_DB = -15  # A louder copy may be a second microphone.
_OWN_SHARE = 0.3  # of a frame's energy
_ALIKE_DB = 10
_AUDIBLE_DB = 40
_SYLLABLE_FRAMES = 3
_FEWEST_FRAMES = 5
_IN_PHASE = 0.5

Levels = NDArray[np.float32]


@dataclass(frozen=True, eq=False)
class ChannelPlan:
    """How to read a recording's channels: each of `separate` by itself, or without any, mixed by `weights`.

    `separate` counts from 0, and lists the channels that hold different speech. Where there is one sound,
    the `faint` channels hold nothing, or an echo of it.
    """

    separate: tuple[int, ...]
    weights: Samples
    faint: tuple[int, ...] = ()


def plan_channels(blocks: Iterable[Samples], *, surround: bool) -> ChannelPlan:
    """The plan for blocks of shape (channels, n). Surround sound is one scene, and is always mixed."""
    statistics = None
    for block in blocks:
        statistics = statistics or _ChannelStatistics(len(block))
        statistics.add(block)
    assert statistics is not None
    separate = statistics.fewest_covering()
    if len(separate) == 1:
        faint = np.flatnonzero(statistics.sound <= statistics.sound[separate[0]] * 10 ** (_ECHO_DB / 10))
        return ChannelPlan((), statistics.weights(separate[0]), () if surround else tuple(faint.tolist()))
    weights = np.zeros(len(statistics.sound), np.float32)
    weights[separate] = 1
    return ChannelPlan(() if surround else tuple(separate), weights)


class _ChannelStatistics:
    """How the channels relate, summed over the blocks so that memory does not grow with the recording."""

    def __init__(self, channels: int) -> None:
        self.sound = np.zeros(channels)  # energy above the noise
        self.sounding = np.zeros(channels)  # frames
        self.unexplained = np.zeros((channels, channels))  # [a, b]: frames of b that a does not explain
        self.unexplained_energy = np.zeros((channels, channels))
        self.alike = np.zeros((channels, channels))  # frames that both hear about as loud
        self.band_products = np.zeros((_BANDS, channels, channels))
        self.products = np.zeros((channels, channels))

    def add(self, block: Samples) -> None:
        self.products += block @ block.T
        spectra = np.stack([_band_spectra(channel) for channel in block])
        self.band_products += np.einsum("atbk,ctbk->bac", spectra, spectra, optimize=True)
        power = np.einsum("ctbk,ctbk->ctb", spectra, spectra) + np.float32(1e-12)
        levels = 10 * np.log10(power)
        sound = np.where(levels > _noise(levels) + _ABOVE_NOISE_DB, power, 0).astype(np.float32)
        loudness = power.sum(axis=2)
        sounding = sound.sum(axis=2) > loudness / 2
        self.sound += sound.sum(axis=(1, 2))
        self.sounding += sounding.sum(axis=1)
        peaks = _widened(levels)
        ringing, tops = _ringing(peaks), peaks.max(axis=2)
        for a, b in permutations(range(len(block)), 2):
            strange = levels[b] > ringing[a] + _gain(peaks[a], peaks[b]) + _UNEXPLAINED_DB
            own = _lasting((sound[b] * strange).sum(axis=1) > loudness[b] * _OWN_SHARE)
            alike = np.abs(tops[a] - tops[b]) < _ALIKE_DB
            self.unexplained[a, b] += own.sum()
            self.unexplained_energy[a, b] += loudness[b][own].sum()
            self.alike[a, b] += (alike & sounding[a] & sounding[b] & ~own).sum()

    def fewest_covering(self) -> list[int]:
        """The channels that are needed to hear everything. Of two that would serve, the louder is kept."""
        typical = (self.sound / np.maximum(self.sounding, 1)).max()
        audible = self.unexplained_energy >= self.unexplained * typical * 10 ** (-_AUDIBLE_DB / 10)
        # Where both channels hear most things, a knock on one microphone does not make a second speaker.
        enough = _FEWEST_FRAMES + 0.02 * self.alike + 0.001 * self.sounding.max()
        covers = ~(audible & (self.unexplained >= enough))
        kept: list[int] = []
        for channel in np.lexsort((-np.diag(self.products), -self.sound)).tolist():
            if not covers[kept, channel].any():
                kept = [other for other in kept if not covers[channel, other]] + [channel]
        return sorted(kept)

    def weights(self, lead: int) -> Samples:
        """Sum the channels that are in step with `lead` in every band, and keep its level."""
        weights = np.zeros(len(self.sound))
        weights[lead] = 1
        power = np.einsum("bcc->bc", self.band_products)
        audible = power[:, lead] > power[:, lead].max() * 1e-3
        agreement = self.band_products[:, lead] / np.sqrt(power * power[:, [lead]] + 1e-30)
        signs = np.sign(self.products[lead])
        if audible.any():
            in_step = (agreement[audible] * signs > _IN_PHASE).all(axis=0)
            weights[in_step] = signs[in_step]
            weights *= np.sqrt(self.products[lead, lead] / (weights @ self.products @ weights))
        return weights.astype(np.float32)


def _band_spectra(channel: Samples) -> Samples:
    """Shape (frames, bands, real and imaginary parts of the band's bins)."""
    padded = np.pad(channel, (0, -len(channel) % _FRAME))
    frames = padded.reshape(-1, _FRAME) * np.hanning(_FRAME).astype(np.float32)
    bins = np.ascontiguousarray(np.fft.rfft(frames)[:, _SPEECH_BINS])
    return bins.view(np.float32).reshape(-1, _BANDS, 2 * _BINS_A_BAND)


def _noise(levels: Levels) -> Levels:
    return np.sort(levels, axis=1)[:, [levels.shape[1] // 5]]


def _widened(levels: Levels) -> Levels:
    """Each frame's level raised to its neighbours', which hides a delay between channels."""
    wide = levels.copy()
    for shift in range(1, _DELAY_FRAMES + 1):
        np.maximum(wide[:, shift:], levels[:, :-shift], out=wide[:, shift:])
        np.maximum(wide[:, :-shift], levels[:, shift:], out=wide[:, :-shift])
    return wide


def _ringing(levels: Levels) -> Levels:
    slope = _DECAY_DB * np.arange(levels.shape[1], dtype=np.float32)[:, None]
    return np.maximum.accumulate(levels + slope, axis=1) - slope


def _gain(source: Levels, other: Levels) -> Levels:
    """How much of `source` reaches `other` in each band, at its loud moments when `other` adds least."""
    count = max(len(source) // 4, 1)
    loud = np.argpartition(source, -count, axis=0)[-count:]
    differences = np.take_along_axis(other - source, loud, axis=0)
    return np.minimum(np.sort(differences, axis=0)[count // 5], _HIGHEST_GAIN_DB)


def _lasting(frames: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """The frames in runs as long as a syllable, which leaves out clicks."""
    window = np.ones(_SYLLABLE_FRAMES)
    ends = np.convolve(frames, window) == _SYLLABLE_FRAMES
    return np.convolve(ends, window, "valid") > 0
