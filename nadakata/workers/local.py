"""Workers that are processes on this machine: their placement on cores and GPUs, and their watchdog.

Each has a pipe to itself. In a ready-made pool one death breaks all the tasks, or hangs the shared queue.
"""

import math
import os
import pickle
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import psutil

from nadakata.core.errors import RunError
from nadakata.core.machine import usable_gpus
from nadakata.workers.pool import Listener, Pool, Shared, WorkerDied
from nadakata.workers.worker import REPORTING, SharedReference, keep

_POLL_SECONDS = 1.0
_SIGN_OF_LIFE_SECONDS = 0.03

_PROGRAM = "import sys; from nadakata.workers.worker import serve; serve(int(sys.argv[1]))"
_STARTS = 10
_ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")

T = TypeVar("T")
R = TypeVar("R")


@dataclass(frozen=True)
class Placement:
    """A worker's share of the machine. It sees only the `gpu`, named as in CUDA_VISIBLE_DEVICES."""

    cores: int = 1
    gpu: str | None = None


@dataclass(frozen=True)
class Timeouts:
    """How long a task may stand still, how much CPU it may use, and how long a worker waits for one."""

    still_seconds: float = 30
    cpu_seconds: float = math.inf
    idle_seconds: float = math.inf


# A batch should take about a second.
_SHORT_TASK_TIMEOUTS = Timeouts(cpu_seconds=30, idle_seconds=20)
_LASTING_TIMEOUTS = Timeouts(idle_seconds=30)
_lasting: dict[tuple[int, int], tuple[object, Pool]] = {}


def local_pool(placements: Sequence[Placement], timeouts: Timeouts | None = None) -> Pool:
    """A pool with a process for each placement, started by its first task."""
    pool = Pool()
    for placement in placements:
        pool.add(_Process(placement, timeouts or Timeouts()))
    return pool


def lasting_pool(workers: int, cores_each: int) -> Pool:
    """A pool that serves one pass after another, so that its workers load their networks once.

    They end when they have been idle for a while. Another folder or environment here gets a new pool.
    """
    surroundings = os.getpid(), Path.cwd(), dict(os.environ)
    known, pool = _lasting.get((workers, cores_each), (None, Pool()))
    if known != surroundings or not pool.is_open:
        pool = local_pool([Placement(cores_each)] * workers, _LASTING_TIMEOUTS)
        pool.lasts = True
        _lasting[workers, cores_each] = surroundings, pool
    return pool


def find_gpus(device: str) -> list[str]:
    """The GPUs that `--device` allows and that can start, as CUDA_VISIBLE_DEVICES names them."""
    if device == "cpu":
        return []
    listed, asked = os.environ.get("CUDA_VISIBLE_DEVICES"), device.partition(":")[2]
    numbers = [number for number in usable_gpus() if not asked.isdecimal() or number == int(asked)]
    return [listed.split(",")[number].strip() if listed else str(number) for number in numbers]


