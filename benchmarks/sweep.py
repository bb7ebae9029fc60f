"""Time and memory of every command on its least input, a usual job and ten times that.

    python benchmarks/sweep.py [CASE...] [--way shell|python] [--asr MODEL] [--scale 0.1] [--folder DIR]

Each run is a new process with an empty cache, and "again" repeats the usual job on its cache. Ten times
the job should take at most 12 times as long and, where the command streams, under 1.2 times the memory.
The speech model is whisper-tiny, so that the usual cases end in about 20 minutes on two cores.
"""

import argparse
import shutil
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import sweep_inputs as inputs
from corpora import describe_machine
from sweep_runs import as_installed, in_python, in_shell, measure

MOST_TIME, MOST_MEMORY = 12, 1.2
WAYS = {"shell": in_shell, "python": in_python}
STREAMING = {"transcribe", "score", "features"}


class Case(NamedTuple):
    """`make(folder, size)` gives the manifest. With `trained`, it scores by a model trained on the like."""

    command: str
    make: Callable
    least: int
    usual: int
    options: dict = {}
    trained: bool = False


USUAL = {
    "transcribe": Case("transcribe", inputs.english, 1, 150),
    "transcribe-diarize": Case("transcribe", inputs.minutes, 1, 18, {"diarize": True}),
    "score-audio": Case("score", inputs.english, 1, 150),
    "score-text": Case("score", inputs.texts, 1, 3000),
    "score-text-trained": Case("score", inputs.texts, 1, 3000, trained=True),
    "score-categories": Case("score", inputs.texts, 1, 300, {"categories": "collection"}),
    "score-two-models": Case("score", inputs.english, 1, 150, {"model": ["toxic", "scam"]}),
    "evaluate-text": Case("evaluate", inputs.texts, 40, 3000, trained=True),
    "features-pisr": Case("features", inputs.english, 1, 200, {"sets": ["pisr"]}),
    "features-prosody": Case("features", inputs.english, 1, 200, {"sets": ["prosody"]}),
    "features-mfcc": Case("features", inputs.english, 1, 200, {"sets": ["mfcc"]}),
    "features-conversation": Case("features", inputs.english, 1, 150, {"sets": ["conversation"]}),
    "train-audio": Case("train", inputs.labelled, 40, 150),
    "train-text": Case("train", inputs.texts, 40, 1000),
    "rank": Case("rank", inputs.labelled, 40, 100, {"sets": ["pisr"]}),
    "compare": Case("compare", inputs.texts, 40, 300, {"recipes": ["default", "toxic-plus"]}),
    "tune": Case("tune", inputs.texts, 60, 300, {"trials": 8}),
    "censor": Case("censor", inputs.english, 1, 50),
    "score-redacted": Case("score", inputs.texts, 1, 3000, {"redact": True}),
    "check": Case("check", inputs.labelled, 40, 200),
}
BY_NAME_ONLY = {
    "score-audio-trained": Case("score", inputs.labelled, 1, 150, trained=True),
    "score-diarized": Case("score", inputs.english, 1, 150, {"diarize": True}),
    "transcribe-minutes": Case("transcribe", inputs.minutes, 1, 18),
    "pisr-50000": Case("features", inputs.seconds, 1, 5000, {"sets": ["pisr"]}),
}


class Sweep:
    def __init__(self, folder, asr, scale):
        self.folder, self.asr, self.scale = folder, asr, scale
        self.scratch = folder / "run"
        self.environment = as_installed(folder) | {"NADAKATA_CACHE": str(self.scratch / "cache")}

    def report(self, name, case, ways):
        """Prints a line for each way, and says whether its ratios are within their limits."""
        usual = max(case.least, round(case.usual * self.scale))
        options = case.options | ({} if case.command == "check" else {"asr": self.asr})
        if case.trained:
            options["model"] = str(self.folder / "model")
            self.run(in_shell, "train", self.manifest(case, 60), {"asr": self.asr, "out": options["model"]})
        sheets = [self.manifest(case, size) for size in (case.least, usual, 10 * usual)]
        self.run(in_shell, case.command, sheets[0], options)  # Downloads, bytecode and the silence tail.
        passed = True
        for way in ways:
            least, one = (self.run(WAYS[way], case.command, sheet, options) for sheet in sheets[:2])
            again = self.run(WAYS[way], case.command, sheets[1], options, keep_cache=True)
            ten = self.run(WAYS[way], case.command, sheets[2], options)
            time, memory = ten.seconds / one.seconds, ten.gigabytes / one.gigabytes
            over = time > MOST_TIME or (case.command in STREAMING and memory >= MOST_MEMORY)
            cells = [f"{cost.seconds:.1f} s, {cost.gigabytes:.2f} GB" for cost in (least, one, ten)]
            cells += [f"{again.seconds:.1f} s", f"{time:.1f}", f"{memory:.2f}" + " (over a limit)" * over]
            print(f"| {name} | {way} | {case.least}; {usual} | {' | '.join(cells)} |", flush=True)
            passed &= not over
        return passed

    def manifest(self, case, size):
        file = self.folder / f"{case.make.__name__}-{size}.csv"
        if not file.exists():
            case.make(self.folder, size).to_csv(file, index=False)
        return file

    def run(self, way, command, sheet, options, keep_cache=False):
        shutil.rmtree(self.scratch / "out" if keep_cache else self.scratch, ignore_errors=True)
        (self.scratch / "out").mkdir(parents=True)
        out = self.scratch / "out" / ("rows.csv" if command in {*STREAMING, "check"} else "folder")
        return measure(way(command, sheet, **{"out": str(out)} | options), self.environment)


def main():
    cases = USUAL | BY_NAME_ONLY
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(cases))
    parser.add_argument("--way", choices=WAYS)
    parser.add_argument("--asr", default="openai/whisper-tiny")
    parser.add_argument("--scale", type=float, default=1, help="Multiplies the usual sizes.")
    parser.add_argument("--folder", type=Path, help="Keep the inputs here for the next sweep.")
    asked = parser.parse_args()
    if unknown := set(asked.cases) - set(cases):
        parser.error(f"no such case: {', '.join(unknown)}")
    print(f"{describe_machine()}; {asked.asr}\n")
    print("| case | from | sizes | least | usual | ten times | again | time ratio | memory ratio |")
    print("|---" * 9 + "|", flush=True)
    passed = True
    with tempfile.TemporaryDirectory() as scratch:
        folder = (asked.folder or Path(scratch)).absolute()
        folder.mkdir(parents=True, exist_ok=True)
        sweep = Sweep(folder, asked.asr, asked.scale)
        for name in asked.cases or USUAL:
            try:
                passed &= sweep.report(name, cases[name], [asked.way] if asked.way else WAYS)
            except RuntimeError as error:
                print(f"{name} failed: {error}", flush=True)
                passed = False
    sys.exit(0 if passed else 1)


if __name__ == "__main__":
    main()
