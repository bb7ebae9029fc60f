"""Running a command in a new process, for its time and memory."""

import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import NamedTuple

import psutil

_FLAGS = {"sets": "set", "recipes": "recipe"}


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    gigabytes: float
    printed: str


def in_shell(command, inputs, **options):
    words = [sys.executable, "-m", "nadakata", command, str(inputs)]
    for name, values in options.items():
        flag, each = f"--{_FLAGS.get(name, name)}", values if type(values) is list else [values]
        words += [flag if one is True else f"{flag}={one}" for one in each]
    return words


def in_python(command, inputs, **options):
    return [
        sys.executable,
        "-c",
        f"import nadakata; print(nadakata.{command}({str(inputs)!r}, **{options!r}))",
    ]


def as_installed(folder):
    """Variables under which Python keeps bytecode, as pip leaves it, and libraries may use every core."""
    unset = ("PYTHONDONTWRITEBYTECODE", "OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS")
    kept = {name: value for name, value in os.environ.items() if name not in unset}
    return {"PYTHONPYCACHEPREFIX": f"{folder}/bytecode"} | kept


def measure(words, environment):
    """CPU time and memory are those of the process and its workers together, looked at every 50 ms."""
    with tempfile.TemporaryFile("w+") as printed, ThreadPoolExecutor(1) as watcher:
        started = time.perf_counter()
        process = subprocess.Popen(words, env=environment, stdout=printed, stderr=subprocess.STDOUT)
        watched = watcher.submit(_watch, process)
        process.wait()
        seconds = time.perf_counter() - started
        printed.seek(0)
        if process.returncode:
            raise RuntimeError(
                f"{words[1:]} ended with status {process.returncode}:\n{printed.read()[-800:]}"
            )
        return Cost(seconds, *watched.result(), printed.read())


def _watch(process):
    peak, times = 0, {}
    while process.returncode is None:
        with suppress(psutil.Error):
            first = psutil.Process(process.pid)
            family = [first, *first.children(recursive=True)]
            times |= {one.pid: sum(one.cpu_times()[:2]) for one in family}
            peak = max(peak, sum(one.memory_info().rss for one in family))
        time.sleep(0.05)
    return sum(times.values()), peak / 1e9
