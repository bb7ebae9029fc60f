"""ResNeXt (Xie et al. 2017) over a spectrogram, with the weight names of timm and torchvision."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from nadakata.core.errors import UsageError
from nadakata.heads.networks.convolutions import MaskedNorm, as_image, as_steps
from nadakata.heads.networks.layers import StepLayer, shortened
from nadakata.pretrained.checkpoint import find_checkpoint
from nadakata.pretrained.weights import Weights


class ResNeXtLayers(StepLayer):
    def __init__(self, width: int, blocks: tuple[int, ...], cardinality: int, group_width: int) -> None:
        super().__init__()
        self.conv1, self.bn1 = _convolution(1, 64, 7, stride=2), MaskedNorm(64)
        self._blocks: list[nn.Module] = []
        inputs = 64
        for stage, count in enumerate(blocks):
            layer, outputs = nn.ModuleList(), 256 * 2**stage
            for place in range(count):
                inner, stride = cardinality * group_width * 2**stage, 2 if stage and not place else 1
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
        for name, own in self.state_dict().items():
            given = weights[name].sum(dim=1, keepdim=True) if name == "conv1.weight" else weights[name]
            if given.shape != own.shape:
                raise UsageError(
                    f"The model '{name_or_folder}' has another shape than the head: its '{name}' is "
                    f"{tuple(given.shape)}, not {tuple(own.shape)}. Set cardinality and group_width to match."
                )
            own.copy_(given)


class _Bottleneck(nn.Module):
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
