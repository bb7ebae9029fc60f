"""Echo and crosstalk: one channel's sound heard again, more faintly, on another.

An echo is found by its harmonics, which rise and fall with its source's even after a codec or a room. What
follows the source's waveform is subtracted, which keeps speech that overlaps it, and the rest is suppressed.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from nadakata.core.audio import RATE, Samples

HOP = 256
_FRAME = 2 * HOP
_WINDOW = np.sin(np.pi * (np.arange(_FRAME) + 0.5) / _FRAME).astype(np.float32)
_SPEECH_BINS = slice(6, 110)  # 190 to 3,400 Hz, which a telephone passes
_BINS_A_BAND = 8
_LONGEST_LAG = RATE // HOP  # frames
# So many samples before and after a stretch decide what is removed from it.
CONTEXT = 2 * _LONGEST_LAG * HOP

_SILENCE = _FRAME * 1e-10  # a bin's power at about -100 dBFS
_ABOVE_NOISE = 6.0
_CANDIDATES, _STANDS_OUT = 6, 6.0  # lags to try, and by how many deviations one must beat the others
_SYLLABLE = 9  # frames
_ALIKE, _FEWEST_FRAMES, _FEWEST_SHARE = 0.4, 16, 0.05
_FAINTER = 0.5  # An echo has at most this share of its source's power.
_DECAY = 10 ** (-6 * HOP / RATE / 0.7)  # each frame, in a room that rings for 0.7 s
_MARGIN, _OWN_SHARE, _OWN_FRAMES, _HANGOVER = 6.0, 0.5, 4, 6

Spectra = NDArray[np.complex64]


@dataclass(frozen=True, eq=False)
class Echo:
    """The path by which channel `source` is heard on `target`, `delay` samples later. Both count from 0.

    `response` is the part that follows the waveform, for each frequency. `leak` is the share of the source's
    power in each band that is left once that has been subtracted.
    """

    source: int
    target: int
    delay: int
    response: Spectra
    leak: Samples


def find_echoes(samples: Samples) -> list[Echo]:
    """The echoes among channels of shape (channels, n), which should last a minute or so."""
    if samples.shape[1] < _FEWEST_FRAMES * HOP:
        return []
    heard = [_Channel(channel) for channel in samples]
    left, echoes = list(heard), []  # What remains of each channel, so that no echo is found twice.
    for a, b in combinations([index for index, one in enumerate(heard) if one.sounds.any()], 2):
        for lag in _likely_lags(heard[a], heard[b]):
            for source, target, frames in (a, b, lag), (b, a, -lag):
                if path := _fit_path(heard[source], left[target], frames):
                    echoes.append(echo := Echo(source, target, *path))
                    left[target] = _Channel(_remove(left[target].samples, samples[source], echo, ()))
    return echoes


def without_echoes(samples: Samples, channel: int, echoes: Sequence[Echo]) -> Samples:
    """One of the channels of shape (channels, n), less the `echoes` that reach it."""
    own = samples[channel]
    for echo in echoes:
        if echo.target == channel:
            back = [one for one in echoes if (one.source, one.target) == (channel, echo.source)]
            own = _remove(own, samples[echo.source], echo, back)
    return own


class _Channel:
    """One channel's samples, and what the search for echoes reads of them."""

    def __init__(self, samples: Samples) -> None:
        self.samples, self.spectra = samples, _spectra(samples)
        self._power = _power(self.spectra[:, _SPEECH_BINS])
        self.loudness = self._power.sum(axis=1)
        quiet = self.loudness <= np.quantile(self.loudness, 0.1)
        self._floor = _ABOVE_NOISE * self._power[quiet].mean(axis=0) + np.float32(_SILENCE)
        self.sounds = self.loudness > self._floor.sum()

    @cached_property
    def changes(self) -> Samples:
        """How the spectrum's fine detail changes from frame to frame, whatever the level."""
        levels = np.log(self._power + self._floor)
        detail = levels[:, 2:] - levels[:, :-2]
        return np.pad(detail[2:] - detail[:-2], ((1, 1), (0, 0)))


