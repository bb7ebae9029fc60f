"""What each int8 kernel costs on this machine, measured once for each shape of weights and kept on disk.

All the kernels give the same bits, so a poor measurement can only cost time.
"""

import hashlib
import json
import os
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from threading import Lock

import numpy as np
import torch

from nadakata.pretrained.digests import notes_folder
from nadakata.pretrained.operators import Int8Kernel, int8_kernels

_VERSION = 3
_ROWS = (1, 4, 32, 256)
_MOST_OUTPUTS = 3072  # Beyond these, time grows in proportion.
_REPEATS = 3
_CACHE_BYTES = 64 << 20  # More than a core's caches hold.
# These keep a library from some of the processor's instructions.
_LIMITS = "ONEDNN_MAX_CPU_ISA", "DNNL_MAX_CPU_ISA", "FBGEMM_ENABLE_INSTRUCTIONS", "ATEN_CPU_CAPABILITY"

# A thread's own time leaves out other programs' turns, but Windows counts it in steps of 16 ms.
_clock = time.perf_counter if sys.platform == "win32" else time.thread_time
_measuring = Lock()


@dataclass(frozen=True, eq=False)
class KernelCost:
    """A `kernel`'s seconds for `packing` the weights, and for `products` with each of `_ROWS`."""

    kernel: Int8Kernel
    packing: float
    products: tuple[float, ...]

    @cache  # noqa: B019 (a few of these last as long as the process)
    def product(self, rows: int) -> float:
        """The seconds for a product with so many rows."""
        return float(np.interp(rows, _ROWS, self.products)) * max(1, rows / _ROWS[-1])


def kernel_costs(outputs: int, inputs: int) -> list[KernelCost]:
    """The cost of each of `int8_kernels` for weights of this shape."""
    kernels, measured = int8_kernels().kernels, min(outputs, _MOST_OUTPUTS)
    with _measuring:
        seconds = _seconds(kernels, measured, inputs) * outputs / measured
    return [
        KernelCost(one, own[0], tuple(own[1:])) for one, own in zip(kernels, seconds.tolist(), strict=True)
    ]


@cache
def _seconds(kernels: tuple[Int8Kernel, ...], outputs: int, inputs: int) -> np.ndarray:
    """For each kernel, the seconds of its packing and of its products."""
    machine = (
        torch.__version__,
        dict(torch.cpu.get_capabilities()),
        [os.environ.get(name) for name in _LIMITS],
    )
    key = json.dumps(
        [_VERSION, machine, [kernel.__name__ for kernel in kernels], outputs, inputs], sort_keys=True
    )
    folder, name = notes_folder(), hashlib.sha256(key.encode()).hexdigest()
    note = folder and folder / "kernels" / name
    if note:
        with suppress(OSError, ValueError, TypeError):
            return np.array(json.loads(note.read_text()), float).reshape(len(kernels), 1 + len(_ROWS))
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        seconds = [_measure(kernel, outputs, inputs) for kernel in kernels]
    finally:
        torch.set_num_threads(threads)
    if note:
        with suppress(OSError):
            note.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            note.write_text(json.dumps(seconds))
    return np.array(seconds)


def _measure(kernel: Int8Kernel, outputs: int, inputs: int) -> list[float]:
    pack = partial(kernel, torch.ones(outputs, inputs, dtype=torch.int8), torch.ones(outputs))
    product = pack()
    works: list[Callable[[], object]] = [pack]
    works += [partial(product, torch.ones(rows, inputs), torch.ones(rows, 1)) for rows in _ROWS]
    other = np.ones(_CACHE_BYTES // 8)
    return [min(_timed(work, other) for _ in range(_REPEATS)) for work in works]


def _timed(work: Callable[[], object], other: np.ndarray) -> float:
    """Weights come from memory at each use, so reading `other` first drives them from the cache."""
    other.max()
    started = _clock()
    work()
    return _clock() - started
