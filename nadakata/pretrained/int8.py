"""Matrix products in 8 bits, on a CPU."""

from functools import cache
from threading import Lock

import torch
from torch import Tensor

_ZERO = 128
# Adding 2**23 to a small float rounds it and leaves the integer in the lowest byte.
_TO_UNSIGNED, _TO_SIGNED = torch.tensor(2.0**23 + _ZERO), torch.tensor(2.0**23 + 256)
_ROWS_IN_CACHE = 512
_ROWS_THAT_REPAY_PACKING = 2000


def quantised(weight: Tensor, levels: int) -> dict[str, Tensor]:
    """The `integers` and each row's `scales`."""
    scales, integers = _row_peaks(weight) / levels, torch.empty(weight.shape, dtype=torch.int8)
    for first in range(0, len(weight), _ROWS_IN_CACHE):
        rows = slice(first, first + _ROWS_IN_CACHE)
        integers[rows] = (weight[rows] / scales[rows]).round_()
    return {"integers": integers, "scales": scales.flatten()}


class Int8Linear:
    """Every row of the input has its own scale, so that clips in a batch cannot affect each other.

    Packing the weights makes products a quarter quicker, but takes longer than a clip does. So it waits
    until `plain_rows` rows have gone through. Integer sums are exact, and both kernels give the same bits.
    """

    def __init__(self, integers: Tensor, scales: Tensor, bias: Tensor, plain_rows: int | None = None) -> None:
        self._weight, self._scales, self._bias = integers, scales.clone(), bias
        self._zero_points = torch.zeros(len(integers), dtype=torch.int64)
        self._plain_rows = _usual_plain_rows() if plain_rows is None else plain_rows
        self._packing = Lock()

    def __call__(self, x: Tensor) -> Tensor:
        steps, weight = _row_peaks(x).div_(127), self._weight_for(len(x))
        if weight.is_mkldnn:
            rounded = torch.addcmul(_TO_UNSIGNED, x, steps.reciprocal()).view(torch.int32).to(torch.uint8)
            product = torch.ops.onednn.qlinear_pointwise.default(
                rounded, 1.0, _ZERO, weight, self._scales, self._zero_points,
                None, 1.0, 0, torch.float32, "none", [], "",
            )  # fmt: skip
        else:
            rounded = torch.addcmul(_TO_SIGNED, x, steps.reciprocal()).view(torch.int32).to(torch.int8)
            product = torch._int_mm(rounded, weight.T).float().mul_(self._scales)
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
def weight_levels() -> int:
    """Processors without VNNI add pairs of products in 16 bits, which only 7-bit weights fit."""
    ones = torch.ones(64, 64)
    product = Int8Linear(**quantised(ones, 127), bias=torch.zeros(64), plain_rows=0)(ones)
    return 127 if product.allclose(ones * 64, rtol=1e-3) else 63


@cache
def _usual_plain_rows() -> int:
    """The plain kernel is quick only with AVX-512 VNNI. Elsewhere packing is the quick part."""
    has_vnni = torch.cpu.get_capabilities().get("avx512_vnni", False) and weight_levels() == 127
    return _ROWS_THAT_REPAY_PACKING if has_vnni else 0
