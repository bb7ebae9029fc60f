"""CPU time and memory of `censor` at one clip, a usual job and ten times that, on one core. Needs ffmpeg.

python benchmarks/censoring_scale.py
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd
from corpora import corpus, describe_machine


def censor(name, folder, *arguments):
    command = [sys.executable, "-m", "nadakata", "censor", *map(str, arguments), "--jobs", "1"]
    environment = os.environ | {"NADAKATA_CACHE": str(folder / "cache")}
    process = subprocess.Popen(command, env=environment, stderr=subprocess.DEVNULL)
    _, status, used = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{name} failed")
    print(f"{name}: {used.ru_utime + used.ru_stime:.1f} s, {used.ru_maxrss / 1e6:.2f} GB", flush=True)


def looped(folder, minutes):
    chapter, file = folder / "chapter.wav", folder / f"{minutes}.flac"
    ffmpeg = ["ffmpeg", "-v", "error", "-y"]
    if not chapter.exists():
        subprocess.run([*ffmpeg, "-i", corpus("long").file[0], "-ar", "16000", chapter], check=True)
    loop = ["-stream_loop", "-1", "-i", chapter, "-t", str(60 * minutes), "-compression_level", "0"]
    subprocess.run([*ffmpeg, *loop, file], check=True)
    return file


def main(folder):
    (folder / "list.txt").write_text("the\nlittle\n")  # Common words, so that there is much to cut.
    hearing = "--asr", "openai/whisper-tiny", "--language", "en", "--list", folder / "list.txt"
    clips, first = corpus("librispeech").file, 0
    for count, name in ((1, "first run"), (1, "1 clip"), (24, "24 clips"), (240, "240 clips")):
        pd.DataFrame({"file": clips[first : first + count]}).to_csv(folder / "clips.csv", index=False)
        censor(name, folder, folder / "clips.csv", "--out", folder / "clips", *hearing)
        first += count
    for minutes in (4, 40):
        censor(f"{minutes} minutes", folder, looped(folder, minutes), "--out", folder / "out.flac", *hearing)
    for minutes in (20, 200):
        starts = pd.Series(range(0, 60 * minutes, 5))
        pd.DataFrame({"start": starts, "end": starts + 0.5}).to_csv(folder / "cuts.csv", index=False)
        given = "--out", folder / "out.flac", "--cuts", folder / "cuts.csv"
        censor(f"{minutes} minutes, cuts given", folder, looped(folder, minutes), *given)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
    print(describe_machine())  # Last, since it imports torch, whose memory a child's peak would include.
