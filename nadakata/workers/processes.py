"""Processes, for work that holds the GIL."""

import os
import signal
import threading
import time
from concurrent.futures import Executor

import loky

from nadakata.core.errors import UsageError

ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")


def count_jobs(jobs: int | None) -> int:
    """`jobs`, or every core that this process may use."""
    if jobs is not None and jobs < 1:
        raise UsageError(f"--jobs must be 1 or more, not {jobs}.")
    return jobs or loky.cpu_count()


def process_pool(jobs: int) -> Executor:
    """Shared between calls. Unlike `multiprocessing`, it needs no main guard in the user's script."""
    return loky.get_reusable_executor(
        jobs, timeout=20, initializer=follow_parent, initargs=(os.getpid(),), env=ONE_THREAD
    )


def follow_parent(parent: int) -> None:
    """The parent deals with Ctrl-C, and a worker ends when its parent is killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(1)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
