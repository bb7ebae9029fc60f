"""What a second command costs on recordings that `transcribe` has heard, as whole processes.

    python benchmarks/second_command.py [calls] [more] [--asr MODEL] [--rounds 1] [--check]

`calls` is six telephone calls, and `more` adds two chapters and nine meeting excerpts. Each command starts
from its own copy of the cache as `transcribe` left it. Programs have bytecode, and the checkpoints have been
used before. With --check, each command also runs without the cache, and its output must be the same.
"""

import argparse
import shutil
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import median

import pandas as pd
from corpora import corpus, describe_machine
from sweep_runs import as_installed, in_shell, measure

from nadakata.core.options import DEFAULT_ASR
from nadakata.core.row import Span
from nadakata.io.audio.decoding import stated_length

CORPORA = {"calls": ["calls"], "more": ["calls", "long", "meetings"]}
SECOND = {
    "transcribe --words": ("transcribe", {"words": True}),
    "score": ("score", {}),
    "score --no-voice": ("score", {"no-voice": True}),
    "censor": ("censor", {}),
    "transcribe --diarize": ("transcribe", {"diarize": True}),
}


def run(command, sheet, cache, environment, **options):
    """The command's cost, and the content of all that it wrote."""
    with tempfile.TemporaryDirectory() as folder:
        out = f"{folder}/" if command == "censor" else f"{folder}/out.csv"
        cost = measure(in_shell(command, sheet, out=out, **options), environment | {"NADAKATA_CACHE": cache})
        return cost, {file.name: file.read_bytes() for file in Path(folder).glob("[!.]*.*")}


def compare(name, folder, environment, asked):
    files = [file for one in CORPORA[name] for file in corpus(one).file]
    pd.DataFrame({"file": files}).to_csv(sheet := f"{folder}/{name}.csv", index=False)
    minutes = sum(stated_length(Span(Path(file)))[0] for file in files) / 60
    print(f"\n{name}: {len(files)} recordings, {minutes:.1f} min", flush=True)
    seconds = defaultdict(list)
    for _ in range(asked.rounds):
        heard = tempfile.mkdtemp(dir=folder)
        seconds["transcribe"].append(run("transcribe", sheet, heard, environment, asr=asked.asr)[0].seconds)
        for label, (command, options) in SECOND.items():
            cache = shutil.copytree(heard, tempfile.mkdtemp(dir=folder), dirs_exist_ok=True)
            cost, written = run(command, sheet, cache, environment, asr=asked.asr, **options)
            seconds[label].append(cost.seconds)
            if asked.check:
                fresh = run(command, sheet, "off", environment, asr=asked.asr, **options)[1]
                assert written and written == fresh, f"{label} writes something else without the cache"
    for label, own in seconds.items():
        print(f"{label}: {median(own):.2f} s, {median(own) / median(seconds['transcribe']):.0%}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*", default=list(CORPORA))
    parser.add_argument("--asr", default=DEFAULT_ASR)
    parser.add_argument("--rounds", type=int, default=1)
    parser.add_argument("--check", action="store_true")
    asked = parser.parse_args()
    print(f"{describe_machine()}\n{asked.asr}", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        environment, clip = as_installed(folder), corpus("timit").file[0]
        for command in ("score", "censor"):
            run(command, clip, "off", environment, asr=asked.asr)
        for name in asked.names:
            compare(name, folder, environment, asked)


if __name__ == "__main__":
    main()
