"""Each spectral feature as a function from samples to frames, on one device."""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache
from math import ceil
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torchaudio.functional import create_dct

from nadakata.acoustic import settings
from nadakata.acoustic.settings import MFCC, Framed, Spectral
from nadakata.acoustic.spectra import filter_banks
from nadakata.acoustic.spectra.filter_banks import Wavelets
from nadakata.acoustic.spectra.frames import DELTA_REACH, Frames, SpectralChunk, delta_order, with_deltas
from nadakata.acoustic.spectra.linear_prediction import cepstrum, levinson, line_frequencies
from nadakata.core.audio import RATE, Samples
from nadakata.pretrained.threads import InferenceThreads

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
            mel = filter_banks.mel_filters(
                size, extractor.bands, extractor.low_hz, extractor.high_hz, slaney=slaney
            )
            mel = mel.to(device)
            if not isinstance(extractor, settings.Mfcc):
                return lambda power: _decibels(power @ mel)
            dct = create_dct(extractor.coefficients, extractor.bands, "ortho").to(device)
            return lambda power: _decibels(power @ mel) @ dct
        case settings.Chroma():
            notes = filter_banks.chroma_filters(size).to(device)
            return lambda power: functional.normalize(power @ notes, math.inf, dim=1, eps=_FLOOR)
        case settings.Plp():
            return _perceptual_prediction(extractor, device)
        case settings.Predicted():
            return _linear_prediction(extractor, device)
    return _decibels


def _linear_prediction(extractor: settings.Predicted, device: torch.device) -> Transform:
    lags = filter_banks.cosines(extractor.fft_size // 2 + 1, extractor.order + 1).to(device)

    def run(power: Tensor) -> Tensor:
        predictor = levinson(lags.T @ power.double().T)
        if isinstance(extractor, settings.Lpcc):
            return cepstrum(predictor, extractor.coefficients).T.float()
        if isinstance(extractor, settings.Lsf):
            return (line_frequencies(predictor).T * (RATE / 2 / math.pi)).float()
        return predictor.coefficients.T.float()

    return run


def _perceptual_prediction(extractor: settings.Plp, device: torch.device) -> Transform:
    bands = filter_banks.bark_filters(extractor.fft_size).to(device)
    bands[:, 0], bands[:, -1] = bands[:, 1], bands[:, -2]  # The outer two reach past the spectrum's ends.
    lags = filter_banks.cosines(bands.shape[1], extractor.order + 1).to(device)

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


# Samples in all the frames of a batch. On a CPU they should stay in the cache; a GPU wants many.
_BATCH_SAMPLES = {"cpu": 1 << 18, "cuda": 1 << 25}
_FEWEST_FRAMES = 256


def spectral_frames(
    extractor: Framed | Spectral,
    pieces: Sequence[SpectralChunk],
    device: torch.device,
    threads: InferenceThreads,
) -> list[Frames]:
    """The frames that are centred in each piece."""
    kernel, order = make_kernel(extractor, device), delta_order(extractor)
    hop, reach = kernel.hop, order * DELTA_REACH
    owned = [range(ceil(piece.first / hop), ceil(piece.end / hop)) for piece in pieces]
    ends = [ceil((piece.origin + len(piece.samples)) / hop) for piece in pieces]
    needed = [
        range(max(own.start - reach, 0), min(own.stop + reach, end))
        for own, end in zip(owned, ends, strict=True)
    ]
    wave, rows = _packed(pieces, needed, kernel)
    frames = _run(kernel, torch.from_numpy(wave), device, threads).numpy()
    return [
        with_deltas(frames[row : row + len(need)], order)[own.start - need.start : own.stop - need.start]
        for row, need, own in zip(rows, needed, owned, strict=True)
    ]


def _packed(
    pieces: Sequence[SpectralChunk], needed: Sequence[range], kernel: Kernel
) -> tuple[Samples, list[int]]:
    """The wave, and the row of each piece's first frame."""
    size, hop = kernel.size, kernel.hop
    *rows, total = np.cumsum([0, *(len(need) + (size - 1) // hop for need in needed)]).tolist()
    wave = np.zeros((total - 1) * hop + size, np.float32)
    for piece, need, row in zip(pieces, needed, rows, strict=True):
        first = need.start * hop - size // 2 - piece.origin
        samples = piece.samples[max(first, 0) : first + (len(need) - 1) * hop + size]
        place = row * hop + max(-first, 0)
        wave[place : place + len(samples)] = samples
    return wave, rows


def _run(kernel: Kernel, wave: Tensor, device: torch.device, threads: InferenceThreads) -> Tensor:
    size, hop = kernel.size, kernel.hop
    count = max(_BATCH_SAMPLES[device.type] // size, _FEWEST_FRAMES)
    batches = [wave[at : at + (count - 1) * hop + size] for at in range(0, len(wave) - size + 1, count * hop)]
    return torch.cat(threads.map(lambda batch: kernel.run(batch.to(device)).cpu(), batches))
