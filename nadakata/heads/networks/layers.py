"""Layers over padded steps of shape (rows, steps, width). No real step ever depends on padding."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from nadakata.heads.networks.noise import drop

_HEAD_WIDTH = 32


def real_steps(lengths: Tensor, steps: int) -> Tensor:
    return torch.arange(steps, device=lengths.device) < lengths[:, None]


def shortened(lengths: Tensor, stride: int) -> Tensor:
    return (lengths + stride - 1) // stride


def average_steps(x: Tensor, lengths: Tensor, stride: int) -> tuple[Tensor, Tensor]:
    if stride == 1:
        return x, lengths
    x = functional.pad(x, (0, 0, 0, -x.shape[1] % stride))
    return x.unflatten(1, (-1, stride)).mean(dim=2), shortened(lengths, stride)


class StepLayer(nn.Module):
    """`forward(x, lengths)` gives steps of `width` values, and their new lengths.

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
        places = (mirrored + steps * torch.arange(rows, device=x.device)[:, None]).flatten()

        def reverse(values: Tensor) -> Tensor:
            return values.flatten(0, 1).index_select(0, places).unflatten(0, (rows, steps))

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
        for place, layer in enumerate(self.layers):
            x = layer(drop(x, self._dropout, noise) if place or drop_input else x).relu()
        return x
