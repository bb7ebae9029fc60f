"""Pooling over time: one vector of a row's steps. Each takes (rows, steps, width) and the rows' lengths."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor, nn

from nadakata.heads.networks.layers import real_steps

_ORDERED_PARTS = 4
_ATTENTION_WIDTH = 64


class StepPooling(nn.Module):
    """The base of the poolings. Its result holds `copies` values for each value of a step."""

    copies = 1

    def __init__(self, width: int) -> None:
        super().__init__()


class Maximum(StepPooling):
    """The largest of each value over the steps."""

    def forward(self, x: Tensor, lengths: Tensor) -> Tensor:
        return _without_padding(x, lengths).max(dim=1).values


class Average(StepPooling):
    """The mean over the steps."""

    def forward(self, x: Tensor, lengths: Tensor) -> Tensor:
        return (x * (real_steps(lengths, x.shape[1]) / lengths[:, None])[..., None]).sum(dim=1)


class Statistics(Average):
    """The mean and the standard deviation."""

    copies = 2

    def forward(self, x: Tensor, lengths: Tensor) -> Tensor:
        mean = super().forward(x, lengths)
        variance = super().forward((x - mean[:, None]).square(), lengths)
        return torch.cat([mean, (variance + 1e-5).sqrt()], dim=1)


class Attention(StepPooling):
    """A weighted mean, with a learnt weight for each step, or with `each_feature` for each of its values."""

    def __init__(self, width: int, *, each_feature: bool = False) -> None:
        super().__init__(width)
        self.weigh = nn.Sequential(
            nn.Linear(width, _ATTENTION_WIDTH),
            nn.Tanh(),
            nn.Linear(_ATTENTION_WIDTH, width if each_feature else 1, bias=False),
        )

    def forward(self, x: Tensor, lengths: Tensor) -> Tensor:
        return (x * _without_padding(self.weigh(x).float(), lengths).softmax(dim=1)).sum(dim=1)


class MultiAttention(StepPooling):
    """Attention at two levels, joined: over the steps, and over a dense layer of them (Yu et al. 2018)."""

    copies = 2

    def __init__(self, width: int) -> None:
        super().__init__(width)
        self.lower, self.deeper, self.upper = Attention(width), nn.Linear(width, width), Attention(width)

    def forward(self, x: Tensor, lengths: Tensor) -> Tensor:
        return torch.cat([self.lower(x, lengths), self.upper(self.deeper(x).relu(), lengths)], dim=1)


class Ends(StepPooling):
    """The first step and the last, where the two directions of an LSTM have read the whole row."""

    copies = 2

    def forward(self, x: Tensor, lengths: Tensor) -> Tensor:
        return torch.cat([x[:, 0], x[torch.arange(len(x), device=x.device), lengths - 1]], dim=1)


class Ordered(StepPooling):
    """The means of a row's quarters, in order: flattening, for rows of any length."""

    copies = _ORDERED_PARTS

    def forward(self, x: Tensor, lengths: Tensor) -> Tensor:
        size = lengths[:, None, None] / _ORDERED_PARTS
        starts = torch.arange(_ORDERED_PARTS, device=x.device)[:, None] * size
        steps = torch.arange(x.shape[1], device=x.device)
        overlaps = torch.minimum(steps + 1, starts + size) - torch.maximum(steps, starts)
        return ((overlaps.clamp(min=0) / size).to(x.dtype) @ x).flatten(1)


POOLINGS: dict[str, Callable[[int], StepPooling]] = {
    "max": Maximum,
    "average": Average,
    "attention": Attention,
    "multi-attention": MultiAttention,
    "feature-attention": partial(Attention, each_feature=True),
    "statistics": Statistics,
    "ends": Ends,
    "ordered": Ordered,
}


def _without_padding(x: Tensor, lengths: Tensor) -> Tensor:
    return x.masked_fill(~real_steps(lengths, x.shape[1])[..., None], -torch.inf)
