"""What runs inside a worker."""

import os
import pickle
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

_PR_SET_PDEATHSIG = 1
# Models and random generators belong to the whole process, and a Dask worker may have many threads.
_one_at_a_time = threading.Lock()
_cores = 1
_kept: dict[int, Any] = {}
_REPORT = -1


@dataclass(frozen=True)
class SharedReference:
    """A stand-in for the shared argument that `keep` was given under this number."""

    number: int


REPORTING = SharedReference(_REPORT)  # Stands for the function that a `Listener` hears.


def own_cores() -> int:
    """How many cores the running task may use."""
    return _cores


def run_task(cores: int, work: Callable[..., Any], *arguments: Any) -> Any:
    """Return `work(*arguments)`, which may use so many `cores`. Tasks take turns."""
    global _cores
    with _one_at_a_time:
        _cores = cores
        return work(*(_kept[one.number] if isinstance(one, SharedReference) else one for one in arguments))


def keep(number: int, value: Any) -> None:
    """Store a shared argument for later tasks."""
    _kept[number] = value


def serve(parent: int) -> None:
    """The life of a local worker: tasks come on stdin, and their answers go to stdout."""
    _follow_parent(parent)
    with os.fdopen(os.dup(1), "wb") as answers:
        os.dup2(2, 1)  # What a library prints must not land among the answers.
        sending = threading.Lock()

        def send(message: bytes) -> None:
            try:
                with sending:
                    answers.write(message)
                    answers.flush()
            except BrokenPipeError:
                os._exit(0)

        keep(_REPORT, lambda news: send(pickle.dumps((None, news))))
        while True:
            try:
                task = pickle.load(sys.stdin.buffer)
            except (EOFError, pickle.UnpicklingError):
                os._exit(0)
            try:
                answer = pickle.dumps((True, run_task(*task)))
            except Exception as error:
                error.add_note(traceback.format_exc())
                answer = pickle.dumps((False, error))
            send(answer)


def _follow_parent(parent: int) -> None:
    """Leave Ctrl-C to the parent, and end when the parent is killed."""

    def watch() -> None:
        import psutil

        # Not `os.getppid`: in a virtual environment on Windows, a launcher stands between the two.
        with suppress(psutil.NoSuchProcess):
            followed = psutil.Process(parent)
            while followed.is_running() and followed.status() != psutil.STATUS_ZOMBIE:
                time.sleep(1)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if sys.platform == "linux":
        import ctypes

        # Unlike the thread, this also ends a worker that is stopped, or stuck in code that holds the GIL.
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, int(signal.SIGKILL))
    threading.Thread(target=watch, daemon=True).start()
