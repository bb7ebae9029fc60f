"""Filter banks: mel, Bark and chroma matrices with a row for each frequency of the FFT, and wavelets."""

import math
import warnings
from itertools import groupby

import numpy as np
import torch
from torch import Tensor
from torchaudio.functional import melscale_fbanks

from nadakata.acoustic.settings import Scalogram
from nadakata.core.audio import RATE

_BARK_BANDS = 21

_RADIANS = 6.0  # that a wavelet turns through in one deviation of its envelope
_DEVIATIONS = 4.0


def mel_filters(fft_size: int, bands: int, low_hz: float, high_hz: float, *, slaney: bool) -> Tensor:
    """Slaney's triangles of equal area, or HTK's of equal height."""
    norm, scale = ("slaney", "slaney") if slaney else (None, "htk")
    with warnings.catch_warnings(action="ignore"):  # A band narrower than the FFT's step reads as silent.
        return melscale_fbanks(fft_size // 2 + 1, low_hz, high_hz, bands, RATE, norm, scale)


def bark_filters(fft_size: int) -> Tensor:
    """Critical bands, weighted for equal loudness (Hermansky 1990)."""
    barks = 6 * np.arcsinh(np.fft.rfftfreq(fft_size, 1 / RATE) / 600)
    centres = np.linspace(0, barks[-1], _BARK_BANDS)
    above = barks[:, None] - centres
    masking = 10 ** np.minimum(0, np.minimum(above + 0.5, -2.5 * (above - 0.5)))
    squared = (600 * np.sinh(centres / 6)) ** 2
    loudness = (squared / (squared + 1.6e5)) ** 2 * (squared + 1.44e6) / (squared + 9.61e6)
    return torch.from_numpy(masking * loudness).float()


def chroma_filters(fft_size: int) -> Tensor:
    """Gaussian bumps round the 12 notes from C, fading away from the middle octaves (Ellis 2007)."""
    octaves = np.log2(np.arange(1, fft_size // 2 + 2) * RATE / fft_size / 27.5)
    octaves = np.concatenate([[octaves[0] - 1.5], octaves])
    widths, octaves = np.maximum(12 * np.diff(octaves), 1)[:, None], octaves[:-1, None]
    semitones = (12 * octaves - 3 - np.arange(12) + 6) % 12 - 6
    bumps = np.exp(-2 * (semitones / widths) ** 2)
    bumps *= np.exp(-0.5 * ((octaves - 5) / 2) ** 2) / np.linalg.norm(bumps, axis=1, keepdims=True)
    return torch.from_numpy(bumps).float()


def cosines(points: int, lags: int) -> Tensor:
    """From power at `points` even steps between 0 and half the rate, to its autocorrelation."""
    matrix = np.cos(np.outer(np.linspace(0, np.pi, points), np.arange(lags))) / (points - 1)
    matrix[[0, -1]] /= 2
    return torch.from_numpy(matrix)


class Wavelets:
    """The scalogram: the power of a Morlet wavelet transform, averaged over each step.

    A wavelet's power changes no faster than its envelope, so it is taken about once a deviation.
    """

    def __init__(self, settings: Scalogram, device: torch.device) -> None:
        self._hop = hop = settings.hop
        hertz = np.geomspace(settings.low_hz, settings.high_hz, settings.bands)
        deviations = _RADIANS * RATE / (2 * np.pi * hertz)
        self._margin = math.ceil(_DEVIATIONS * deviations[0]) + hop
        self.size = 2 * self._margin

        def stride(deviation: float) -> int:
            return max(n for n in range(1, hop + 1) if hop % n == 0 and n <= max(deviation, 1))

        self._groups = [
            (n, _morlets(np.array(list(run))).to(device)) for n, run in groupby(deviations, stride)
        ]

    def __call__(self, wave: Tensor) -> Tensor:
        """The power, (frames, bands). A sine wave of amplitude 1 reads 1 in its own band."""
        frames, powers = (len(wave) - self.size) // self._hop + 1, []
        for stride, wavelets in self._groups:
            first = self._margin - (self._hop - stride) // 2 - len(wavelets) // 2
            around = wave[first:].unfold(0, len(wavelets), stride)[: frames * self._hop // stride]
            squares = (around.contiguous() @ wavelets).square_()
            powers.append(squares.view(frames, -1, wavelets.shape[1] // 2).sum(1) * (stride / self._hop))
        return torch.cat(powers, dim=1)


def _morlets(deviations: np.ndarray) -> Tensor:
    """Shape (samples, wavelets' real parts and then their imaginary parts)."""
    reach = math.ceil(_DEVIATIONS * deviations.max())
    times = np.arange(-reach, reach + 1)[:, None] / deviations
    envelopes = np.exp(-(times**2) / 2)
    wavelets = 2 * envelopes / envelopes.sum(0) * np.exp(1j * _RADIANS * times)
    return torch.from_numpy(np.hstack([wavelets.real, wavelets.imag])).float()
