"""What training hides from a network. It is drawn from the fit's own generator, never from torch's."""

from dataclasses import replace

import torch
from torch import Tensor

from nadakata.heads.networks.batches import Batch


def drop(x: Tensor, share: float, noise: torch.Generator | None) -> Tensor:
    """Dropout with one mask for all the steps of a row: neighbouring steps would fill each other's gaps."""
    if noise is None or not share:
        return x
    kept = _uniform(noise, len(x), *[1] * (x.ndim - 2), x.shape[-1]) >= share
    return x * (kept / (1 - share)).to(x.dtype)


def drop_tokens(weights: Tensor, share: float, noise: torch.Generator | None) -> Tensor:
    return weights if noise is None or not share else weights * (_uniform(noise, *weights.shape) >= share)


def mask_frames(batch: Batch, *, in_time: int, in_frequency: int, share: float) -> Batch:
    """SpecAugment (Park et al. 2019). Each mask zeroes up to `share` of a row's steps or of its columns."""
    frames, noise = batch.frames, batch.noise
    if frames is None or noise is None or not in_time + in_frequency:
        return batch
    _, steps, width = frames.shape
    times = _outside_spans(batch.lengths, steps, in_time, share, noise)
    bands = _outside_spans(torch.full_like(batch.lengths, width), width, in_frequency, share, noise)
    return replace(batch, frames=frames * (times[:, :, None] & bands[:, None]))


def _outside_spans(sizes: Tensor, places: int, spans: int, share: float, noise: torch.Generator) -> Tensor:
    sizes = sizes[:, None, None]
    lengths = (_uniform(noise, len(sizes), spans, 1) * share * sizes).round()
    starts = (_uniform(noise, len(sizes), spans, 1) * (sizes - lengths + 1)).floor()
    at = torch.arange(places, device=sizes.device)
    return ((at < starts) | (at >= starts + lengths)).all(dim=1)


def _uniform(noise: torch.Generator, *shape: int) -> Tensor:
    return torch.rand(shape, generator=noise, device=noise.device)
