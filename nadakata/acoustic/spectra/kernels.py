"""Computing spectral features in torch: each one is a kernel from samples to frames, on one device."""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torchaudio.functional import create_dct

from nadakata.acoustic import settings
from nadakata.acoustic.settings import MFCC
from nadakata.acoustic.spectra import filter_banks
from nadakata.acoustic.spectra.filter_banks import Wavelets
from nadakata.acoustic.spectra.frames import DELTA_REACH, Frames, SpectralChunk, delta_order, with_deltas
from nadakata.acoustic.spectra.linear_prediction import cepstrum, levinson, line_frequencies
from nadakata.core.audio import RATE, Samples
from nadakata.pretrained.threads import InferenceThreads

_FLOOR = 1e-10
_ROLL_OFF = 0.85

Transform = Callable[[Tensor], Tensor]

# Samples in all the frames of a batch. On a CPU they should stay in the cache; a GPU wants many.
_BATCH_SAMPLES = {"cpu": 1 << 18, "cuda": 1 << 25}
_FEWEST_FRAMES = 256


class Kernel(NamedTuple):
    """One feature's function from a wave to its frames.

    `run` gives a row for every `size` samples that begin a whole number of `hop`s into a wave.
    """

    size: int
    hop: int
    run: Transform


def spectral_frames(
    feature: settings.Framed | settings.Spectral,
    chunks: Sequence[SpectralChunk],
    device: torch.device,
    threads: InferenceThreads,
) -> list[Frames]:
    """The frames that are centred in each chunk.

    The chunks of many clips are packed into one wave, in which no frame reaches from a clip into the next.
    """
    kernel, order = make_kernel(feature, device), delta_order(feature)
    hop, reach = kernel.hop, order * DELTA_REACH
    owned = [range(math.ceil(chunk.first / hop), math.ceil(chunk.end / hop)) for chunk in chunks]
    ends = [math.ceil((chunk.origin + len(chunk.samples)) / hop) for chunk in chunks]
    needed = [
        range(max(own.start - reach, 0), min(own.stop + reach, end))
        for own, end in zip(owned, ends, strict=True)
    ]
    wave, rows = _packed(chunks, needed, kernel)
    frames = _run(kernel, torch.from_numpy(wave), device, threads).numpy()
    return [
        with_deltas(frames[row : row + len(need)], order)[own.start - need.start : own.stop - need.start]
        for row, need, own in zip(rows, needed, owned, strict=True)
    ]


def _packed(
    chunks: Sequence[SpectralChunk], needed: Sequence[range], kernel: Kernel
) -> tuple[Samples, list[int]]:
    """The wave, and the row of each chunk's first frame."""
    size, hop = kernel.size, kernel.hop
    *rows, total = np.cumsum([0, *(len(need) + (size - 1) // hop for need in needed)]).tolist()
    wave = np.zeros((total - 1) * hop + size, np.float32)
    for chunk, need, row in zip(chunks, needed, rows, strict=True):
        first = need.start * hop - size // 2 - chunk.origin
        samples = chunk.samples[max(first, 0) : first + (len(need) - 1) * hop + size]
        position = row * hop + max(-first, 0)
        wave[position : position + len(samples)] = samples
    return wave, rows


def _run(kernel: Kernel, wave: Tensor, device: torch.device, threads: InferenceThreads) -> Tensor:
    size, hop = kernel.size, kernel.hop
    count = max(_BATCH_SAMPLES[device.type] // size, _FEWEST_FRAMES)
    batches = [wave[at : at + (count - 1) * hop + size] for at in range(0, len(wave) - size + 1, count * hop)]
    return torch.cat(threads.map(lambda batch: kernel.run(batch.to(device)).cpu(), batches))


@lru_cache(maxsize=32)
def make_kernel(feature: settings.Framed | settings.Spectral, device: torch.device) -> Kernel:
    """The kernel of `feature`, with its matrices on `device`."""
    if isinstance(feature, settings.Spectral):
        return _spectral_set(device)
    if isinstance(feature, settings.Scalogram):
        wavelets = Wavelets(feature, device)
        return Kernel(wavelets.size, feature.hop, lambda wave: _decibels(wavelets(wave)))
    assert isinstance(feature, settings.Windowed)
    power, transform = _power(feature, device), _of_power(feature, device)
    return power._replace(run=lambda wave: transform(power.run(wave)))


def _power(feature: settings.Windowed, device: torch.device) -> Kernel:
    size, hop, length = feature.fft_size, feature.hop, round(feature.window * RATE)
    hamming = isinstance(feature, settings.FilterBanks | settings.Predicted | settings.Plp)
    window = (torch.hamming_window if hamming else torch.hann_window)(length, device=device)
    window = functional.pad(window, ((size - length) // 2, (size - length + 1) // 2))
    emphasis = getattr(feature, "emphasis", 0.0)

    def run(wave: Tensor) -> Tensor:
        if emphasis:
            wave = torch.sub(wave[1:-1], wave[:-2], alpha=emphasis)
        squares = torch.view_as_real(torch.fft.rfft(wave.unfold(0, size, hop) * window)).square_()
        return squares[..., 0] + squares[..., 1]

    return Kernel(size + 2 * bool(emphasis), hop, run)


def _of_power(feature: settings.Windowed, device: torch.device) -> Transform:
    size = feature.fft_size
    match feature:
        case settings.LogMel() | settings.FilterBanks() | settings.Mfcc():
            slaney = not isinstance(feature, settings.FilterBanks)
            mel = filter_banks.mel_filters(
                size, feature.bands, feature.low_hz, feature.high_hz, slaney=slaney
            )
            mel = mel.to(device)
            if not isinstance(feature, settings.Mfcc):
                return lambda power: _decibels(power @ mel)
            dct = create_dct(feature.coefficients, feature.bands, "ortho").to(device)
            return lambda power: _decibels(power @ mel) @ dct
        case settings.Chroma():
            notes = filter_banks.chroma_filters(size).to(device)
            return lambda power: functional.normalize(power @ notes, math.inf, dim=1, eps=_FLOOR)
        case settings.Plp():
            return _perceptual_prediction(feature, device)
        case settings.Predicted():
            return _linear_prediction(feature, device)
    return _decibels


def _linear_prediction(feature: settings.Predicted, device: torch.device) -> Transform:
    lags = filter_banks.cosines(feature.fft_size // 2 + 1, feature.order + 1).to(device)

    def run(power: Tensor) -> Tensor:
        predictor = levinson(lags.T @ power.double().T)
        if isinstance(feature, settings.Lpcc):
            return cepstrum(predictor, feature.coefficients).T.float()
        if isinstance(feature, settings.Lsf):
            return (line_frequencies(predictor).T * (RATE / 2 / math.pi)).float()
        return predictor.coefficients.T.float()

    return run


def _perceptual_prediction(feature: settings.Plp, device: torch.device) -> Transform:
    bands = filter_banks.bark_filters(feature.fft_size).to(device)
    bands[:, 0], bands[:, -1] = bands[:, 1], bands[:, -2]  # The outer two reach past the spectrum's ends.
    lags = filter_banks.cosines(bands.shape[1], feature.order + 1).to(device)

    def run(power: Tensor) -> Tensor:
        loudness = (power @ bands).clamp_min_(_FLOOR).pow_(1 / 3)
        return cepstrum(levinson(lags.T @ loudness.double().T), feature.coefficients).T.float()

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
