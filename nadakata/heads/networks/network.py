"""The one architecture that every neural head is a case of.

frames and embedded tokens → the head's own layers → attention → dense layers on each step → pooling
→ beside the side inputs, dense layers → output, plus the offset
"""

import threading
from dataclasses import replace

import torch
from torch import Tensor, nn

from nadakata.core.errors import UsageError
from nadakata.heads.networks import catalogue
from nadakata.heads.networks.batches import PaddedBatch, Shape
from nadakata.heads.networks.convolutions import Convolutions, ResNeXtLayers, StepNorm
from nadakata.heads.networks.layers import (
    DenseLayers,
    LayerMix,
    Recurrent,
    SelfAttention,
    StepLayer,
    average_steps,
    drop,
    drop_tokens,
    mask_frames,
)
from nadakata.heads.networks.pooling import POOLINGS

# Layers draw their first weights from torch's one global generator.
_building = threading.Lock()


class Learner(nn.Module):
    """The layers that are trained. A score is `centre` plus `unit` times the last layer's output."""

    centre: Tensor
    unit: Tensor

    def __init__(self, part: catalogue.NetworkPart, shape: Shape) -> None:
        super().__init__()
        self._part, width = part, shape.width
        if shape.vocabulary:
            assert isinstance(part, catalogue.TokenPart)
            self.embedding = nn.Embedding(shape.vocabulary, part.embedding, padding_idx=0)
            self.embedding.weight.data *= 0.1  # A rare word stays near zero, where it says nothing.
            width += part.embedding
        self.cells = width
        if isinstance(part, catalogue.SequencePart):
            layers = _step_layers(part, width)
            self.layers = nn.ModuleList(layers)
            self.step_dense = DenseLayers(
                layers[-1].width if layers else width, part.step_dense, part.dropout
            )
            self.pooling = POOLINGS[part.pooling](self.step_dense.width)
            self.cells = max(width, *part.step_dense, layers[0].cells if layers else 1)
            width = self.step_dense.width * self.pooling.copies
        self.dense = DenseLayers(width + shape.side, part.dense, part.dropout)
        self.output = nn.Linear(self.dense.width, shape.outputs)
        if shape.offset:  # Training starts from the offset's own answer.
            nn.init.zeros_(self.output.weight)
            nn.init.zeros_(self.output.bias)
        self.register_buffer("centre", torch.zeros(1))
        self.register_buffer("unit", torch.ones(1))

    def forward(self, batch: PaddedBatch) -> Tensor:
        part, noise = self._part, batch.noise
        if isinstance(part, catalogue.SequencePart):
            x = drop(self._pooled(part, batch), part.dropout, noise)
        else:
            assert batch.frames is not None
            x = batch.frames[:, 0]
        if batch.side is not None:
            x = torch.cat([x, batch.side], dim=1)
        if part.dense:
            x = drop(self.dense(x, noise, drop_input=False), part.dropout, noise)
        scores = self.centre + self.unit * self.output(x).float()
        return scores if batch.offset is None else scores + batch.offset

    def _pooled(self, part: catalogue.SequencePart, batch: PaddedBatch) -> Tensor:
        batch = mask_frames(
            batch, in_time=part.time_masks, in_frequency=part.frequency_masks, share=part.mask_share
        )
        inputs = [] if batch.frames is None else [batch.frames]
        if batch.tokens is not None:
            assert isinstance(part, catalogue.TokenPart)
            weights = torch.ones_like(batch.tokens).float() if batch.weights is None else batch.weights
            weights = drop_tokens(weights, part.token_dropout, batch.noise)
            inputs.append(drop(self.embedding(batch.tokens), part.dropout, batch.noise) * weights[..., None])
        x = inputs[0] if len(inputs) == 1 else torch.cat(inputs, dim=2)
        x, lengths = average_steps(x, batch.lengths, getattr(part, "stride", 1))
        for layer in self.layers:
            x, lengths = layer(x, lengths)
        return self.pooling(self.step_dense(x, batch.noise), lengths)


class HeadNetwork(nn.Module):
    """A head's whole network: a `Learner`, and before it any pretrained layers that stay `frozen`."""

    def __init__(self, part: catalogue.NetworkPart, shape: Shape, seed: int = 0) -> None:
        super().__init__()
        self.frozen = None
        with _building, torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            if isinstance(part, catalogue.ResNeXt) and part.is_frozen:
                self.frozen = _resnext(part, shape.width).requires_grad_(False)
                shape = replace(shape, width=self.frozen.width)
            self.learner = Learner(part, shape)
        self.cells = (self.frozen or self.learner).cells
        self.eval()

    def forward(self, batch: PaddedBatch) -> Tensor:
        if self.frozen:
            frames, lengths = self.frozen(batch.frames, batch.lengths)
            batch = replace(batch, frames=frames, lengths=lengths)
        return self.learner(batch)

    def start_from(self, pretrained: str) -> None:
        """Load the ResNeXt's weights from a pretrained image model."""
        next(module for module in self.modules() if isinstance(module, ResNeXtLayers)).start_from(pretrained)


def _step_layers(part: catalogue.SequencePart, width: int) -> list[StepLayer]:
    layers: list[StepLayer] = []

    def last_width() -> int:
        return layers[-1].width if layers else width

    match part:
        case catalogue.Lstm():
            for _ in range(part.layers):
                layers.append(Recurrent(last_width(), part.units, bidirectional=part.bidirectional))
        case catalogue.Cnn1d():
            layers.append(Convolutions(width, part.channels, part.kernel, part.pool))
        case catalogue.Cnn2d():
            layers.append(Convolutions(width, part.channels, part.kernel, part.pool, min(width, part.bands)))
        case catalogue.ResNeXt():
            layers.append(StepNorm(width) if part.is_frozen else _resnext(part, width))
        case catalogue.Pooled() if part.layers > 1:
            if width % part.layers:
                raise UsageError(f"Frames of {width} values cannot hold {part.layers} layers of one width.")
            layers.append(LayerMix(width, part.layers))
    if units := getattr(part, "bilstm", 0):
        layers.append(Recurrent(last_width(), units, bidirectional=True))
    if part.attention_heads:
        layers.append(SelfAttention(last_width(), part.attention_heads))
    return layers


def _resnext(part: catalogue.ResNeXt, width: int) -> ResNeXtLayers:
    return ResNeXtLayers(width, part.blocks, part.cardinality, part.group_width)
