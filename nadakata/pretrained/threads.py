"""Inference threads, which run batches through a network side by side, each on its own cores.

Cores that share every small operation wait for each other at each one, and for far longer when
another program wants a core. Cores that each take a batch never wait.
"""

import ctypes
import os
import sys
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from nadakata.core.runtime import collector_paused, release_openmp_threads

with collector_paused():
    import torch

T = TypeVar("T")
R = TypeVar("R")

# Each thread holds a batch in memory, and all share the GIL between operations.
_MOST_THREADS = 4
# Memory that is given back must be fetched again, which only longer work can afford.
_SECONDS_TO_REPAY_A_RELEASE = 1.0

_trim = getattr(ctypes.CDLL(None), "malloc_trim", None) if sys.platform == "linux" else None
_this_thread = threading.local()  # In an inference thread, `cores` gives those that are its due just now.


class InferenceThreads:
    """A pool of `count` threads that share `cores`. A GPU gets one thread."""

    def __init__(self, cores: int, *, on_cpu: bool) -> None:
        self._cores = cores
        self.count = min(cores, _MOST_THREADS) if on_cpu else 1
        self._start_threads()

    def _start_threads(self) -> None:
        """The threads last, because each keeps the kernels that it has compiled."""
        self._threads = ThreadPoolExecutor(self.count, thread_name_prefix="nadakata-inference")
        self._process = os.getpid()

    def close(self) -> None:
        """End the threads, once their work is done."""
        self._threads.shutdown()

    def map(self, work: Callable[[T], R], batches: Sequence[T]) -> list[R]:
        """The result of `work` for each batch, in order and in torch's inference mode."""
        if hasattr(_this_thread, "cores"):  # An inference thread would wait for itself.
            return [work(batch) for batch in batches]
        if self._process != os.getpid():  # A forked process has none of its parent's threads.
            self._start_threads()
        share, ended = self._cores // max(1, min(self.count, len(batches))), list[None]()

        def run(batch: T) -> R:
            _this_thread.cores = lambda: self._cores // min(self.count, len(batches) - len(ended))
            _use_cores(share)
            try:
                with torch.inference_mode():
                    return work(batch)
            finally:
                release_openmp_threads()
                ended.append(None)

        # Once idle teams bring OpenMP's threads above the cores, it sleeps after each operation. Waking then
        # takes longer than most of a decoder's operations do.
        release_openmp_threads()
        users_threads, started = torch.get_num_threads(), time.process_time()
        try:
            return list(self._threads.map(run, batches))
        finally:
            torch.set_num_threads(users_threads)  # The last count set is what new threads start with.
            if time.process_time() - started > _SECONDS_TO_REPAY_A_RELEASE:
                release_free_memory()


def use_idle_cores() -> None:
    """In an inference thread, take a share of the cores whose batches have all ended.

    That depends on timing, so it is only for work whose bits do not depend on the number of cores.
    """
    if hasattr(_this_thread, "cores"):
        _use_cores(_this_thread.cores())


def _use_cores(count: int) -> None:
    if torch.get_num_threads() != count:
        torch.set_num_threads(count)


def release_free_memory() -> None:
    """Give freed memory back to the system.

    glibc keeps the holes that tensors leave between lasting objects, and new sizes seldom fit them.
    """
    if _trim is not None:
        _trim(ctypes.c_size_t(0))
