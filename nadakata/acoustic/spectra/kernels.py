"""Each spectral feature as a function from samples to frames, on one device."""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional
from torchaudio.functional import create_dct

from nadakata.acoustic.spectra import filters, settings
from nadakata.acoustic.spectra.prediction import cepstrum, levinson, line_frequencies
from nadakata.acoustic.spectra.spectral_set import MFCC, Spectral
from nadakata.acoustic.spectra.wavelets import Wavelets
from nadakata.core.audio import RATE

_FLOOR = 1e-10
_ROLL_OFF = 0.85

Transform = Callable[[Tensor], Tensor]


class Kernel(NamedTuple):
    """`run` gives a row for every `size` samples that begin a whole number of `hop`s into a wave."""

    size: int
    hop: int
    run: Transform


@lru_cache(maxsize=32)
def make_kernel(extractor: settings.Framed | Spectral, device: torch.device) -> Kernel:
    if isinstance(extractor, Spectral):
        return _spectral_set(device)
    if isinstance(extractor, settings.Scalogram):
        wavelets = Wavelets(extractor, device)
        return Kernel(wavelets.size, extractor.hop, lambda wave: _decibels(wavelets(wave)))
    assert isinstance(extractor, settings.Windowed)
    power, transform = _power(extractor, device), _of_power(extractor, device)
    return power._replace(run=lambda wave: transform(power.run(wave)))


def _power(extractor: settings.Windowed, device: torch.device) -> Kernel:
    size, hop, length = extractor.fft_size, extractor.hop, round(extractor.window * RATE)
    hamming = isinstance(extractor, settings.FilterBanks | settings.Predicted | settings.Plp)
    window = (torch.hamming_window if hamming else torch.hann_window)(length, device=device)
    window = functional.pad(window, ((size - length) // 2, (size - length + 1) // 2))
    emphasis = getattr(extractor, "emphasis", 0.0)

    def run(wave: Tensor) -> Tensor:
        if emphasis:
            wave = torch.sub(wave[1:-1], wave[:-2], alpha=emphasis)
        squares = torch.view_as_real(torch.fft.rfft(wave.unfold(0, size, hop) * window)).square_()
        return squares[..., 0] + squares[..., 1]

    return Kernel(size + 2 * bool(emphasis), hop, run)


def _of_power(extractor: settings.Windowed, device: torch.device) -> Transform:
    size = extractor.fft_size
    match extractor:
        case settings.LogMel() | settings.FilterBanks() | settings.Mfcc():
            slaney = not isinstance(extractor, settings.FilterBanks)
            mel = filters.mel_filters(
                size, extractor.bands, extractor.low_hz, extractor.high_hz, slaney=slaney
            )
            mel = mel.to(device)
            if not isinstance(extractor, settings.Mfcc):
                return lambda power: _decibels(power @ mel)
            dct = create_dct(extractor.coefficients, extractor.bands, "ortho").to(device)
            return lambda power: _decibels(power @ mel) @ dct
        case settings.Chroma():
            notes = filters.chroma_filters(size).to(device)
            return lambda power: functional.normalize(power @ notes, math.inf, dim=1, eps=_FLOOR)
        case settings.Plp():
            return _perceptual_prediction(extractor, device)
        case settings.Predicted():
            return _linear_prediction(extractor, device)
    return _decibels


def _linear_prediction(extractor: settings.Predicted, device: torch.device) -> Transform:
    lags = filters.cosines(extractor.fft_size // 2 + 1, extractor.order + 1).to(device)

    def run(power: Tensor) -> Tensor:
        predictor = levinson(lags.T @ power.double().T)
        if isinstance(extractor, settings.Lpcc):
            return cepstrum(predictor, extractor.coefficients).T.float()
        if isinstance(extractor, settings.Lsf):
            return (line_frequencies(predictor).T * (RATE / 2 / math.pi)).float()
        return predictor.coefficients.T.float()

    return run


def _perceptual_prediction(extractor: settings.Plp, device: torch.device) -> Transform:
    bands = filters.bark_filters(extractor.fft_size).to(device)
    bands[:, 0], bands[:, -1] = bands[:, 1], bands[:, -2]  # The outer two reach past the spectrum's ends.
    lags = filters.cosines(bands.shape[1], extractor.order + 1).to(device)

    def run(power: Tensor) -> Tensor:
        loudness = (power @ bands).clamp_min_(_FLOOR).pow_(1 / 3)
        return cepstrum(levinson(lags.T @ loudness.double().T), extractor.coefficients).T.float()

    return run


def _spectral_set(device: torch.device) -> Kernel:
    """MFCCs, centroid, roll-off and flux, and last the frame's level. Flux looks one frame back."""
    spectrum, mfcc = _power(MFCC, device), _of_power(MFCC, device)
    hertz = torch.linspace(0, RATE / 2, MFCC.fft_size // 2 + 1, device=device)

    def run(wave: Tensor) -> Tensor:
        power = spectrum.run(wave[: -MFCC.hop])
        cepstra, energy = mfcc(power[1:]), power.sum(1).clamp_min_(_FLOOR)
        magnitude = power.sqrt_()
        below = magnitude[1:].cumsum(1)
        centroid = magnitude[1:] @ hertz / below[:, -1].clamp_min(_FLOOR)
        rolloff = hertz[torch.searchsorted(below, _ROLL_OFF * below[:, -1:])[:, 0]]
        flux = torch.linalg.vector_norm(magnitude.div_(energy.sqrt()[:, None]).diff(dim=0), dim=1)
        return torch.column_stack([cepstra, centroid, rolloff, flux, _decibels(energy[1:])])

    return Kernel(spectrum.size + 2 * MFCC.hop, MFCC.hop, run)


def _decibels(power: Tensor) -> Tensor:
    return power.clamp_min_(_FLOOR).log10_().mul_(10)
