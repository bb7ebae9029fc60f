"""AdamW with clipping and loss scaling, as one call of torch's fused kernel.

torch's own optimisers import its compiler, which takes seconds: longer than a small network trains.
"""

from collections.abc import Iterable

import torch
from torch import Tensor

# Small gradients would be zero in float16. The scale is halved whenever it overflows.
_FLOAT16_SCALE = 2.0**12


class AdamW:
    """Gradients are clipped to a length of 1. Biases and norms' scales are not decayed."""

    def __init__(self, parameters: Iterable[Tensor], weight_decay: float, *, float16: bool) -> None:
        self._parameters = list(parameters)
        self._decay = weight_decay
        self._means = [torch.zeros_like(own) for own in self._parameters]
        self._squares = [torch.zeros_like(own) for own in self._parameters]
        self._decayed = [own for own in self._parameters if own.ndim > 1]
        device = self._parameters[0].device
        self._steps = torch.zeros((), device=device)
        self._scale = torch.tensor(_FLOAT16_SCALE if float16 else 1.0, device=device)

    def step(self, loss: Tensor, rate: float) -> None:
        """A step whose gradients are not finite is left out."""
        for own in self._parameters:
            own.grad = None
        (loss * self._scale).backward()  # Which lays each gradient out as its parameter, as the kernel needs.
        gradients = [own.grad for own in self._parameters if own.grad is not None]
        with torch.no_grad():
            length = torch.nn.utils.get_total_norm(gradients)
            failed = (~length.isfinite()).float()
            self._steps += 1 - failed
            torch._foreach_mul_(self._decayed, 1 - rate * self._decay)
            torch._fused_adamw_(
                self._parameters,
                gradients,
                self._means,
                self._squares,
                [],
                [self._steps] * len(gradients),
                lr=rate,
                beta1=0.9,
                beta2=0.99,
                weight_decay=0.0,
                eps=1e-8,
                amsgrad=False,
                maximize=False,
                grad_scale=torch.maximum(length, self._scale),
                found_inf=failed,
            )
            self._scale = (self._scale / (1 + failed)).clamp(min=1)
