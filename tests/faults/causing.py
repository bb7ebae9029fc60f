"""Causing real faults: a command that can be signalled, and a disk that can be filled."""

import io
import os
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
import pytest

from tests.conftest import ROOT, unavailable

# Only a test that fails waits this long.
_PATIENCE_SECONDS = 240


def wait_for(condition, what="the condition"):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while not (found := condition()):
        assert time.monotonic() < deadline, f"Gave up waiting for {what}."
        time.sleep(0.005)
    return found


@dataclass(frozen=True)
class Ended:
    status: int
    out: str
    err: str


class Running:
    """`nadakata ARGUMENTS` in a process group of its own, as a shell starts it. Use it in a `with`.

    `disk` lets it see a `small_disk`. `program` replaces `-m nadakata`, as in ("-c", source).
    """

    def __init__(self, *arguments, env=None, disk=None, stdout=None, program=("-m", "nadakata")):
        self._out, self._err = (tempfile.TemporaryFile() for _ in range(2))  # noqa: SIM115
        settings = {"PYTHONPATH": ROOT, "OMP_NUM_THREADS": 1, **(env or {})}
        self.process = psutil.Popen(
            [*(disk.enter if disk else ()), sys.executable, *program, *map(str, arguments)],
            env=os.environ | {name: str(value) for name, value in settings.items()},
            stdin=subprocess.DEVNULL,
            stdout=self._out if stdout is None else stdout,
            stderr=self._err,
            start_new_session=True,
            # A test run that was started in the background would hand down its deafness to Ctrl-C.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with suppress(psutil.NoSuchProcess):
            self.process.kill()
        self.process.wait()
        self._out.close()
        self._err.close()

    def wait_for(self, condition, what="the condition"):
        """Fails at once if the command ends first."""

        def met():
            found = condition()
            assert found or self.process.poll() is None, f"It ended before {what}: {self.ended()}"
            return found

        return wait_for(met, what)

    def workers(self):
        return self.process.children(recursive=True)

    def ctrl_c(self):
        os.killpg(self.process.pid, signal.SIGINT)

    def send(self, number):
        self.process.send_signal(number)

    def ended(self):
        wait_for(lambda: self.process.poll() is not None, "the command's end")
        return Ended(self.process.returncode, _text(self._out), _text(self._err))


def run(*arguments, **settings):
    with Running(*arguments, **settings) as running:
        return running.ended()


def run_here(*arguments):
    """As `run`, but in this process, for a command that no signal or special disk has to reach."""
    from nadakata.cli.app import run_command
    from nadakata.core.errors import log

    with (
        pytest.MonkeyPatch.context() as patch,
        redirect_stdout(io.StringIO()) as out,
        redirect_stderr(io.StringIO()) as err,
    ):
        patch.setattr(sys, "argv", ["nadakata", *map(str, arguments)])
        patch.setattr(sys, "excepthook", sys.excepthook)
        patch.setattr(log, "handlers", [])
        patch.setattr(log, "propagate", log.propagate)
        return Ended(run_command(), out.getvalue(), err.getvalue())


def held_at(marker, event, text, *, skip=0):
    """A `program` that creates `marker` and stands still on reaching a point. See `holding.py`."""
    return ("-m", "tests.faults.holding", str(marker), event, text, str(skip))


def is_gone(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def disk_use(folder):
    """As `du` counts it, even while files come and go."""
    counted = subprocess.run(["du", "-sk", folder], capture_output=True, text=True).stdout
    return int(counted.split()[0]) * 1024 if counted else 0


def entries(cache):
    """Each entry's inode, which changes if it is written again."""
    return {file: file.stat().st_ino for file in cache.glob("entries-v1/??/*")}


def contents(folder):
    """Of the files that a user sees."""
    files = {file.relative_to(folder): file for file in folder.rglob("*") if file.is_file()}
    return {str(name): file.read_bytes() for name, file in files.items() if name.parts[0][0] != "."}


def leftovers(folder):
    return sorted(Path(folder).rglob(".nadakata-*"))


@dataclass(frozen=True)
class Disk:
    """Commands that are given this disk find it at `path`. The test itself finds it at `seen`."""

    path: Path
    seen: Path
    enter: tuple[str, ...]

    def fill(self, *, leave=0):
        """Take all its room but `leave` bytes."""
        free = psutil.disk_usage(str(self.seen)).free
        with (self.seen / "filling").open("ab") as file:
            file.write(bytes(max(free - leave, 0)))

    def make_room(self):
        (self.seen / "filling").unlink()

    def make_read_only(self):
        """Even for root."""
        subprocess.run([*self.enter, "mount", "-o", "remount,bind,ro", self.path], check=True)


@contextmanager
def small_disk(path, size="8m"):
    """A file system in memory, mounted on `path` in a namespace that no other process sees."""
    path.mkdir(parents=True, exist_ok=True)
    script = 'mount -t tmpfs -o size="$1" small "$0" && echo mounted && read -r _'
    command = ["unshare", "--user", "--map-root-user", "--mount", "sh", "-c", script, path, size]
    try:
        holder = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    except FileNotFoundError:
        unavailable("a small disk needs Linux's unshare")
    with holder:
        if not holder.stdout.readline():
            unavailable("this machine allows no private mount namespace")
        enter = ("nsenter", f"--target={holder.pid}", "--user", "--mount", "--preserve-credentials")
        yield Disk(path, Path(f"/proc/{holder.pid}/root{path}"), enter)


def _text(file):
    file.seek(0)
    return file.read().decode(errors="replace")
