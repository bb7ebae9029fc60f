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
    gigabytes: float
    printed: str


def in_shell(command, inputs, **options):
    words = [sys.executable, "-m", "nadakata", command, str(inputs)]
    for name, values in options.items():
        words += [
            f"--{_FLAGS.get(name, name)}={one}" for one in (values if type(values) is list else [values])
        ]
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
    """Memory is the most that the process and its workers held together, looked at every 50 ms."""
    with tempfile.TemporaryFile("w+") as printed, ThreadPoolExecutor(1) as watcher:
        started = time.perf_counter()
        process = subprocess.Popen(words, env=environment, stdout=printed, stderr=subprocess.STDOUT)
        peak = watcher.submit(_peak_memory, process)
        process.wait()
        seconds = time.perf_counter() - started
        printed.seek(0)
        if process.returncode:
            raise RuntimeError(
                f"{words[1:]} ended with status {process.returncode}:\n{printed.read()[-800:]}"
            )
        return Cost(seconds, peak.result() / 1e9, printed.read())


def _peak_memory(process):
    peak = 0
    while process.returncode is None:
        with suppress(psutil.Error):
            first = psutil.Process(process.pid)
            peak = max(peak, sum(one.memory_info().rss for one in [first, *first.children(recursive=True)]))
        time.sleep(0.05)
    return peak
