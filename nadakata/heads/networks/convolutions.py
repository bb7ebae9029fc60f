"""Convolutional layers over padded rows: plain stacks, and ResNeXt.

Feature maps are (rows, channels, steps, bands), stored channels last. Padding is zeroed after every layer, so
a row's edge sees the zeros that it would see alone.
"""

from itertools import groupby

import torch
from torch import Tensor, nn
from torch.nn import functional

from nadakata.core.errors import UsageError
from nadakata.heads.networks.layers import StepLayer, real_steps, shortened
from nadakata.pretrained.checkpoint import find_checkpoint
from nadakata.pretrained.weights import Weights


class MaskedNorm(nn.Module):
    """Batch normalisation whose statistics leave padding out, and whose output is zero there."""

    running_mean: Tensor
    running_var: Tensor

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.ones(channels))
        self.bias = nn.Parameter(torch.zeros(channels))
        self.register_buffer("running_mean", torch.zeros(channels))
        self.register_buffer("running_var", torch.ones(channels))
        self._batches = 0

    def forward(self, maps: Tensor, lengths: Tensor) -> Tensor:
        rows, channels, steps, bands = maps.shape
        flat = maps.permute(0, 2, 3, 1).reshape(rows * steps, bands * channels)
        indices = real_steps(lengths, steps).flatten().nonzero()[:, 0]
        padded = len(indices) < len(flat)
        real = (flat.index_select(0, indices) if padded else flat).reshape(-1, channels)
        learning = self.training and len(real) > 1
        self._batches += learning
        # The first batches count in full, so that a short training does not end on the initial statistics.
        momentum = max(0.1, 1 / max(1, self._batches))
        real = functional.batch_norm(
            real, self.running_mean, self.running_var, self.weight, self.bias, learning, momentum
        ).reshape(len(indices), -1)
        flat = real.new_zeros(flat.shape).index_copy_(0, indices, real) if padded else real
        return flat.view(rows, steps, bands, channels).permute(0, 3, 1, 2)


def as_steps(maps: Tensor) -> Tensor:
    """Feature maps as steps: (rows, steps, bands * channels)."""
    return maps.permute(0, 2, 3, 1).flatten(2)


def as_image(x: Tensor) -> Tensor:
    """Steps as feature maps of one channel: (rows, 1, steps, width)."""
    return x[..., None].permute(0, 3, 1, 2)


