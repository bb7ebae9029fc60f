"""Time and memory of every command and function on its least input, a usual job and ten times that.

    python benchmarks/sweep.py [CASE...] [--scale 0.1] [--asr MODEL] [--folder DIR]

Each run is a new process with an empty cache. "Python" is the usual job through the command's function, and
"again" repeats it on its cache. Times are CPU times, with the wall time in brackets. Ten times the job should
take at most 12 times as long and, where the command streams, under 1.2 times the memory.
"""

import argparse
import shutil
import sys
import tempfile
from collections.abc import Callable
from fnmatch import fnmatch
from pathlib import Path
from typing import NamedTuple

import sweep_inputs as inputs
from corpora import describe_machine
from sweep_runs import as_installed, in_python, in_shell, measure

from nadakata.acoustic.settings import SENTENCE_ENCODER

MOST_TIME, MOST_MEMORY = 12, 1.2
STREAMING = {"transcribe", "score", "features"}
# What only Python can do. Each reads the manifest's `rows`, and has the case's `options`.
PROGRAMS = {
    "Pipeline": (
        "items = rows.drop(columns='label', errors='ignore').rename(columns={'file': 'audio'})\n"
        "with nadakata.Pipeline(**options) as pipeline:\n"
        "    assert not any(pipeline(**item).error for item in items.to_dict('records'))"
    ),
    "Model": "nadakata.load(options.pop('model')).score(rows, **options)",
    "AudioFeatures": "nadakata.AudioFeatures(**options).fit_transform(rows.file)",
    "TextEmbeddings": f"nadakata.TextEmbeddings({SENTENCE_ENCODER!r}).fit_transform(rows.text)",
}


class Case(NamedTuple):
    """`make(folder, size)` gives the manifest. With `trained`, it scores by a model trained on the like."""

    command: str
    make: Callable
    least: int
    usual: int
    options: dict = {}
    trained: bool = False


CASES = {
    "transcribe": Case("transcribe", inputs.orders, 1, 150),
    "transcribe-words": Case("transcribe", inputs.minutes, 1, 10, {"words": True}),
    "transcribe-diarize": Case("transcribe", inputs.mono_calls, 1, 10, {"diarize": True}),
    "score-audio": Case("score", inputs.orders, 1, 150, {"model": ["toxic", "scam"], "report": True}),
    "score-role": Case("score", inputs.calls, 1, 10, {"role": "customer", "categories": "collection"}),
    "score-audio-trained": Case("score", inputs.labelled, 1, 150, trained=True),
    "censor": Case("censor", inputs.calls, 1, 10, {"redact": True, "builtin": True}),
    "features-conversation": Case("features", inputs.calls, 1, 10, {"sets": ["conversation"]}),
    "pipeline-audio": Case("Pipeline", inputs.orders, 1, 50),
    "train-audio": Case("train", inputs.labelled, 20, 200),
    "score-text": Case("score", inputs.tweets, 1, 2000),
    "score-two-models": Case("score", inputs.dialogues, 1, 100, {"model": ["toxic", "scam"]}),
    "score-categories": Case("score", inputs.dialogues, 1, 100, {"categories": "collection"}),
    "score-redact": Case("score", inputs.dialogues, 1, 1000, {"redact": True}, trained=True),
    "score-text-trained": Case("score", inputs.tweets, 1, 5000, trained=True),
    "model-text": Case("Model", inputs.dialogues, 1, 1000, trained=True),
    "pipeline-text": Case("Pipeline", inputs.tweets, 1, 500),
    "evaluate": Case("evaluate", inputs.tweets, 40, 5000, trained=True),
    "features-prosody": Case("features", inputs.orders, 1, 200, {"sets": ["prosody"]}),
    "features-mfcc": Case("features", inputs.orders, 1, 500, {"sets": ["mfcc"]}),
    "audio-features": Case("AudioFeatures", inputs.orders, 1, 500),
    "text-embeddings": Case("TextEmbeddings", inputs.tweets, 1, 1000),
    "train-text": Case("train", inputs.tweets, 40, 3000),
    "train-mixed": Case("train", inputs.tweets, 40, 2000, {"recipe": "mixed.toml"}),
    "compare": Case("compare", inputs.tweets, 40, 1000, {"recipes": ["default", "toxic-plus"]}),
    "tune": Case("tune", inputs.tweets, 60, 1000, {"trials": 8}),
    "rank": Case("rank", inputs.labelled, 20, 200, {"sets": ["pisr"]}),
    "check-audio": Case("check", inputs.labelled, 20, 500),
    "check-text": Case("check", inputs.dialogues, 40, 3000),
}
# Those that take no manifest: the command's words, and the same in Python.
UTILITIES = {
    "recipes": (["recipes"], "nadakata.list_recipes(); nadakata.recipe_text('default')"),
    "cache": (["cache"], "nadakata.cache()"),
    "fetch": (["fetch", "--out={out}", "--asr={asr}"], "nadakata.fetch({out!r}, asr={asr!r})"),
}
MIXED_RECIPE = """
format_version = 1
[branches.words]
features = ["meaning", { name = "ngrams", weighting = "tfidf", unit = "char", sizes = [2, 5] }]
head = "logistic"
"""


