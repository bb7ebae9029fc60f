"""The voice as a speech model's layers hear it: each unit's mean and deviation, or its course in time."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from torch import Tensor


def pool_chosen(
    states: "Sequence[Tensor]", layers: Sequence[int] | None, step: float | None, frames_a_second: float
) -> NDArray[np.float32]:
    """What one window gives for an extractor's `layers` and `step`."""
    chosen = [states[layer - 1] for layer in layers] if layers else states
    return pool_steps(chosen, step * frames_a_second) if step else pool_layers(chosen)


def pool_layers(layers: "Sequence[Tensor]") -> NDArray[np.float32]:
    """Shape (layers, 2, width), from each layer's states over one window: (frames, width)."""
    pooled = []
    for layer in layers:
        states = layer.float()
        mean = states.mean(0)
        pooled.append([mean.cpu().numpy(), (states - mean).square_().mean(0).sqrt_().cpu().numpy()])
    return np.array(pooled)


def pool_steps(layers: "Sequence[Tensor]", frames_a_step: float) -> NDArray[np.float32]:
    """Shape (steps, layers * width): the mean of the frames around each step."""
    import torch

    steps = (torch.arange(len(layers[0])) + 0.5) / max(frames_a_step, 1)
    members = torch.nn.functional.one_hot((steps + 0.499).long()).T.float().to(layers[0].device)
    members = members[members.any(1)]
    members /= members.sum(1, keepdim=True)
    return torch.cat([members @ layer.float() for layer in layers], dim=1).cpu().numpy()
