"""Every private torch operator that nadakata calls, each with a public one to fall back on.

The private ones are two to four times as fast on a CPU, but any release of torch may change or remove
them. So each is run once on a small input, and is used only if its result is right.
"""

import warnings
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

Layer = Callable[[Tensor], Tensor]
# Takes `x` (rows, inputs) and a factor for each row, and rounds their product to integers within ±127.
# Gives those times the integer weights, with each output's scale applied.
Int8Product = Callable[[Tensor, Tensor], Tensor]
# Takes the integer weights (outputs, inputs) and each output's scale.
Int8Kernel = Callable[[Tensor, Tensor], Int8Product]

_ZERO = 128
# Adding 2**23 to a small float rounds it and leaves the integer in the lowest byte.
_TO_UNSIGNED, _TO_SIGNED = 2.0**23 + _ZERO, 2.0**23 + 256


def _gives(expected: Tensor, compute: Callable[[], Tensor], tolerance: float = 0) -> bool:
    try:
        found = compute()
        return found.shape == expected.shape and found.allclose(expected, rtol=0, atol=tolerance)
    except MemoryError:
        raise
    except Exception:  # An operator that is missing, takes other arguments or has no kernel here.
        return False


def _sample(rows: int, columns: int) -> Tensor:
    """Irregular numbers within ±1, made without touching the user's random state."""
    return torch.arange(rows * columns, dtype=torch.float32).square().sin().view(rows, columns)


def gelu_(x: Tensor) -> Tensor:
    """GELU that may overwrite `x`, which spares the cache a second large matrix."""
    return torch.ops.aten.gelu_(x) if _has_gelu_in_place() else functional.gelu(x)


@cache
def _has_gelu_in_place() -> bool:
    return _gives(functional.gelu(_sample(2, 64)), lambda: torch.ops.aten.gelu_(_sample(2, 64)), 1e-6)


def float_linear(weight: Tensor, bias: Tensor) -> Layer:
    """A linear layer in floating point, on the quickest kernel.

    torch's default float32 kernel runs at less than half of oneDNN's speed on AMD processors.
    """
    if weight.is_cpu and weight.dtype == torch.float32 and _has_onednn_linear():
        return _onednn_linear(weight, bias)
    return lambda x: functional.linear(x, weight, bias)


def _onednn_linear(weight: Tensor, bias: Tensor) -> Layer:
    packed = torch.ops.mkldnn._reorder_linear_weight(weight, 256)
    return lambda x: torch.ops.mkldnn._linear_pointwise(x, packed, bias, "none", [], "")


@cache
def _has_onednn_linear() -> bool:
    x, weight, bias = _sample(3, 64), _sample(32, 64), _sample(1, 32)[0]
    return torch.backends.cpu.get_cpu_capability().startswith("AVX") and _gives(
        x @ weight.T + bias, lambda: _onednn_linear(weight, bias)(x), 1e-4
    )


class Int8Kernels(NamedTuple):
    """The kernels for int8 products that this machine can use.

    Weights must lie within ±`levels`. Integer sums are exact, so all the kernels give the same bits.
    """

    levels: int
    kernels: tuple[Int8Kernel, ...]


@cache
def int8_kernels() -> Int8Kernels:
    """The private int8 kernels that multiply exactly here, or else the public one.

    Processors without VNNI add pairs of products in 16 bits, which only 7-bit weights fit.
    """
    has = torch.cpu.get_capabilities()
    choices = (127, 63) if has.get("avx512_vnni") or has.get("avx_vnni") else (63,)
    for levels in choices:
        # Without AVX-512 VNNI the unpacked kernel is a plain loop, too slow even to be measured.
        is_quick = has.get("avx512_vnni") and levels == 127
        private = (_onednn_int8, _fbgemm_int8, _unpacked_int8) if is_quick else (_onednn_int8, _fbgemm_int8)
        if exact := tuple(kernel for kernel in private if _multiplies_exactly(kernel, levels)):
            return Int8Kernels(levels, exact)
    return Int8Kernels(choices[0], (_public_int8,))


def _multiplies_exactly(kernel: Int8Kernel, levels: int) -> bool:
    x, weight, scales = _sample(5, 64), (_sample(64, 64) * levels).round(), _sample(1, 64)[0] + 2
    x[0], weight[0] = 1, levels  # The largest sum that there can be.
    factors = torch.full((len(x), 1), 127.0)
    expected = (x * factors).round() @ weight.T * scales
    return _gives(expected, lambda: kernel(weight.to(torch.int8), scales)(x, factors))


