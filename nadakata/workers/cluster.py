"""Workers that belong to a Dask cluster. Dask is imported only on connecting."""

import platform
import threading
import time
import warnings
from collections.abc import Callable
from concurrent.futures import CancelledError
from contextlib import suppress
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from typing import Any

from nadakata.core.errors import NadakataError, RunError, UsageError, log
from nadakata.workers.pool import Pool, Shared, WorkerDied
from nadakata.workers.worker import run_task

_CONNECT_SECONDS = 4
_POLL_SECONDS = 0.5
_TIMEOUT_SECONDS = 120
# These decide the results, or how they are sent.
_PACKAGES = ("nadakata", "numpy", "pydantic", "scikit-learn", "scipy", "torch")
_own_version = cache(version)


class Cluster(Pool):
    """A pool of a Dask scheduler's workers, which follows them as they come and go."""

    def __init__(self, address: str) -> None:
        super().__init__()
        self.address, self.client = address, _connect(address)
        self._dask_workers: dict[str, _DaskWorker] = {}
        self._shared: dict[Shared, Any] = {}
        self._sending, self._closed = threading.RLock(), threading.Event()
        try:
            _check_versions(f"The scheduler {address}", self.client.run_on_scheduler)
            self._refresh_workers()
        except BaseException:
            self.shutdown()
            raise
        threading.Thread(target=self._watch, name="nadakata-cluster", daemon=True).start()

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """End every task and disconnect."""
        self._closed.set()
        super().shutdown()
        with suppress(OSError):
            self.client.close(timeout=_CONNECT_SECONDS)

    def send(self, work: Callable[..., Any], *arguments: Any, **placing: Any) -> Any:
        """Submit a task to Dask, and return Dask's future.

        Dask warns of large arguments, but features must reach the workers somehow.
        """
        with self._sending, warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            if self.client.status != "running":
                raise self.lost()
            return self.client.submit(work, *arguments, pure=False, **placing)

    def sent(self, shared: Shared) -> Any:
        """The future of a shared argument, which is sent on first use.

        It is a task's result, which unlike scattered data is made anew when its holders die.
        """
        with self._sending:
            if shared not in self._shared:
                self._shared[shared] = self.send(_unwrap, shared)
            return self._shared[shared]

    def _refresh_workers(self) -> None:
        threads = self.client.nthreads()
        for address in self._dask_workers.keys() - threads.keys():
            self._dask_workers.pop(address).close()
        for address in threads.keys() - self._dask_workers.keys():
            self._dask_workers[address] = _DaskWorker(self, address, threads[address])
            self.add(self._dask_workers[address])

    def _watch(self) -> None:
        last_had_workers, warned = time.monotonic(), False
        while not self._closed.wait(_POLL_SECONDS):
            try:
                self._refresh_workers()
            except Exception:  # Dask has many errors for one broken connection.
                # A busy scheduler may miss a call.
                if self.client.status != "running" or time.monotonic() - last_had_workers > _TIMEOUT_SECONDS:
                    return self.fail(self.lost())
                continue
            if self._dask_workers:
                last_had_workers, warned = time.monotonic(), False
            elif time.monotonic() - last_had_workers > _TIMEOUT_SECONDS:
                start = f"Start some with: dask worker {self.address}"
                return self.fail(RunError(f"The cluster at {self.address} has no workers. {start}"))
            elif time.monotonic() - last_had_workers > _CONNECT_SECONDS and not warned:
                log.warning(f"Waiting up to {_TIMEOUT_SECONDS} s for a worker to join {self.address}.")
                warned = True
        return None

    def lost(self) -> RunError:
        """The error for a broken connection to the scheduler."""
        return RunError(f"The cluster at {self.address} was lost. Run the command again to continue.")


class _DaskWorker:
    """One of the cluster's workers, as a `Worker`."""

    def __init__(self, cluster: Cluster, address: str, threads: int) -> None:
        self.gone = False
        self._cluster, self._address, self._threads = cluster, address, threads
        self._checked = False
        self._running: Any = None

    def run(self, work: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
        if not self._checked:
            _check_versions(f"The worker {self._address}", self._call)
            self._checked = True
        sent = [self._cluster.sent(one) if isinstance(one, Shared) else _Whole(one) for one in arguments]
        try:
            return self._call(_run, self._threads, _Whole(work), *sent)
        except WorkerDied:
            raise
        except NadakataError as error:
            raise type(error)(f"On the worker {self._address}: {error}") from None

    def close(self) -> None:
        self.gone = True
        if future := self._running:
            with suppress(Exception):  # The connection may be gone, and then so is the task.
                future.cancel()

    def _call(self, work: Callable[..., Any], *arguments: Any) -> Any:
        from distributed import KilledWorker

        # Tied to this worker, or Dask would queue it wherever the shared arguments already are.
        self._running = future = self._cluster.send(work, *arguments, workers=[self._address])
        try:
            if not self.gone:
                return future.result()
        except KilledWorker:
            pass
        except CancelledError:
            if not self.gone:
                raise self._cluster.lost() from None
        finally:
            self._running = None
            future.release()
        raise WorkerDied(f"The worker {self._address} died, perhaps for want of memory.")


class _Whole:
    """A wrapper that keeps Dask from taking an argument apart in search of tasks."""

    def __init__(self, value: Any) -> None:
        self.value = value


def _unwrap(argument: Any) -> Any:
    return argument.value if isinstance(argument, _Whole | Shared) else argument


def _run(cores: int, *parts: Any) -> Any:
    return run_task(cores, *map(_unwrap, parts))


def _check_versions(who: str, ask: Callable[..., Any]) -> None:
    """Raise UsageError if the other machine's packages differ.

    Asked through the standard library, since the other side may have no nadakata at all.
    """
    pythons = (ask(platform.python_version), platform.python_version())
    versions = {"Python": [python.rpartition(".")[0] for python in pythons]}
    for package in _PACKAGES:
        theirs = "missing"
        with suppress(PackageNotFoundError):
            theirs = ask(version, package)
        # A build tag such as +cpu marks the same release.
        versions[package] = [one.partition("+")[0] for one in (theirs, _own_version(package))]
    found = [
        f"{name} is {there} there and {here} here"
        for name, (there, here) in versions.items()
        if there != here
    ]
    if found:
        raise UsageError(
            f"{who} has other versions than this machine: {'; '.join(found)}. Install the same ones on the "
            "scheduler and on every worker."
        )


def _connect(address: str) -> Any:
    if not isinstance(address, str) or not address.strip():
        raise UsageError("--cluster needs a Dask scheduler's address, such as tcp://HOST:8786.")
    try:
        from distributed import Client
        from distributed.versions import VersionMismatchWarning
    except ImportError:
        raise UsageError("--cluster needs Dask. Install it with: pip install distributed") from None
    try:
        with warnings.catch_warnings(action="ignore", category=VersionMismatchWarning):
            return Client(address.strip(), timeout=_CONNECT_SECONDS, set_as_default=False)
    except (ValueError, TypeError, AssertionError) as error:
        raise UsageError(
            f"--cluster {address} cannot be used: {error}. It takes tcp://HOST:PORT, or tls://HOST:PORT "
            "with certificates in Dask's configuration."
        ) from error
    except (OSError, RuntimeError) as error:
        cause = error.__cause__ or error
        raise RunError(
            f"No Dask scheduler answers at {address} ({cause}). Check the address, that `dask scheduler` "
            "runs there, and any TLS settings."
        ) from error