def place_workers(gpus: Sequence[str], cores: int, *, most_per_gpu: int) -> list[Placement]:
    """The placements for a worker a core or, with GPUs, for as many to each GPU as have a core.

    Neighbours are on different GPUs.
    """
    if not gpus:
        return [Placement()] * cores
    each = max(1, min(most_per_gpu, cores // len(gpus)))
    return [Placement(max(1, cores // (each * len(gpus))), gpu) for _ in range(each) for gpu in gpus]


@contextmanager
def map_in_processes(
    work: Callable[[T], R], batches: Sequence[Sequence[T]], jobs: int
) -> Iterator[Iterator[R | WorkerDied]]:
    """Map short work that holds the GIL over batches of items, in processes that all calls share.

    It begins at once, and yields the results in order. An item that kills every worker fails alone.
    """
    pool = _shared_pool(jobs, os.getpid())
    futures = [pool.submit(_each, work, batch) for batch in batches]

    def results(batch: Sequence[T], future: Future[list[R]]) -> Iterator[R | WorkerDied]:
        try:
            yield from future.result()
        except WorkerDied as death:
            if len(batch) == 1:
                yield death
            else:
                for item in batch:
                    yield from results([item], pool.submit(_each, work, [item]))

    try:
        yield (one for pair in zip(batches, futures, strict=True) for one in results(*pair))
    finally:
        for future in futures:
            future.cancel()


@cache
def _shared_pool(jobs: int, process: int) -> Pool:
    """The pool of `map_in_processes`.

    By `process` too, since a forked one has none of its parent's threads.
    """
    return local_pool([Placement()] * jobs, _SHORT_TASK_TIMEOUTS)


def _each(work: Callable[[T], R], batch: Sequence[T]) -> list[R]:
    return [work(item) for item in batch]


class _Process:
    """One process, as a `Worker`. It is started again after a death."""

    def __init__(self, placement: Placement, timeouts: Timeouts) -> None:
        self.gone = False
        self._placement, self._timeouts = placement, timeouts
        self._process: subprocess.Popen[bytes] | None = None
        self._sent: dict[Shared, SharedReference] = {}

    def run(self, work: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
        """Run a task. A death before the task begins is not held against the task."""
        for _ in range(_STARTS):
            try:
                ready = self._ready(arguments)
            except WorkerDied:
                continue
            listener = next((one for one in arguments if isinstance(one, Listener)), None)
            sent = (REPORTING if isinstance(one, Listener) else one for one in ready)
            return self._call(work, *sent, listener=listener)
        raise RunError("Worker processes die as they start, perhaps for want of memory. Try a lower --jobs.")

    def close(self) -> None:
        self.gone = True
        if process := self._process:
            self._watchdog.kill()
            process.wait()

    def _ready(self, arguments: tuple[Any, ...]) -> list[Any]:
        if self.gone:
            raise RunError("The workers were stopped.")
        if self._process is None:
            process = self._start()
            self._watchdog = Watchdog(process, self._timeouts)
            self._process, self._sent = process, {}
        self._watchdog.follow(self._call(os.getpid))
        for one in arguments:
            if isinstance(one, Shared) and one not in self._sent:
                self._call(keep, len(self._sent), one.value)
                self._sent[one] = SharedReference(len(self._sent))
        return [self._sent[one] if isinstance(one, Shared) else one for one in arguments]

    def _start(self) -> subprocess.Popen[bytes]:
        settings = _ONE_THREAD | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))}
        if self._placement.gpu is not None:
            settings["CUDA_VISIBLE_DEVICES"] = self._placement.gpu
        # -P keeps a user's file such as random.py from standing in for a library. With a session of its
        # own, the worker leaves Ctrl-C to its parent.
        return subprocess.Popen(
            [sys.executable, "-P", "-c", _PROGRAM, str(os.getpid())],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | settings,
            start_new_session=True,
        )

    def _call(self, work: Callable[..., Any], *arguments: Any, listener: Listener | None = None) -> Any:
        process = self._process
        assert process and process.stdin and process.stdout
        try:
            with self._watchdog.task():
                pickle.dump((self._placement.cores, work, *arguments), process.stdin, pickle.HIGHEST_PROTOCOL)
                process.stdin.flush()
                succeeded, answer = pickle.load(process.stdout)
                while succeeded is None and listener:
                    listener.hear(answer)
                    succeeded, answer = pickle.load(process.stdout)
        except (OSError, EOFError, pickle.UnpicklingError) as error:
            self._process = None
            with suppress(OSError), process:
                self._watchdog.kill()
            fate = "hung" if self._watchdog.hung else "died, perhaps for want of memory"
            raise WorkerDied(f"A worker process {fate}.") from error
        if not succeeded:
            raise answer
        return answer


@dataclass
class _Period:
    """One task, or the wait between two."""

    busy: bool
    first_cpu: float | None = None
    last_cpu: float = 0.0
    still_seconds: float = 0.0


class Watchdog:
    """Kills a worker that hangs. Time is counted in polls, so a suspended run loses no worker.

    `process` is the worker, or a launcher that starts it, as in a virtual environment on Windows.
    """

    def __init__(self, process: subprocess.Popen[bytes], timeouts: Timeouts) -> None:
        self.hung = False
        self._process, self._timeouts, self._period = process, timeouts, _Period(busy=False)
        self._launched: psutil.Process | None = None
        threading.Thread(target=self._poll, name="nadakata-watch", daemon=True).start()

    def follow(self, pid: int) -> None:
        """Watch the process that the worker says it is. A launcher only waits, and would seem to hang."""
        if pid != self._process.pid and self._launched is None:
            with suppress(psutil.Error):
                self._launched = psutil.Process(pid)

    def kill(self) -> None:
        """End the worker and its launcher."""
        if self._launched is not None:
            with suppress(psutil.Error):
                self._launched.kill()
        self._process.kill()

    @contextmanager
    def task(self) -> Iterator[None]:
        """Count the worker as busy during the block."""
        self._period = _Period(busy=True)
        try:
            yield
        finally:
            self._period = _Period(busy=False)

    def _poll(self) -> None:
        with suppress(psutil.Error):
            started = psutil.Process(self._process.pid)
            while self._process.poll() is None:
                seen = self._launched or started
                period, times = self._period, seen.cpu_times()
                # Waiting for a core or for the disk is not standing still.
                waiting = seen.status() in (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP)
                if self._is_over(period, times.user + times.system, waiting) and period is self._period:
                    self.hung = period.busy
                    self.kill()
                time.sleep(_POLL_SECONDS)

    def _is_over(self, period: _Period, cpu: float, waiting: bool) -> bool:
        if period.first_cpu is None:
            period.first_cpu = cpu
        if period.busy and (waiting or cpu - period.last_cpu >= _SIGN_OF_LIFE_SECONDS):
            period.last_cpu, period.still_seconds = cpu, 0.0
        else:
            period.still_seconds += _POLL_SECONDS
        allowed = self._timeouts.still_seconds if period.busy else self._timeouts.idle_seconds
        return period.still_seconds > allowed or cpu - period.first_cpu > self._timeouts.cpu_seconds
