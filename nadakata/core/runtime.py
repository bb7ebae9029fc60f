"""Adjustments to the Python process: quicker imports, and forks that do not hang."""

import gc
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def collector_paused() -> Iterator[None]:
    """Pause the garbage collector, which would take a quarter of an import's time and find nothing."""
    if not gc.isenabled():
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        if not gc.get_freeze_count():
            # Moves what was made to the oldest generation at once, which would otherwise take two passes.
            gc.freeze()
            gc.unfreeze()
        gc.enable()


_OMP_PAUSE_SOFT = 1


def prepare_for_forks() -> None:
    """Have every later `os.fork`, as in `multiprocessing`, first end the idle threads of OpenMP.

    A forked process inherits its parent's thread pools, but none of their threads.
    """
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(before=_release_openmp_threads)


def _release_openmp_threads() -> None:
    """In a child, GNU OpenMP would wait for them for ever. Each process starts new ones as needed."""
    if not sys.modules.keys() & {"torch", "sklearn"}:
        return
    from threadpoolctl import ThreadpoolController

    for library in ThreadpoolController().select(prefix="libgomp").lib_controllers:
        if pause := getattr(library.dynlib, "omp_pause_resource_all", None):
            pause(_OMP_PAUSE_SOFT)
