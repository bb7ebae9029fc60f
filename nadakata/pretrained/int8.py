"""Matrix products in 8 bits, on a CPU."""

from threading import Lock

import torch
from torch import Tensor

from nadakata.pretrained.operators import Int8Kernel, Int8Product, int8_kernels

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

    Packing the weights makes products a quarter quicker, but can take longer than a clip does. So it waits
    until enough rows have gone through.
    """

    def __init__(self, integers: Tensor, scales: Tensor, bias: Tensor) -> None:
        self._integers: Tensor | None = integers
        self._scales, self._bias = scales.clone(), bias
        self._kernel: Int8Kernel | None = None
        self._product: Int8Product
        self._rows, self._preparing = 0, Lock()

    def __call__(self, x: Tensor) -> Tensor:
        steps = _row_peaks(x).div_(127)
        product = self._product_for(len(x))(x, steps.reciprocal())
        return torch.addcmul(self._bias, product, steps, out=product)

    def _product_for(self, rows: int) -> Int8Product:
        if self._integers is None:
            return self._product
        with self._preparing:
            self._rows += rows
            _, first, last = int8_kernels()
            kernel = last if self._rows > _ROWS_THAT_REPAY_PACKING else first
            if self._integers is not None and kernel is not self._kernel:
                self._kernel, self._product = kernel, kernel(self._integers, self._scales)
                if kernel is last:
                    self._integers = None  # The kernel has a copy of its own.
            return self._product


def _row_peaks(x: Tensor) -> Tensor:
    return torch.maximum(x.amax(1, keepdim=True), x.amin(1, keepdim=True).neg_()).clamp_min_(1e-12)
