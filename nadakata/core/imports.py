"""Importing large libraries sooner, since that is most of a short run."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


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
