"""The scalogram: the power of a Morlet wavelet transform, averaged over each step."""

import math
from itertools import groupby

import numpy as np
import torch
from torch import Tensor

from nadakata.acoustic.spectra.settings import Scalogram
from nadakata.core.audio import RATE

_RADIANS = 6.0  # that a wavelet turns through in one deviation of its envelope
_DEVIATIONS = 4.0


class Wavelets:
    """A wavelet's power changes no faster than its envelope, so it is taken about once a deviation."""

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
        """Shape (frames, bands). A sine wave of amplitude 1 reads 1 in its own band."""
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
