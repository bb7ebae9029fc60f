"""Ending a worker process that hangs. Time is counted in looks, so a suspended run loses no worker."""

import math
import subprocess
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import psutil

_LOOK_SECONDS = 1.0
_SIGN_OF_LIFE_SECONDS = 0.03


@dataclass(frozen=True)
class Patience:
    """How long a task may stand still, how much CPU it may use, and how long a worker waits for one."""

    still_seconds: float = 30
    cpu_seconds: float = math.inf
    idle_seconds: float = math.inf


@dataclass
class _Spell:
    """One task, or the wait between two."""

    busy: bool
    first_cpu: float | None = None
    last_cpu: float = 0.0
    still_seconds: float = 0.0


class Watch:
    """`process` is the worker, or a launcher that starts it, as in a virtual environment on Windows."""

    def __init__(self, process: subprocess.Popen[bytes], patience: Patience) -> None:
        self.hung = False
        self._process, self._patience, self._spell = process, patience, _Spell(busy=False)
        self._launched: psutil.Process | None = None
        threading.Thread(target=self._watch, name="nadakata-watch", daemon=True).start()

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
        self._spell = _Spell(busy=True)
        try:
            yield
        finally:
            self._spell = _Spell(busy=False)

    def _watch(self) -> None:
        with suppress(psutil.Error):
            started = psutil.Process(self._process.pid)
            while self._process.poll() is None:
                seen = self._launched or started
                spell, times = self._spell, seen.cpu_times()
                # Waiting for a core or for the disk is not standing still.
                waiting = seen.status() in (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP)
                if self._is_over(spell, times.user + times.system, waiting) and spell is self._spell:
                    self.hung = spell.busy
                    self.kill()
                time.sleep(_LOOK_SECONDS)

    def _is_over(self, spell: _Spell, cpu: float, waiting: bool) -> bool:
        if spell.first_cpu is None:
            spell.first_cpu = cpu
        if spell.busy and (waiting or cpu - spell.last_cpu >= _SIGN_OF_LIFE_SECONDS):
            spell.last_cpu, spell.still_seconds = cpu, 0.0
        else:
            spell.still_seconds += _LOOK_SECONDS
        allowed = self._patience.still_seconds if spell.busy else self._patience.idle_seconds
        return spell.still_seconds > allowed or cpu - spell.first_cpu > self._patience.cpu_seconds
