"""Matrix products with fixed weights, each by the quickest kernel for its number type."""

from collections.abc import Callable
from functools import cache
from threading import Lock

import torch
from torch import Tensor
from torch.nn import functional

from nadakata.pretrained.numerics import Numerics, cpu_has_onednn

Linear = Callable[[Tensor], Tensor]

_ZERO = 128
# Adding 2**23 to a small float rounds it and leaves the integer in the lowest byte.
_TO_UNSIGNED, _TO_SIGNED = torch.tensor(2.0**23 + _ZERO), torch.tensor(2.0**23 + 256)
_ROWS_IN_CACHE = 768
_ROWS_THAT_REPAY_PACKING = 2000


def make_linear(weight: Tensor, bias: Tensor | None, numerics: Numerics) -> Linear:
    """`x @ weight.T + bias` for `x` of shape (rows, inputs), from float32 weights."""
    bias = numerics.place(torch.zeros(len(weight)) if bias is None else bias)
    if numerics.precision == "int8":
        return Int8Linear(weight, bias, levels=_weight_levels(), plain_rows=_plain_rows())
    weight = numerics.place(weight)
    if numerics.on_cpu and numerics.dtype == torch.float32 and cpu_has_onednn():
        # torch's default float32 kernel runs at less than half this speed on AMD processors.
        packed = torch.ops.mkldnn._reorder_linear_weight(weight, 256)
        return lambda x: torch.ops.mkldnn._linear_pointwise(x, packed, bias, "none", [], "")
    return lambda x: functional.linear(x, weight, bias)


class Int8Linear:
    """Every row of the input has its own scale, so that clips in a batch cannot affect each other.

    Packing the weights makes products a quarter quicker, but takes longer than a clip does. So it waits
    until `plain_rows` rows have gone through. Integer sums are exact, and both kernels give the same bits.
    """

    def __init__(self, weight: Tensor, bias: Tensor, *, levels: int, plain_rows: int = 0) -> None:
        scales = _row_peaks(weight) / levels
        self._weight = torch.empty(weight.shape, dtype=torch.int8)
        for rows, scale, out in zip(
            *(t.split(_ROWS_IN_CACHE) for t in (weight, scales, self._weight)), strict=True
        ):
            out.copy_((rows / scale).round_())
        self._bias, self._scales = bias, scales.flatten()
        self._zero_points = torch.zeros(len(weight), dtype=torch.int64)
        self._plain_rows, self._packing = plain_rows, Lock()

    def __call__(self, x: Tensor) -> Tensor:
        steps, weight = _row_peaks(x).div_(127), self._weight_for(len(x))
        if weight.is_mkldnn:
            quantised = torch.addcmul(_TO_UNSIGNED, x, steps.reciprocal()).view(torch.int32).to(torch.uint8)
            product = torch.ops.onednn.qlinear_pointwise.default(
                quantised, 1.0, _ZERO, weight, self._scales, self._zero_points,
                None, 1.0, 0, torch.float32, "none", [], "",
            )  # fmt: skip
        else:
            quantised = torch.addcmul(_TO_SIGNED, x, steps.reciprocal()).view(torch.int32).to(torch.int8)
            product = torch._int_mm(quantised, weight.T).float().mul_(self._scales)
        return torch.addcmul(self._bias, product, steps, out=product)

    def _weight_for(self, rows: int) -> Tensor:
        self._plain_rows -= rows
        if self._plain_rows < 0 and not self._weight.is_mkldnn:
            with self._packing:
                if not self._weight.is_mkldnn:
                    self._weight = torch.ops.onednn.qlinear_prepack(self._weight, None)
        return self._weight


def _row_peaks(x: Tensor) -> Tensor:
    return torch.maximum(x.amax(1, keepdim=True), x.amin(1, keepdim=True).neg_()).clamp_min_(1e-12)


@cache
def _weight_levels() -> int:
    """Processors without VNNI add pairs of products in 16 bits, which only 7-bit weights fit."""
    ones = torch.ones(64, 64)
    exact = Int8Linear(ones, torch.zeros(64), levels=127)(ones).allclose(ones * 64, rtol=1e-3)
    return 127 if exact else 63


@cache
def _plain_rows() -> int:
    """The plain kernel is quick only with AVX-512 VNNI. Elsewhere packing is the quick part."""
    has_vnni = torch.cpu.get_capabilities().get("avx512_vnni", False) and _weight_levels() == 127
    return _ROWS_THAT_REPAY_PACKING if has_vnni else 0
