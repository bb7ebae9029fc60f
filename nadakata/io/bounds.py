"""Reading files that could ask for far more memory than they hold. All faults raise ValueError."""

import json
import stat
from pathlib import Path
from typing import Any

import numpy as np

from nadakata.core import limits
from nadakata.core.limits import nests_too_deep


class PastLimitError(ValueError):
    """A file is past a limit: it may be whole, and is still refused."""


def check_most(what: str, amount: float, limit: int) -> None:
    """Raise PastLimitError, naming `what`, if `amount` is over `limit`."""
    if amount > limit:
        raise PastLimitError(f"{what}: {np.ceil(float(amount)):,.0f}, and the limit is {limit:,}")


def read_within(path: Path, megabytes: int) -> bytes:
    """The bytes of an ordinary file of at most `megabytes`."""
    found = path.stat()
    if not stat.S_ISREG(found.st_mode):  # A pipe or a device has no end.
        raise ValueError("it is not an ordinary file")
    check_most("its size in MB", found.st_size / 1e6, megabytes)
    return path.read_bytes()


def parse_json(content: bytes) -> Any:
    """The value in a JSON text that is not nested too deeply."""
    too_deep = PastLimitError(f"it is nested deeper than the limit of {limits.MOST_NESTING} levels")
    try:
        parsed = json.loads(content)
    except RecursionError:
        raise too_deep from None
    if nests_too_deep(parsed):
        raise too_deep
    return parsed
