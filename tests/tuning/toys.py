"""Objectives and tasks that worker processes can import."""

import os
import signal
from pathlib import Path

from nadakata.tuning.attempt import FOLDS


def hill(values, note):
    height = 1 - (values.get("x", 0.0) - 0.6) ** 2
    for _ in range(3):
        note(FOLDS, height)
    return height


def by_epoch(values, note):
    for epoch in range(10):
        note("voice", 1 / (1 + epoch) + abs(values.get("x", 0.0) - 0.6))
    return 1 - abs(values.get("x", 0.0) - 0.6)


def hazards(values, note):
    if values.get("fate") == "memory":
        raise MemoryError
    if values.get("fate") == "death":
        die()
    return 0.5


def broken(values, note):
    raise ValueError("no good")


def die():
    os.kill(os.getpid(), signal.SIGKILL)


def die_once(marker):
    if not Path(marker).exists():
        Path(marker).touch()
        die()
    return "done"


def count_calls(calls):
    calls.append(None)
    return len(calls)
