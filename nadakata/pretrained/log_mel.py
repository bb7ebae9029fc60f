"""Whisper's input: a log-mel spectrogram, 100 columns a second."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from nadakata.core.audio import RATE, Samples

HOP = 160
_WINDOW = 400
_DECADES_KEPT = 8.0
# Every clip is brought to this level, usual for speech. Very quiet recordings then transcribe like
# loud ones, and the padding has one value, which is what lets clips share a silence tail.
PEAK = 1.2
# Slaney's mel scale is linear up to a knee at 1 kHz, and logarithmic above it.
_KNEE_HZ, _HZ_A_MEL, _LOG_STEP = 1000.0, 200 / 3, math.log(6.4) / 27


def mel_filters(bands: int) -> Tensor:
    """Slaney's triangles of equal area: (frequencies, bands).

    They have the bits of torchaudio's, on which released models were trained. Importing torchaudio takes
    time, and fails beside a torch that it was not built for.
    """
    knee = _KNEE_HZ / _HZ_A_MEL
    mels = torch.linspace(0, knee + math.log(RATE / 2 / _KNEE_HZ) / _LOG_STEP, bands + 2)
    edges = torch.where(mels < knee, _HZ_A_MEL * mels, _KNEE_HZ * (_LOG_STEP * (mels - knee)).exp())
    above, widths = torch.linspace(0, RATE // 2, _WINDOW // 2 + 1)[:, None] - edges, edges.diff()
    triangles = torch.minimum(above[:, :-2] / widths[:-1], -above[:, 2:] / widths[1:]).clamp_min(0)
    return triangles * (2 / (edges[2:] - edges[:-2]))


class LogMel:
    def __init__(self, bands: int, device: torch.device) -> None:
        self._filters = mel_filters(bands).to(device)
        self._window = torch.hann_window(_WINDOW, device=device)

    def __call__(self, samples: Samples, columns: int) -> Tensor:
        """Shape (columns, bands), with silence after the samples."""
        wave = torch.tensor(samples, device=self._window.device)
        wave /= wave.abs().max().clamp_min(1e-9)
        wave = functional.pad(wave, (0, columns * HOP - len(wave)))
        spectrum = torch.stft(wave, _WINDOW, HOP, window=self._window, return_complex=True).T[:columns]
        power = spectrum.real.square() + spectrum.imag.square()
        decades = (power @ self._filters).clamp_min_(1e-10).log10_()
        return decades.sub_(decades.max()).clamp_min_(-_DECADES_KEPT).div_(4).add_(PEAK)
