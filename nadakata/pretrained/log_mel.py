"""Whisper's input: a log-mel spectrogram, 100 columns a second."""

import torch
from torch import Tensor
from torch.nn import functional
from torchaudio.functional import melscale_fbanks

from nadakata.core.audio import RATE, Samples

HOP = 160
_WINDOW = 400
_DECADES_KEPT = 8.0
# Every clip is brought to this level, usual for speech. Very quiet recordings then transcribe like
# loud ones, and the padding has one value, which is what lets clips share a silence tail.
PEAK = 1.2


class LogMel:
    def __init__(self, bands: int, device: torch.device) -> None:
        filters = melscale_fbanks(_WINDOW // 2 + 1, 0.0, RATE / 2, bands, RATE, "slaney", "slaney")
        self._filters = filters.to(device)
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
