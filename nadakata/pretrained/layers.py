"""Layers made from a checkpoint's weights, for one device and number type."""

import torch
from torch import Tensor
from torch.nn import functional

from nadakata.pretrained.checkpoint import Checkpoint
from nadakata.pretrained.conversions import Conversions
from nadakata.pretrained.int8 import Int8Linear, quantised
from nadakata.pretrained.numerics import Numerics
from nadakata.pretrained.operators import Layer, float_linear, int8_kernels
from nadakata.pretrained.weights import Weights


class LayerMaker:
    def __init__(self, checkpoint: Checkpoint, numerics: Numerics) -> None:
        self.model_name = checkpoint.name
        self.weights, self.numerics = Weights(checkpoint.folder), numerics
        self._conversions = Conversions(checkpoint) if numerics.precision == "int8" else None

    def linear(self, *names: str, first_scale: float = 1, exact: bool = False) -> Layer:
        """The named projections as one product, for `x` of shape (rows, inputs).

        The first one's result is multiplied by `first_scale`. An `exact` one is never in 8 bits.
        """
        scales = [first_scale] + [1] * (len(names) - 1)

        def joined(parts: list[Tensor]) -> Tensor:
            scaled = [part if scale == 1 else part * scale for part, scale in zip(parts, scales, strict=True)]
            return torch.cat(scaled) if len(scaled) > 1 else scaled[0]

        def matrix() -> Tensor:
            return joined([self._matrix(name) for name in names])

        bias = self.numerics.place(joined([self._bias(name) for name in names]))
        if self._conversions is None or exact:
            return float_linear(self.numerics.place(matrix()), bias)
        levels = int8_kernels().levels
        key = f"{names[0]}-{len(names)}-{first_scale}-{levels}"
        kept = self._conversions.get(key, lambda: quantised(matrix(), levels))
        return Int8Linear(kept["integers"], kept["scales"], bias)

    def norm(self, name: str, epsilon: float = 1e-5) -> Layer:
        gain, bias = (self.placed(f"{name}.{part}") for part in ("weight", "bias"))
        return lambda x: functional.layer_norm(x, gain.shape, gain, bias, epsilon)

    def placed(self, name: str) -> Tensor:
        return self.numerics.place(self.weights[name])

    def table(self, name: str, dtype: torch.dtype) -> Tensor:
        """A large table of embeddings."""

        def convert() -> dict[str, Tensor]:
            return {"rows": self.weights[name].to(self.numerics.device, dtype, copy=True)}

        key = f"{name}-{dtype}"
        return (convert() if self._conversions is None else self._conversions.get(key, convert))["rows"]

    def _matrix(self, name: str) -> Tensor:
        """A convolution's taps are laid side by side."""
        weight = self.weights[f"{name}.weight"]
        return weight.mT.flatten(1) if weight.ndim == 3 else weight

    def _bias(self, name: str) -> Tensor:
        if f"{name}.bias" in self.weights:
            return self.weights[f"{name}.bias"]
        return torch.zeros(self.weights.shape(f"{name}.weight")[0])
