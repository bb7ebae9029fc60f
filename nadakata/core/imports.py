"""Importing large libraries sooner, since that is most of a short run."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from types import ModuleType
from typing import Any

# What each operator does to tensors that have only a shape: a quarter of the time that torch takes to import.
_SHAPE_RULES = "torch._meta_registrations"


@contextmanager
def collector_paused() -> Iterator[None]:
    """The garbage collector would take a quarter of an import's time, and find nothing."""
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


class _Postponed(ModuleType):
    """Stands for a module until something is asked of it."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return getattr(import_shape_rules(), name)


def postpone_shape_rules() -> None:
    """Only for a process that runs nothing but the recognizer. Whisper never needs them."""
    sys.modules.setdefault(_SHAPE_RULES, _Postponed(_SHAPE_RULES))


def import_shape_rules() -> ModuleType:
    import_module("torch")
    if isinstance(sys.modules.get(_SHAPE_RULES), _Postponed):
        del sys.modules[_SHAPE_RULES]
    return import_module(_SHAPE_RULES)
