"""Layers over padded steps of shape (rows, steps, width), and the dropout and masking of training.

No real step ever depends on padding. Noise is drawn from the fit's own generator, never from torch's.
"""

from dataclasses import replace

import torch
from torch import Tensor, nn
from torch.nn import functional

from nadakata.heads.networks.batches import PaddedBatch

_HEAD_WIDTH = 32


def real_steps(lengths: Tensor, steps: int) -> Tensor:
    """The mask, (rows, steps), that is False in the padding."""
    return torch.arange(steps, device=lengths.device) < lengths[:, None]


def shortened(lengths: Tensor, stride: int) -> Tensor:
    """The rows' lengths after a layer with this `stride`."""
    return (lengths + stride - 1) // stride


def average_steps(x: Tensor, lengths: Tensor, stride: int) -> tuple[Tensor, Tensor]:
    """The mean of every `stride` steps, and the new lengths."""
    if stride == 1:
        return x, lengths
    x = functional.pad(x, (0, 0, 0, -x.shape[1] % stride))
    return x.unflatten(1, (-1, stride)).mean(dim=2), shortened(lengths, stride)


class StepLayer(nn.Module):
    """A layer from steps to steps.

    `forward(x, lengths)` gives steps of `width` values, and their new lengths.

    `cells` is about the most values that it holds for a step of its input.
    """

    width: int
    cells: int


class LayerMix(StepLayer):
    """A learnt weighted mean of an encoder's layers, which lie side by side in each frame."""

    def __init__(self, width: int, layers: int) -> None:
        super().__init__()
        self.width, self.cells = width // layers, width
        self.logits = nn.Parameter(torch.zeros(layers))

    def forward(self, x: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        # Adam moves each number at one pace, which is too slow for so few: hence the factor.
        shares = (10 * self.logits).softmax(dim=0)
        return (x.unflatten(2, (len(shares), -1)) * shares[:, None]).sum(dim=2), lengths


class Recurrent(StepLayer):
    """An LSTM. Rows are reversed within their own length, because packed rows miss the fast CPU kernel."""

    def __init__(self, width: int, units: int, *, bidirectional: bool) -> None:
        super().__init__()
        self.directions = nn.ModuleList(
            nn.LSTM(width, units, batch_first=True) for _ in range(1 + bidirectional)
        )
        self.width = units * len(self.directions)
        self.cells = width + 4 * self.width
        for name, bias in self.named_parameters():
            if "bias_ih" in name:
                nn.init.ones_(bias[units : 2 * units])  # The forget gate starts open.

    def forward(self, x: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        forwards = self.directions[0](x)[0]
        if len(self.directions) == 1:
            return forwards, lengths
        rows, steps, _ = x.shape
        mirrored = (lengths[:, None] - 1 - torch.arange(steps, device=x.device)) % steps
        indices = (mirrored + steps * torch.arange(rows, device=x.device)[:, None]).flatten()

        def reverse(values: Tensor) -> Tensor:
            return values.flatten(0, 1).index_select(0, indices).unflatten(0, (rows, steps))

        return torch.cat([forwards, reverse(self.directions[1](reverse(x))[0])], dim=2), lengths


class SelfAttention(StepLayer):
    """Multi-head scaled dot-product attention, added to its input."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.width, self.cells = width, width + 3 * heads * _HEAD_WIDTH
        self.norm = nn.LayerNorm(width)
        self.project = nn.Linear(width, 3 * heads * _HEAD_WIDTH)
        self.join = nn.Linear(heads * _HEAD_WIDTH, width)

    def forward(self, x: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        parts = self.project(self.norm(x)).unflatten(2, (3, -1, _HEAD_WIDTH)).permute(2, 0, 3, 1, 4)
        real = real_steps(lengths, x.shape[1])[:, None, None]
        attended = functional.scaled_dot_product_attention(parts[0], parts[1], parts[2], attn_mask=real)
        return x + self.join(attended.transpose(1, 2).flatten(2)), lengths


class DenseLayers(nn.Module):
    """Dropout, a linear layer and a ReLU for each of `sizes`, over rows or over each of their steps."""

    def __init__(self, width: int, sizes: tuple[int, ...], dropout: float) -> None:
        super().__init__()
        widths = (width, *sizes)
        self.width, self._dropout = widths[-1], dropout
        self.layers = nn.ModuleList(map(nn.Linear, widths, sizes))

    def forward(self, x: Tensor, noise: torch.Generator | None, *, drop_input: bool = True) -> Tensor:
        for index, layer in enumerate(self.layers):
            x = layer(drop(x, self._dropout, noise) if index or drop_input else x).relu()
        return x


def drop(x: Tensor, share: float, noise: torch.Generator | None) -> Tensor:
    """Dropout with one mask for all the steps of a row: neighbouring steps would fill each other's gaps."""
    if noise is None or not share:
        return x
    kept = _uniform(noise, len(x), *[1] * (x.ndim - 2), x.shape[-1]) >= share
    return x * (kept / (1 - share)).to(x.dtype)


def drop_tokens(weights: Tensor, share: float, noise: torch.Generator | None) -> Tensor:
    """Token dropout: the tokens' `weights`, with a `share` of them set to zero."""
    return weights if noise is None or not share else weights * (_uniform(noise, *weights.shape) >= share)


def mask_frames(batch: PaddedBatch, *, in_time: int, in_frequency: int, share: float) -> PaddedBatch:
    """SpecAugment (Park et al. 2019). Each mask zeroes up to `share` of a row's steps or of its columns."""
    frames, noise = batch.frames, batch.noise
    if frames is None or noise is None or not in_time + in_frequency:
        return batch
    _, steps, width = frames.shape
    times = _outside_spans(batch.lengths, steps, in_time, share, noise)
    bands = _outside_spans(torch.full_like(batch.lengths, width), width, in_frequency, share, noise)
    return replace(batch, frames=frames * (times[:, :, None] & bands[:, None]))


def _outside_spans(sizes: Tensor, length: int, spans: int, share: float, noise: torch.Generator) -> Tensor:
    sizes = sizes[:, None, None]
    lengths = (_uniform(noise, len(sizes), spans, 1) * share * sizes).round()
    starts = (_uniform(noise, len(sizes), spans, 1) * (sizes - lengths + 1)).floor()
    at = torch.arange(length, device=sizes.device)
    return ((at < starts) | (at >= starts + lengths)).all(dim=1)


def _uniform(noise: torch.Generator, *shape: int) -> Tensor:
    return torch.rand(shape, generator=noise, device=noise.device)
