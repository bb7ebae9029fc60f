"""Measuring the pieces of many clips as one wave, in which no frame reaches from a clip into the next."""

from collections.abc import Sequence
from math import ceil

import numpy as np
import torch
from torch import Tensor

from nadakata.acoustic.spectra.frames import DELTA_REACH, Frames, delta_order, with_deltas
from nadakata.acoustic.spectra.kernels import Kernel, make_kernel
from nadakata.acoustic.spectra.pieces import Piece
from nadakata.acoustic.spectra.settings import Framed
from nadakata.acoustic.spectra.spectral_set import Spectral
from nadakata.core.audio import Samples
from nadakata.pretrained.lanes import InferenceThreads

# Samples in all the frames of a batch. On a CPU they should stay in the cache; a GPU wants many.
_BATCH_SAMPLES = {"cpu": 1 << 18, "cuda": 1 << 25}
_FEWEST_FRAMES = 256


def measure_pieces(
    extractor: Framed | Spectral, pieces: Sequence[Piece], device: torch.device, lanes: InferenceThreads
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
    frames = _run(kernel, torch.from_numpy(wave), device, lanes).numpy()
    return [
        with_deltas(frames[row : row + len(need)], order)[own.start - need.start : own.stop - need.start]
        for row, need, own in zip(rows, needed, owned, strict=True)
    ]


def _packed(pieces: Sequence[Piece], needed: Sequence[range], kernel: Kernel) -> tuple[Samples, list[int]]:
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


def _run(kernel: Kernel, wave: Tensor, device: torch.device, lanes: InferenceThreads) -> Tensor:
    size, hop = kernel.size, kernel.hop
    count = max(_BATCH_SAMPLES[device.type] // size, _FEWEST_FRAMES)
    batches = [wave[at : at + (count - 1) * hop + size] for at in range(0, len(wave) - size + 1, count * hop)]
    return torch.cat(lanes.map(lambda batch: kernel.run(batch.to(device)).cpu(), batches))
