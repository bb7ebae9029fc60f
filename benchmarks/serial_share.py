"""The share of a job's work that stays in the main process, and so caps a machine with many cores.

    python benchmarks/serial_share.py [CASE ...] [--asr MODEL] [--jobs 8]

It counts all of the main process's CPU time, in whichever thread, so time that holds the GIL is included and
the figure is an upper bound. Any machine can measure it, since `--jobs` decides how the work is shared out.
Each case first runs on a few other recordings, so that imports and loading count on neither side.
"""

import argparse
import os
import tempfile
import time

import pandas as pd
import psutil
from corpora import corpus, describe_machine

import nadakata
from nadakata.core.options import DEFAULT_ASR
from nadakata.extraction import placement

CALLS, CLIPS = [*corpus("calls").file, *corpus("meetings").file], list(corpus("librispeech").file[:100])
CASES = {
    "transcribe-calls": (nadakata.transcribe, CALLS, {}),
    "transcribe-clips": (nadakata.transcribe, CLIPS, {}),
    "score-calls": (nadakata.score, CALLS, {}),
    "score-calls-diarize": (nadakata.score, CALLS, {"diarize": True}),
    "pisr-calls": (nadakata.features, CALLS, {"sets": "pisr"}),
    "pisr-clips": (nadakata.features, CLIPS, {"sets": "pisr"}),
}


def cpu_seconds():
    """Of this process, and of each that it has started."""
    workers = {one.pid: sum(one.cpu_times()[:2]) for one in psutil.Process().children(recursive=True)}
    return time.process_time(), workers


def measure(case, asked):
    command, files, options = CASES[case]
    options = options | {"asr": asked.asr, "jobs": asked.jobs, "device": "cpu", "progress": False}
    others = pd.DataFrame({"file": corpus("long").file[0], "start": range(0, 240, 20)})
    with tempfile.TemporaryDirectory() as os.environ["NADAKATA_CACHE"]:
        command(others.assign(end=others.start + 20), **options)
        main_before, before = cpu_seconds()
        table = command(pd.DataFrame({"file": files}), **options)
        main_after, after = cpu_seconds()
    assert table.error.isna().all() if "error" in table else len(table)
    main, workers = main_after - main_before, sum(own - before.get(pid, 0) for pid, own in after.items())
    print(f"{case}: main {main:.2f} s, workers {workers:.1f} s, {main / (main + workers):.1%}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("cases", nargs="*", default=list(CASES))
    parser.add_argument("--asr", default=DEFAULT_ASR)
    parser.add_argument("--jobs", type=int, default=8)
    asked = parser.parse_args()
    # A few minutes of audio stand for a large job. More threads than cores must not spin while they wait.
    placement._WORTH_PROCESSES_SECONDS, os.environ["OMP_WAIT_POLICY"] = 0, "PASSIVE"
    print(f"{describe_machine()}\n{asked.asr}, --jobs {asked.jobs}", flush=True)
    for case in asked.cases:
        measure(case, asked)


if __name__ == "__main__":
    main()