def in_program(name, sheet, **options):
    start = f"import nadakata, pandas\nrows, options = pandas.read_csv({str(sheet)!r}), {options!r}\n"
    return [sys.executable, "-c", start + PROGRAMS[name]]


class Sweep:
    def __init__(self, folder, asr, scale):
        self.folder, self.asr, self.scale = folder, asr, scale
        self.scratch, self.out = folder / "run", folder / "run" / "out"
        self.environment = as_installed(folder) | {"NADAKATA_CACHE": str(self.scratch / "cache")}
        (folder / "mixed.toml").write_text(MIXED_RECIPE)

    def warm_up(self):
        """Downloads, bytecode, and what is kept at a checkpoint's first use."""
        if not (mark := self.folder / f"warm-{Path(self.asr).name}").exists():
            for case in map(CASES.get, ("score-audio", "tune")):
                self.run(in_shell(case.command, self.manifest(case, case.least), **self.options(case)))
            mark.touch()

    def report(self, name, case):
        """Prints the case's row, and says whether its ratios are within their limits."""
        usual, options = max(case.least, round(case.usual * self.scale)), self.options(case)
        way = in_program if case.command in PROGRAMS else in_shell
        sheets = [self.manifest(case, size) for size in (case.least, usual, 10 * usual)]
        least, one = (self.run(way(case.command, sheet, **options)) for sheet in sheets[:2])
        again = self.run(way(case.command, sheets[1], **options), keep_cache=True)
        python = None if way is in_program else self.run(in_python(case.command, sheets[1], **options))
        ten = self.run(way(case.command, sheets[2], **options))
        time, memory = ten.cpu_seconds / one.cpu_seconds, ten.gigabytes / one.gigabytes
        over = time > MOST_TIME or (case.command in STREAMING and memory >= MOST_MEMORY)
        cells = [*map(_cell, (least, one, python, again, ten)), f"{time:.1f}", f"{memory:.2f}"]
        print(f"| {name} | {case.least}; {usual} | {' | '.join(cells)}{' (over)' * over} |", flush=True)
        return not over

    def report_utility(self, name):
        (words, program), values = UTILITIES[name], {"out": str(self.out / "folder"), "asr": self.asr}
        shell = self.run([sys.executable, "-m", "nadakata", *(word.format(**values) for word in words)])
        python = self.run([sys.executable, "-c", "import nadakata; " + program.format(**values)])
        print(f"| {name} | | | {_cell(shell)} | {_cell(python)} | | | | |", flush=True)
        return True

    def options(self, case):
        options = case.options | ({} if case.command == "check" else {"asr": self.asr})
        if case.command not in PROGRAMS:
            options["out"] = str(
                self.out / ("rows.csv" if case.command in {*STREAMING, "check"} else "folder")
            )
        if "report" in options:
            options["report"] = str(self.out / "page.html")
        if "recipe" in options:
            options["recipe"] = str(self.folder / options["recipe"])
        if case.trained:
            model = self.folder / f"model-{case.make.__name__}"
            if not model.exists():
                self.run(in_shell("train", self.manifest(case, 60), asr=self.asr, out=model))
            options["model"] = str(model)
        return options

    def manifest(self, case, size):
        file = self.folder / f"{case.make.__name__}-{size}.csv"
        if not file.exists():
            case.make(self.folder, size).to_csv(file, index=False)
        return file

    def run(self, words, keep_cache=False):
        shutil.rmtree(self.out if keep_cache else self.scratch, ignore_errors=True)
        self.out.mkdir(parents=True)
        return measure(words, self.environment)


def _cell(cost):
    return "" if cost is None else f"{cost.cpu_seconds:.1f} s ({cost.seconds:.1f}), {cost.gigabytes:.2f} GB"


def main():
    known = [*CASES, *UTILITIES]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument(
        "cases", nargs="*", metavar="CASE", help=f"{', '.join(known)}, or a pattern: 'score*'"
    )
    parser.add_argument("--asr", default="openai/whisper-tiny")
    parser.add_argument("--scale", type=float, default=1, help="Multiplies the usual sizes.")
    parser.add_argument("--folder", type=Path, help="Keep the inputs here for the next sweep.")
    asked = parser.parse_args()
    matches = {one: [name for name in known if fnmatch(name, one)] for one in asked.cases or ["*"]}
    if unknown := [one for one, names in matches.items() if not names]:
        parser.error(f"no such case: {', '.join(unknown)}")
    print(f"{describe_machine()}; {asked.asr}\n")
    print("| case | sizes | least | usual | Python | again | ten times | time ratio | memory ratio |")
    print("|---" * 9 + "|", flush=True)
    passed = True
    with tempfile.TemporaryDirectory() as scratch:
        folder = (asked.folder or Path(scratch)).absolute()
        folder.mkdir(parents=True, exist_ok=True)
        sweep = Sweep(folder, asked.asr, asked.scale)
        sweep.warm_up()
        for name in (name for names in matches.values() for name in names):
            try:
                passed &= sweep.report(name, CASES[name]) if name in CASES else sweep.report_utility(name)
            except RuntimeError as error:
                print(f"{name} failed: {error}", flush=True)
                passed = False
    sys.exit(0 if passed else 1)


if __name__ == "__main__":
    main()