class StepNorm(StepLayer):
    """Masked batch normalisation of each value of a step."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.width = self.cells = width
        self.norm = MaskedNorm(width)

    def forward(self, x: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        return as_steps(self.norm(x[:, :, None].permute(0, 3, 1, 2), lengths)), lengths


class Convolutions(StepLayer):
    """Layers of convolution, batch normalisation and ReLU: over steps, or with `bands` over steps and bands.

    Neighbouring layers with as many channels make a block, and each block ends in a max-pool.
    """

    def __init__(
        self, width: int, channels: tuple[int, ...], kernel: int, pool: int, bands: int | None = None
    ) -> None:
        super().__init__()
        self._bands = bands
        inputs, height = (1, bands) if bands else (width, 1)
        self.cells = width + height * channels[0] if bands else width + max(channels)
        self.layers = nn.ModuleList()
        for size, block in groupby(channels):
            for pooled in [1] * (len(list(block)) - 1) + [pool]:
                self.layers.append(_ConvolutionLayer(inputs, size, kernel, pooled, flat=not bands))
                inputs, height = size, -(-height // pooled)
        self.width = inputs * height
        self.to(memory_format=torch.channels_last)

    def forward(self, x: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        if self._bands and self._bands != x.shape[2]:
            x = functional.adaptive_avg_pool1d(x, self._bands)
        maps = as_image(x) if self._bands else x[:, :, None].permute(0, 3, 1, 2)
        for layer in self.layers:
            maps, lengths = layer(maps, lengths)
        return as_steps(maps), lengths


class _ConvolutionLayer(nn.Module):
    """A convolution, a max-pool, batch normalisation and ReLU."""

    def __init__(self, inputs: int, outputs: int, kernel: int, pool: int, *, flat: bool) -> None:
        super().__init__()
        across = 1 if flat else kernel
        self._pool = (pool, 1 if flat else pool)
        self.conv = nn.Conv2d(
            inputs, outputs, (kernel, across), padding=(kernel // 2, across // 2), bias=False
        )
        self.norm = MaskedNorm(outputs)

    def forward(self, maps: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        pool = self._pool[0]
        # A row's last pool must be whole, whether or not a longer row is in the batch.
        if missing := -maps.shape[2] % pool:
            maps = functional.pad(maps, (0, 0, 0, missing))
        maps = self.conv(maps)
        if pool > 1:  # Before the normalisation, which then has a fraction of the work.
            maps, lengths = functional.max_pool2d(maps, self._pool, ceil_mode=True), shortened(lengths, pool)
        return self.norm(maps, lengths).relu(), lengths


class ResNeXtLayers(StepLayer):
    """ResNeXt (Xie et al. 2017) over a spectrogram, with the weight names of timm and torchvision."""

    def __init__(self, width: int, blocks: tuple[int, ...], cardinality: int, group_width: int) -> None:
        super().__init__()
        self.conv1, self.bn1 = _convolution(1, 64, 7, stride=2), MaskedNorm(64)
        self._blocks: list[nn.Module] = []
        inputs = 64
        for stage, count in enumerate(blocks):
            layer, outputs = nn.ModuleList(), 256 * 2**stage
            for index in range(count):
                inner, stride = cardinality * group_width * 2**stage, 2 if stage and not index else 1
                layer.append(_Bottleneck(inputs, inner, outputs, cardinality, stride))
                inputs = outputs
            self.add_module(f"layer{stage + 1}", layer)
            self._blocks += layer
        self.stride = 2 ** (len(blocks) + 1)
        self.width, self.cells = inputs * -(-width // self.stride), 64 * width
        self.to(memory_format=torch.channels_last)

    def forward(self, x: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        lengths = shortened(lengths, 2)
        maps = functional.max_pool2d(self.bn1(self.conv1(as_image(x)), lengths).relu(), 3, 2, 1)
        lengths = shortened(lengths, 2)
        # The pool spills into the padding, but each block begins with convolutions of one step.
        for block in self._blocks:
            maps, lengths = block(maps, lengths)
        return as_steps(maps), lengths

    def start_from(self, name_or_folder: str) -> None:
        """Take an image model's weights. Its three colours add up to the one of a spectrogram."""
        weights = Weights(find_checkpoint(name_or_folder, weights_alone=True).folder)
        for name, weight in self.state_dict().items():
            given = weights[name].sum(dim=1, keepdim=True) if name == "conv1.weight" else weights[name]
            if given.shape != weight.shape:
                raise UsageError(
                    f"The model '{name_or_folder}' has another shape than the head: its '{name}' is "
                    f"{tuple(given.shape)}, not {tuple(weight.shape)}. "
                    "Set cardinality and group_width to match."
                )
            weight.copy_(given)


class _Bottleneck(nn.Module):
    """ResNeXt's residual block, whose middle convolution is grouped."""

    def __init__(self, inputs: int, inner: int, outputs: int, groups: int, stride: int) -> None:
        super().__init__()
        self._stride = stride
        self.conv1, self.bn1 = _convolution(inputs, inner, 1), MaskedNorm(inner)
        self.conv2, self.bn2 = _convolution(inner, inner, 3, stride, groups), MaskedNorm(inner)
        self.conv3, self.bn3 = _convolution(inner, outputs, 1), MaskedNorm(outputs)
        nn.init.zeros_(self.bn3.weight)  # Each block starts as the identity.
        self.downsample = nn.ModuleList(
            [_convolution(inputs, outputs, 1, stride), MaskedNorm(outputs)] if inputs != outputs else []
        )

    def forward(self, maps: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        inner = self.bn1(self.conv1(maps), lengths).relu()
        lengths = shortened(lengths, self._stride)
        inner = self.bn3(self.conv3(self.bn2(self.conv2(inner), lengths).relu()), lengths)
        if self.downsample:
            maps = self.downsample[1](self.downsample[0](maps), lengths)
        return (maps + inner).relu(), lengths


def _convolution(inputs: int, outputs: int, kernel: int, stride: int = 1, groups: int = 1) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, groups=groups, bias=False)
