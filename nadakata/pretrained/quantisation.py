"""Quantised weights: linear layers in 8 bits on a CPU, and a cache of their weights on disk."""

import os
import shutil
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from threading import Lock
from uuid import uuid4

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor

from nadakata.pretrained.checkpoint import Checkpoint, weight_files
from nadakata.pretrained.digests import notes_folder
from nadakata.pretrained.kernel_costs import KernelCost, kernel_costs
from nadakata.pretrained.operators import Int8Product

_ROWS_IN_CACHE = 512
_FEW_ROWS = 64
_PACKINGS_TO_SETTLE = 5
# As tensors, since torch would otherwise convert the number at each use.
_LEVELS, _LEAST_PEAK = torch.tensor(127.0), torch.tensor(1e-12)

Tensors = dict[str, Tensor]

_FORMAT = "converted-v1"
_LEAST_CHECKPOINT_BYTES = 250e6
_MOST_CHECKPOINTS = 4
_LEAST_FREE_BYTES = 5e9


def quantised(weight: Tensor, levels: int) -> dict[str, Tensor]:
    """`weight` quantised row by row: its `integers` within ±`levels`, and each row's `scales`."""
    scales, integers = _row_peaks(weight) / levels, torch.empty(weight.shape, dtype=torch.int8)
    for first in range(0, len(weight), _ROWS_IN_CACHE):
        rows = slice(first, first + _ROWS_IN_CACHE)
        integers[rows] = (weight[rows] / scales[rows]).round_()
    return {"integers": integers, "scales": scales.flatten()}


class Int8Linear:
    """A linear layer with int8 weights, which quantises its input as it comes.

    Every row of the input has its own scale, so that clips in a batch cannot affect each other.

    Kernels differ by the number of rows, and packing the weights for one can take longer than a clip does. So
    a layer adds up what its products would have cost on each, and changes to one that would have repaid its
    packing. When they have cost as much as several packings, it keeps the kernel that it has.
    """

    def __init__(self, integers: Tensor, scales: Tensor, bias: Tensor) -> None:
        self._integers: Tensor | None = integers
        self._scales, self._bias = scales.clone(), bias
        self._totals = dict.fromkeys(kernel_costs(*integers.shape), 0.0)
        self._chosen: KernelCost | None = None
        self._product: Int8Product
        self._choosing = Lock()

    def __call__(self, x: Tensor) -> Tensor:
        steps = _row_peaks(x).div_(_LEVELS)
        product = self._product_for(x.shape[0])(x, steps.reciprocal())
        return torch.addcmul(self._bias, product, steps, out=product)

    def _product_for(self, rows: int) -> Int8Product:
        if self._integers is None:
            return self._product
        with self._choosing:
            if self._integers is not None:
                totals = self._totals
                for cost in totals:
                    totals[cost] += cost.product(rows)
                best = min(totals, key=lambda one: totals[one] + one.packing * (one is not self._chosen))
                if best is not self._chosen:
                    self._chosen, self._product = best, best.kernel(self._integers, self._scales)
                if totals[best] > _PACKINGS_TO_SETTLE * max(cost.packing for cost in totals):
                    self._integers = None  # A kernel that packs them has a copy of its own.
            return self._product


def _row_peaks(x: Tensor) -> Tensor:
    if x.shape[0] <= _FEW_ROWS:  # The number of operations counts here, and otherwise the memory written.
        return x.abs().amax(1, keepdim=True).clamp_min_(_LEAST_PEAK)
    return torch.maximum(x.amax(1, keepdim=True), x.amin(1, keepdim=True).neg_()).clamp_min_(_LEAST_PEAK)


class QuantisedWeightCache:
    """A checkpoint's weights as the kernels want them, on disk so that later runs only map them.

    Converting takes as long as a clip does. The copy is a third of the checkpoint's size, and is never
    needed: what is missing or damaged is converted again.
    """

    def __init__(self, checkpoint: Checkpoint) -> None:
        size, notes = sum(file.stat().st_size for file in weight_files(checkpoint.folder)), notes_folder()
        self._folder = None
        if notes is not None and size >= _LEAST_CHECKPOINT_BYTES:
            with suppress(OSError):
                self._folder = _mark_used(notes / _FORMAT / checkpoint.digest)

    def get(self, name: str, convert: Callable[[], Tensors]) -> Tensors:
        """The tensors that are kept under `name`, which `convert` makes the first time.

        `name` must tell apart all that the result depends on, beside the checkpoint.
        """
        if self._folder is None:
            return convert()
        file = self._folder / f"{name}.safetensors"
        if kept := _read(file):
            return kept
        tensors = convert()
        with suppress(OSError, SafetensorError):
            _write(file, tensors)
        return _read(file) or tensors


def _mark_used(folder: Path) -> Path:
    """Make it the latest used, and remove the copies that have gone unused for longest."""
    folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    folder.mkdir(exist_ok=True)
    os.utime(folder)
    for old in sorted(folder.parent.iterdir(), key=os.path.getmtime)[:-_MOST_CHECKPOINTS]:
        shutil.rmtree(old, ignore_errors=True)
    return folder


def _read(file: Path) -> Tensors | None:
    with suppress(OSError, SafetensorError, RuntimeError, KeyError):
        tensors = load_file(file)
        if torch.equal(tensors.pop("checksums"), _checksums(tensors)):
            return tensors
    return None


def _write(file: Path, tensors: Tensors) -> None:
    if shutil.disk_usage(file.parent).free < _LEAST_FREE_BYTES:
        return
    temporary = file.with_name(f".{file.name}.{uuid4().hex}")  # Other runs may have the file mapped.
    try:
        save_file(tensors | {"checksums": _checksums(tensors)}, temporary)
        temporary.replace(file)
    finally:
        for left in file.parent.glob(f".{file.name}.*"):  # A killed run's too.
            left.unlink(missing_ok=True)


def _checksums(tensors: Tensors) -> Tensor:
    """Plain sums, which run at the speed of memory."""
    sums = []
    for name in sorted(tensors):
        data = tensors[name].flatten().view(torch.uint8).numpy()
        whole = len(data) // 8 * 8
        sums += [data[:whole].view(np.int64).sum(), data[whole:].sum(dtype=np.int64)]
        sums.append(zlib.crc32(f"{name} {tensors[name].dtype} {tensors[name].shape}".encode()))
    return torch.tensor(sums)
