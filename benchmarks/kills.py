"""Runs one `nadakata tune` to its end while killing its processes at random moments."""

import random
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, suppress
from pathlib import Path

import psutil

_FINISHED = "select number, state, datetime_complete from trials where state not in ('RUNNING', 'WAITING')"
_DRAWN = "select number, param_name, param_value from trials join trial_params using (trial_id)"


def survive(arguments, folder, trials, victims, seed):
    """Each of `victims` is "worker", "coordinator", or "starting" for a coordinator in its first seconds.

    Returns the kills that hit, the study's states, and how many finished trials or drawn values were lost.
    """
    command = [sys.executable, "-m", "nadakata", "tune", *arguments, "--out", folder, "--trials", str(trials)]
    chance, study = random.Random(seed), Path(folder, "study.db")
    process, seen, hits, workers = None, set(), [], []
    try:
        for victim in victims:
            if process is None or process.poll() is not None:
                process = psutil.Popen(command, stdout=subprocess.DEVNULL)
            if victim == "starting":
                moment = chance.uniform(0, 4)
                _wait(process, lambda: sum(process.cpu_times()[:2]) > moment)  # noqa: B023
            else:
                goal = min(len(_read(study, _FINISHED)) + chance.randint(1, 3), trials)
                _wait(process, lambda: process.children() and len(_read(study, _FINISHED)) >= goal)  # noqa: B023
                time.sleep(chance.uniform(0, 0.3))
            seen |= _read(study, _FINISHED) | _read(study, _DRAWN)
            with suppress(psutil.NoSuchProcess, IndexError):
                workers += (own := process.children())
                (chance.choice(own) if victim == "worker" else process).kill()
                hits.append(victim)
            if victim != "worker":
                process.wait()
        if process is None or process.poll() is not None:
            process = psutil.Popen(command, stdout=subprocess.DEVNULL)
        status = process.wait()
    finally:
        if process and process.poll() is None:
            process.kill()
    return {
        "kills": hits,
        "status": status,
        "states": [state for _, state in sorted(_read(study, "select number, state from trials"))],
        "lost": len(seen - _read(study, _FINISHED) - _read(study, _DRAWN)),
        "orphans": sum(map(_runs, workers)),
    }


def _wait(process, ready):
    with suppress(psutil.NoSuchProcess):
        while process.poll() is None and not ready():
            time.sleep(0.1)


def _read(study, query):
    """Read-only, so that it is the next coordinator that recovers from a half-written change."""
    with suppress(sqlite3.Error), closing(sqlite3.connect(f"{study.as_uri()}?mode=ro", uri=True)) as database:
        return set(database.execute(query))
    return set()


def _runs(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False
