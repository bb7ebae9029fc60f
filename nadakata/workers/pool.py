"""Tasks handed to whichever worker is free, be it a process here or a member of a cluster."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Protocol, TypeVar

from nadakata.core.errors import RunError

_ATTEMPTS = 3

T = TypeVar("T")
R = TypeVar("R")


class WorkerDied(RunError):
    """A worker's process ended or hung under a task. Callers see it only if every attempt did so."""


@dataclass(frozen=True, eq=False)
class Shared:
    """A large argument of many tasks. Each worker is sent it once, and its tasks get the same object."""

    value: Any


@dataclass(frozen=True, eq=False)
class Listener:
    """An argument for which a task in a local process gets a function. What it passes that, `hear` gets."""

    hear: Callable[[Any], None]


class Worker(Protocol):
    """What a pool needs of a process or of a Dask worker."""

    @property
    def gone(self) -> bool:
        """Whether it will take no more tasks."""

    def run(self, work: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
        """Return `work(*arguments)`. Raises WorkerDied if the worker dies or hangs meanwhile."""

    def close(self) -> None:
        """End the worker, and break off its task."""


@dataclass(eq=False)
class _Task:
    work: Callable[..., Any]
    arguments: tuple[Any, ...]
    future: Future[Any] = field(default_factory=Future)
    deaths: int = 0


class Pool(Executor):
    """An executor that outlives the death of its workers.

    Each worker has one task at a time. The task of a worker that dies goes to the next free one.

    Shutting down waits for no task, so that Ctrl-C and errors take effect at once. One that `lasts` is
    shut down only to break off its tasks.
    """

    def __init__(self) -> None:
        self.lasts = False
        self._workers: set[Worker] = set()
        self._tasks: deque[_Task] = deque()
        self._changed = threading.Condition()
        self._failure: Exception | None = None

    @property
    def size(self) -> int:
        """How many tasks to keep running. A cluster's workers come and go."""
        return max(1, len(self._workers))

    @property
    def is_open(self) -> bool:
        """Whether it still takes tasks."""
        return self._failure is None

    def add(self, worker: Worker) -> None:
        """Start handing tasks to `worker`."""
        with self._changed:
            self._workers.add(worker)
        threading.Thread(target=self._serve, args=[worker], name="nadakata-worker", daemon=True).start()

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        """Queue a task, and return its future."""
        task = _Task(partial(fn, **kwargs), args)
        self._queue(task, self._tasks.append)
        return task.future

    def fail(self, error: Exception) -> None:
        """End every task, and all later ones, with `error`."""
        with self._changed:
            self._failure = self._failure or error
            waiting, workers = list(self._tasks), list(self._workers)
            self._tasks.clear()
            self._changed.notify_all()
        for task in waiting:
            self._queue(task, self._tasks.append)
        for worker in workers:
            worker.close()

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """End every task and worker at once."""
        self.fail(RunError("The workers were stopped."))

    def _queue(self, task: _Task, put: Callable[[_Task], None]) -> None:
        with self._changed:
            if self._failure is None:
                put(task)
                self._changed.notify_all()
            elif _claim(task):
                task.future.set_exception(self._failure)

    def _serve(self, worker: Worker) -> None:
        while task := self._take(worker):
            try:
                task.future.set_result(worker.run(task.work, task.arguments))
            except WorkerDied as error:
                task.deaths += 1
                if task.deaths < _ATTEMPTS or self._failure:
                    self._queue(task, self._tasks.appendleft)
                else:
                    task.future.set_exception(error)
            except BaseException as error:
                task.future.set_exception(self._failure or error)
            del task  # Its result may be large.

    def _take(self, worker: Worker) -> _Task | None:
        with self._changed:
            while not (self._failure or worker.gone):
                if not self._tasks:
                    self._changed.wait(timeout=1)
                elif _claim(task := self._tasks.popleft()):
                    return task
            self._workers.discard(worker)
            return None


def _claim(task: _Task) -> bool:
    """Mark the task as running. False if it was cancelled."""
    return task.future.running() or task.future.set_running_or_notify_cancel()


def ordered_map(executor: Executor, work: Callable[[T], R], items: Iterable[T], *, ahead: int) -> Iterator[R]:
    """`executor.map`, with at most `ahead` items taken in advance, so that memory stays flat."""
    running: deque[Future[R]] = deque()
    try:
        for item in items:
            running.append(executor.submit(work, item))
            if len(running) > ahead:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        for future in running:
            future.cancel()
