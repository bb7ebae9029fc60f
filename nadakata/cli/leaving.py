"""Ending the program without taking its modules apart, which with torch is a quarter of a short run."""

import atexit
import os
import sys
from contextlib import suppress
from typing import NoReturn


def leave(status: int | str | None) -> NoReturn:
    """As `sys.exit`. Threads still finish and exit handlers still run, but no object is finalised."""
    if not isinstance(status, str):
        atexit.register(_end, status or 0)
    sys.exit(status)


def _end(status: int) -> NoReturn:
    atexit.unregister(_end)
    atexit._run_exitfuncs()
    for stream in filter(None, (sys.stdout, sys.stderr)):
        with suppress(OSError, ValueError):
            stream.flush()
    os._exit(status)
