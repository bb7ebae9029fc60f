"""Time and memory of whole commands, from an empty cache. Needs ffmpeg and psutil.

python benchmarks/resources.py train|hours
"""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress

import psutil
from corpora import DATA, corpus, describe_machine


def run(name, folder, *arguments):
    """Memory is the most that the command and its workers held together."""
    environment, started, peak = os.environ | {"NADAKATA_CACHE": f"{folder}/cache"}, time.perf_counter(), 0
    process = psutil.Popen(
        [sys.executable, "-m", "nadakata", *arguments], env=environment, stdout=subprocess.DEVNULL
    )
    while process.poll() is None:
        with suppress(psutil.Error):
            peak = max(
                peak, sum(one.memory_info().rss for one in [process, *process.children(recursive=True)])
            )
        time.sleep(0.05)
    if process.returncode:
        sys.exit(f"{name} ended with status {process.returncode}")
    print(f"{name}: {time.perf_counter() - started:.1f} s, {peak / 1e9:.2f} GB", flush=True)


def train(folder):
    for given, options in (("transcripts given", []), ("audio alone", ["--retranscribe"])):
        for turn in ("first", "second"):
            arguments = ["train", DATA / "emodb" / "manifest.csv", "--out", f"{folder}/model", *options]
            run(f"{given}, {turn} run", f"{folder}/{given}", *arguments)


def hours(folder):
    chapter = f"{folder}/chapter.wav"
    subprocess.run(
        ["ffmpeg", "-v", "error", "-i", corpus("long").file[0], "-ar", "16000", chapter], check=True
    )
    for minutes in (0.1, 18, 180):  # The first measures the silence tail.
        file = f"{folder}/{minutes}.flac"
        loop = ["-stream_loop", "-1", "-i", chapter, "-t", str(60 * minutes)]
        subprocess.run(["ffmpeg", "-v", "error", *loop, file], check=True)
        run(f"{minutes} minutes", folder, "transcribe", file, "--asr", "openai/whisper-tiny")


if __name__ == "__main__":
    print(describe_machine())
    with tempfile.TemporaryDirectory() as scratch:
        {"train": train, "hours": hours}[sys.argv[1]](scratch)
