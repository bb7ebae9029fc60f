"""Matrix products with fixed weights, each by the quickest kernel for its number type."""

from collections.abc import Callable
from functools import cache

import torch
from torch import Tensor
from torch.nn import functional

from nadakata.pretrained.numerics import Numerics, cpu_has_onednn

Linear = Callable[[Tensor], Tensor]

_ZERO = 128
# Adding 2**23 to a small float rounds it and leaves the integer in the lowest byte.
_ROUND_TO_BYTE = torch.tensor(2.0**23 + _ZERO)


def make_linear(weight: Tensor, bias: Tensor | None, numerics: Numerics) -> Linear:
    """`x @ weight.T + bias` for `x` of shape (rows, inputs), from float32 weights."""
    bias = numerics.place(torch.zeros(len(weight)) if bias is None else bias)
    if numerics.precision == "int8":
        return Int8Linear(weight, bias, levels=_weight_levels())
    weight = numerics.place(weight)
    if numerics.on_cpu and numerics.dtype == torch.float32 and cpu_has_onednn():
        # torch's default float32 kernel runs at less than half this speed on AMD processors.
        packed = torch.ops.mkldnn._reorder_linear_weight(weight, 256)
        return lambda x: torch.ops.mkldnn._linear_pointwise(x, packed, bias, "none", [], "")
    return lambda x: functional.linear(x, weight, bias)


class Int8Linear:
    """Every row of the input has its own scale, so that clips in a batch cannot affect each other."""

    def __init__(self, weight: Tensor, bias: Tensor, *, levels: int) -> None:
        self._bias = bias
        self._scales = _row_peaks(weight) / levels
        quantised = (weight / self._scales).round_().to(torch.int8)
        self._packed = torch.ops.onednn.qlinear_prepack(quantised, None)
        self._scales = self._scales.flatten()
        self._zero_points = torch.zeros(len(weight), dtype=torch.int64)

    def __call__(self, x: Tensor) -> Tensor:
        steps = _row_peaks(x).div_(127)
        quantised = torch.addcmul(_ROUND_TO_BYTE, x, steps.reciprocal()).view(torch.int32).to(torch.uint8)
        product = torch.ops.onednn.qlinear_pointwise.default(
            quantised, 1.0, _ZERO, self._packed, self._scales, self._zero_points,
            None, 1.0, 0, torch.float32, "none", [], "",
        )  # fmt: skip
        return torch.addcmul(self._bias, product, steps, out=product)


def _row_peaks(x: Tensor) -> Tensor:
    return torch.maximum(x.amax(1, keepdim=True), x.amin(1, keepdim=True).neg_()).clamp_min_(1e-12)


@cache
def _weight_levels() -> int:
    """Processors without VNNI add pairs of products in 16 bits, which only 7-bit weights fit."""
    ones = torch.ones(64, 64)
    exact = Int8Linear(ones, torch.zeros(64), levels=127)(ones).allclose(ones * 64, rtol=1e-3)
    return 127 if exact else 63