def _likely_lags(first: _Channel, second: _Channel) -> Iterator[int]:
    """By how many frames the second may follow the first, the likeliest lag first."""
    reach = min(_LONGEST_LAG, len(first.changes) - 1)
    size = -(-(len(first.changes) + reach) // 1024) * 1024
    one, other = (np.fft.rfft(channel.changes.T, size) for channel in (first, second))
    lags = np.arange(-reach, reach + 1)
    match = np.fft.irfft((one.conj() * other).sum(axis=0), size)[lags]
    bar = _STANDS_OUT * 1.4826 * np.median(np.abs(match))
    for _ in range(_CANDIDATES):
        if match[best := int(match.argmax())] <= bar:
            return
        yield int(lags[best])
        match[max(best - 2, 0) : best + 3] = 0


def _fit_path(source: _Channel, target: _Channel, lag: int) -> tuple[int, Spectra, Samples] | None:
    """An echo's delay, response and leak, if the target repeats the source `lag` frames later."""
    before, after = _delayed(source.changes, lag), target.changes
    products = [
        _smoothed(np.einsum("tf,tf->t", *pair))
        for pair in ((before, after), (before, before), (after, after))
    ]
    alike = products[0] > _ALIKE * np.sqrt(products[1] * products[2])
    is_louder = _smoothed(target.loudness) < _FAINTER * _smoothed(_delayed(source.loudness, lag))
    chances = _delayed(source.sounds, lag) & target.sounds & is_louder
    alone = alike & chances  # The frames in which the target holds the echo and little else.
    if alone.sum() < max(_FEWEST_FRAMES, _FEWEST_SHARE * chances.sum()):
        return None
    crossed = target.spectra[alone] * _delayed(source.spectra, lag)[alone].conj()
    offset = int(np.abs(np.fft.irfft((crossed / (np.abs(crossed) + _SILENCE)).sum(axis=0))).argmax())
    delay = lag * HOP + (offset + HOP) % _FRAME - HOP
    reference = _spectra(_delayed(source.samples, delay))
    said, heard = reference[alone], target.spectra[alone]
    # Where the target is the louder, it is the source that hears an echo.
    residue, is_fainter = heard, _power(heard) < _FAINTER * _power(said)
    for _ in range(3):  # Reweighted least squares, in which frames with overlapping speech count for little.
        weights = is_fainter / (_power(residue).sum(axis=1, keepdims=True) + _SILENCE)
        response = (weights * heard * said.conj()).sum(axis=0) / ((weights * _power(said)).sum(axis=0) + 1e-9)
        residue = heard - response * said
    ringing = _ringing(_bands(reference))[alone] + _SILENCE
    # Only where the source is loud in a band does the residue say more than the target's noise.
    shares = np.where(
        ringing >= np.quantile(ringing, 0.6, axis=0), _bands(residue * is_fainter) / ringing, np.nan
    )
    leak = np.minimum(np.nanquantile(shares, 0.7, axis=0), _FAINTER)
    return delay, response.astype(np.complex64), leak.astype(np.float32)


def _remove(samples: Samples, source: Samples, echo: Echo, back: Sequence[Echo]) -> Samples:
    """The samples less one echo of `source`. Frames that hold nothing else become silence.

    The source may itself hear this channel, by the paths `back`, and subtracting it brings that in again.
    """
    heard, said = _spectra(samples), _spectra(_delayed(source, echo.delay))
    residue = heard - echo.response * said
    added = _power(residue).sum(axis=1) > 4 * _power(heard).sum(axis=1)
    residue[added] = heard[added]
    power, expected = _bands(residue), echo.leak * _ringing(_bands(said))
    for path in back:
        if abs(delay := echo.delay + path.delay) > HOP:
            expected += _bands(echo.response * path.response * _spectra(_delayed(samples, delay)))
    speech = slice(0, _SPEECH_BINS.stop // _BINS_A_BAND + 1)
    unexplained = (power * (power > _MARGIN * expected))[:, speech].sum(axis=1)
    is_own = unexplained > _OWN_SHARE * power[:, speech].sum(axis=1)
    lasting = _smoothed(is_own, _OWN_FRAMES) >= _OWN_FRAMES
    kept = _smoothed(lasting, _OWN_FRAMES + 2 * _HANGOVER) > 0
    gains = np.sqrt((1 - expected / (power + _SILENCE)).clip(0.01)) * kept[:, None]
    residue[:, 1:] *= np.repeat(gains, _BINS_A_BAND, axis=1)
    residue[:, 0] *= gains[:, 0]
    frames = np.fft.irfft(residue).astype(np.float32) * _WINDOW
    return (frames[:-1, HOP:] + frames[1:, :HOP]).ravel()[: len(samples)]


def _spectra(samples: Samples) -> Spectra:
    """Shape (frames, bins). Frame `i` is centred on sample `i * HOP`."""
    padded = np.pad(samples, (HOP, HOP + -len(samples) % HOP))
    return np.fft.rfft(sliding_window_view(padded, _FRAME)[::HOP] * _WINDOW).astype(np.complex64, copy=False)


def _power(spectra: Spectra) -> Samples:
    return spectra.real**2 + spectra.imag**2


def _bands(spectra: Spectra) -> Samples:
    return _power(spectra[:, 1:]).reshape(len(spectra), -1, _BINS_A_BAND).sum(axis=2)


def _ringing(power: Samples) -> Samples:
    """Each band's power, raised to the next frame's and to what a room would keep of the earlier ones."""
    slope = -np.log(_DECAY) * np.arange(len(power))[:, None]
    levels = np.log(np.maximum(power, _delayed(power, -1)) + 1e-30)
    return np.exp(np.maximum.accumulate(levels + slope) - slope).astype(np.float32)


def _delayed(values: np.ndarray, steps: int) -> np.ndarray:
    """The values so many steps later along their first axis, with zeros where they begin or end."""
    moved, count = np.zeros_like(values), max(len(values) - abs(steps), 0)
    moved[max(steps, 0) :][:count] = values[max(-steps, 0) :][:count]
    return moved


def _smoothed(values: np.ndarray, width: int = _SYLLABLE) -> np.ndarray:
    """The sum of `width` values around each."""
    return np.convolve(values, np.ones(width))[width // 2 :][: len(values)]
