"""Matrices that turn a power spectrum into bands. Each has a row for each frequency of the FFT."""

import warnings

import numpy as np
import torch
from torch import Tensor
from torchaudio.functional import melscale_fbanks

from nadakata.core.audio import RATE

_BARK_BANDS = 21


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
