"""Keeping a forked process able to work. It inherits its parent's thread pools, but none of their threads."""

import os
import sys

_OMP_PAUSE_SOFT = 1


def prepare_for_forks() -> None:
    """Have every later `os.fork`, as in `multiprocessing`, first end the idle threads of OpenMP."""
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