def _onednn_int8(integers: Tensor, scales: Tensor) -> Int8Product:
    packed = torch.ops.onednn.qlinear_prepack(integers, None)
    zero_points = torch.zeros(len(integers), dtype=torch.int64)

    def product(x: Tensor, factors: Tensor) -> Tensor:
        rounded = (
            torch.addcmul(_row_of(_TO_UNSIGNED, x.shape[1]), x, factors).view(torch.int32).to(torch.uint8)
        )
        return torch.ops.onednn.qlinear_pointwise.default(
            rounded, 1.0, _ZERO, packed, scales, zero_points, None, 1.0, 0, torch.float32, "none", [], ""
        )

    return product


def _fbgemm_int8(integers: Tensor, scales: Tensor) -> Int8Product:
    # When torch does remove these tensors, the other kernels remain.
    warnings.filterwarnings("ignore", "torch.quantize_per_tensor, .* deprecated", UserWarning, __name__)
    zero_points = torch.zeros(len(integers), dtype=torch.int64)
    weight = torch._make_per_channel_quantized_tensor(integers, scales.double(), zero_points, 0)
    packed = torch.ops.quantized.linear_prepack(weight, None)
    multiply = torch.ops.quantized.linear_with_input_q_dq_qweight_dq_output_fp32.default
    return lambda x, factors: multiply(_rounded(x, factors), 1.0, _ZERO, packed)


def _unpacked_int8(integers: Tensor, scales: Tensor) -> Int8Product:
    def product(x: Tensor, factors: Tensor) -> Tensor:
        rounded = torch.addcmul(_row_of(_TO_SIGNED, x.shape[1]), x, factors).view(torch.int32).to(torch.int8)
        return torch._int_mm(rounded, integers.T).float().mul_(scales)

    return product


def _public_int8(integers: Tensor, scales: Tensor) -> Int8Product:
    """The same integers as floats, whose sums are exact up to 2**24."""
    weight = integers.float()
    return lambda x, factors: functional.linear(_rounded(x, factors), weight).mul_(scales)


def _rounded(x: Tensor, factors: Tensor) -> Tensor:
    offsets = _row_of(_TO_SIGNED, x.shape[1])
    return torch.addcmul(offsets, x, factors).sub_(offsets)


@cache
def _row_of(number: float, length: int) -> Tensor:
    """A whole row, since torch vectorises no operation in which two inputs are constant along a row."""
    return torch.full((length,), number)


class BagKernel(NamedTuple):
    """An embedding bag: weighted sums of a table's rows.

    `pack` turns a float matrix into a table of `dtype` with `extra_columns` more columns.
    `sums` takes the table, the numbers of its rows, where each sum starts among them, and their weights.
    """

    dtype: str
    extra_columns: int
    pack: Layer
    sums: Callable[[Tensor, Tensor, Tensor, Tensor], Tensor]


@cache
def bag_kernel() -> BagKernel:
    """The embedding-bag kernel of this torch: with eight bits a number if it can, or else in float32.

    In eight bits, each row ends with its scale and offset, which take eight bytes.
    """
    matrix, weights = _sample(8, 64), _sample(1, 8)[0]
    bags = torch.arange(8, dtype=torch.int32), torch.tensor([0, 4], dtype=torch.int32), weights

    def in_bytes() -> Tensor:
        table = torch.empty(8, 64 + 8, dtype=torch.uint8).copy_(_pack_bytes(matrix))
        return _byte_sums(table, *bags)

    if _gives(_float_sums(matrix, *bags), in_bytes, 0.02):
        return BagKernel("uint8", 8, _pack_bytes, _byte_sums)
    return BagKernel("float32", 0, lambda matrix: matrix, _float_sums)


def _pack_bytes(matrix: Tensor) -> Tensor:
    return torch.ops.quantized.embedding_bag_byte_prepack(matrix)


def _byte_sums(table: Tensor, rows: Tensor, starts: Tensor, weights: Tensor) -> Tensor:
    return torch.ops.quantized.embedding_bag_byte_rowwise_offsets.default(
        table, rows, starts, per_sample_weights=weights
    )


def _float_sums(table: Tensor, rows: Tensor, starts: Tensor, weights: Tensor) -> Tensor:
    return functional.embedding_bag(rows, table, starts, mode="sum", per_sample_weights=weights)
