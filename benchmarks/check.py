"""Time and memory of `check` on corpora, on long recordings and on many rows. Needs ffmpeg and psutil.

python benchmarks/check.py [ROWS]

The peer is the script that one would write by hand: librosa loads each file and measures its level.
"""

import subprocess
import sys
import tempfile
import wave
from pathlib import Path

import numpy as np
import pandas as pd
from corpora import DATA, corpus, describe_machine
from sweep_runs import as_installed, in_shell, measure

from nadakata.core.row import Span
from nadakata.io.media.audio import stream_audio

PEER = """
import os, sys, librosa, pandas
os.chdir(sys.argv[1])
for file in pandas.read_csv("manifest.csv").file:
    samples, _ = librosa.load(file, sr=None)
    abs(samples).max(), samples.std()
"""
CLIP_SAMPLES = 6400


def run(name, folder, words):
    cost = measure(words, as_installed(folder) | {"NADAKATA_CACHE": f"{folder}/cache of {name}"})
    return f"{cost.seconds:.1f} s, {cost.gigabytes:.2f} GB"


def twice(name, folder, sheet):
    first, second = (run(name, folder, in_shell("check", sheet, out=folder / "found.csv")) for _ in range(2))
    print(f"{name}: {first}; checked again: {second}", flush=True)


def corpora(folder):
    run("bytecode", folder, in_shell("check", DATA / "timit" / "manifest.csv"))
    run("bytecode", folder, [sys.executable, "-c", PEER, DATA / "timit"])
    for name in ("emodb", "commands"):
        twice(name, folder, DATA / name / "manifest.csv")
        print(f"{name}, librosa: {run(name, folder, [sys.executable, '-c', PEER, DATA / name])}")


def hours(folder):
    (calls := folder / "calls").mkdir()
    loop = ["-stream_loop", "-1", "-i", corpus("long").file[0], "-t", "3600", "-c", "copy"]
    subprocess.run(["ffmpeg", "-v", "error", *loop, folder / "hour.opus"], check=True)
    for number in range(100):
        (calls / f"{number}.opus").hardlink_to(folder / "hour.opus")
    twice("100 recordings of an hour", folder, calls)


def many_rows(folder, rows):
    """Each clip is two pieces of speech mixed, so that no two are alike."""
    blocks = stream_audio(Span(Path(corpus("long").file[0])), print)
    speech, random = np.concatenate([block.samples for block in blocks]), np.random.default_rng(0)
    for number, starts in enumerate(random.integers(0, len(speech) - CLIP_SAMPLES, (rows, 2))):
        with wave.open(str(folder / f"{number}.wav"), "wb") as file:
            file.setparams((1, 2, 16_000, 0, "NONE", ""))
            mixed = sum(speech[start : start + CLIP_SAMPLES] for start in starts)
            file.writeframes((mixed * 16_000).astype("<i2").tobytes())
    table = pd.DataFrame({"file": [f"{number}.wav" for number in range(rows)]})
    table = table.assign(**{name: random.integers(0, 12, rows) for name in ("label", "speaker", "room")})
    for count in (rows // 10, rows):
        table[:count].to_csv(folder / f"{count}.csv", index=False)
        twice(f"{count:,} clips", folder, folder / f"{count}.csv")


if __name__ == "__main__":
    print(describe_machine())
    with tempfile.TemporaryDirectory() as scratch:
        corpora(Path(scratch))
        hours(Path(scratch))
        many_rows(Path(scratch), int(sys.argv[1]) if sys.argv[1:] else 100_000)
