"""Giving freed memory back to the system."""

import ctypes
import sys

_trim = getattr(ctypes.CDLL(None), "malloc_trim", None) if sys.platform == "linux" else None


def release_free_memory() -> None:
    """glibc keeps the holes that tensors leave between lasting objects, and new sizes seldom fit them."""
    if _trim is not None:
        _trim(ctypes.c_size_t(0))
