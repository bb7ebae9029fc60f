"""`nadakata transcribe` beside faster-whisper, OpenVINO GenAI and whisper.cpp, with the same checkpoint.

    python benchmarks/speed.py [CASE...] --folder DIR [--peer-python PYTHON] [--isa native avx2]

`clips`, `long` and `calls` time whole processes, each with an empty result cache. `warm-clip` and `warm-call`
time a loaded engine on one recording at a time. Each peer's settings are first tried on a small sample, and
the one with the least CPU time goes on. Trials and converted models are kept in --folder for the next run.

The peers are best installed in an environment of their own, since optimum holds transformers back:

    pip install faster-whisper openvino-genai optimum-intel pywhispercpp
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import pandas as pd
from corpora import DATA, corpus, describe_machine, short_english
from peers import RATE, read
from splicing import write
from sweep_runs import as_installed, in_shell, measure
from word_errors import count_errors, paired_difference, rate

from nadakata.core.options import DEFAULT_ASR
from nadakata.pretrained.checkpoint import find_checkpoint

HERE = Path(__file__).parent
INSTRUCTIONS = {
    "native": {},
    "avx2": {
        "ONEDNN_MAX_CPU_ISA": "AVX2",
        "ATEN_CPU_CAPABILITY": "avx2",
        "FBGEMM_ENABLE_INSTRUCTIONS": "AVX2",
        "MKL_ENABLE_INSTRUCTIONS": "AVX2",
        "CT2_FORCE_CPU_ISA": "AVX2",
    },
}
# The settings that are tried, on clips and on longer recordings. `peers.py` explains their words.
SETTINGS = {
    "faster-whisper": (["plain", "joined"], ["plain", "batched"]),
    "openvino": (["plain"], ["plain"]),
    "whisper.cpp": (["short"], ["plain"]),
}
CASES = ("clips", "long", "calls", "warm-clip", "warm-call")


class Job(NamedTuple):
    """A case's recordings, with `file`, `duration` and `text`, and the `sample` to try settings on."""

    case: str
    table: pd.DataFrame
    sample: pd.DataFrame

    @property
    def is_warm(self):
        return self.case.startswith("warm")


class Run(NamedTuple):
    """`seconds` is the figure that is compared. `loading` and `working` are the two parts of the CPU time."""

    texts: list
    seconds: float
    gigabytes: float
    loading: float = 0.0
    working: float = 0.0


def calls():
    """The calls as mono mixes, since no peer transcribes channels apart."""
    table, turns = corpus("calls"), corpus("calls", "turns.csv").sort_values("start")
    files = [str(DATA / "calls" / file) for file in table.mono]
    texts = turns.groupby("file").text.agg(" ".join)[table.file].tolist()
    return pd.DataFrame(
        {"file": files, "text": texts, "duration": [len(read(file)) / RATE for file in files]}
    )


def beginnings(folder, name, seconds):
    """The first utterances of each chapter of `long`, up to `seconds`."""
    rows = []
    for number, (file, said) in enumerate(corpus("long", "segments.csv").groupby("file")):
        said = said[said.end <= seconds]
        end = said.end.max()
        cut = write(folder / f"{name}-{number}.wav", read(file)[: round(end * RATE)])
        rows.append((str(cut), " ".join(said.text), end))
    return pd.DataFrame(rows, columns=["file", "text", "duration"])


def job_for(case, folder, share):
    def part(table):
        return table.sample(max(1, round(share * len(table))), random_state=0).sort_index()

    def nearest(table, seconds, count):
        return table.loc[(table.duration - seconds).abs().nsmallest(count).index]

    if case == "clips":
        return Job(case, part(short_english()), short_english()[::42])
    if case == "long":
        table = corpus("long") if share == 1 else beginnings(folder, "part", share * 440)
        return Job(case, table, beginnings(folder, "sample", 60))
    if case == "calls":
        return Job(case, part(calls()), calls()[:2])
    table = nearest(short_english(), 3, 5) if case == "warm-clip" else nearest(calls(), 60, 1)
    return Job(case, table, table[:2])


class Bench:
    """Runs the engines under one instruction set."""

    def __init__(self, folder, asr, peer_python, isa):
        self.folder, self.asr, self.peer_python, self.isa = folder, asr, peer_python, isa
        self.environment = as_installed(folder) | INSTRUCTIONS[isa]
        self.warming = corpus("timit")[:1]
        self.models = folder / "models" / Path(asr).name

    def ours(self, job):
        self._command(self.warming)  # Bytecode, and what is kept at a checkpoint's first use.
        if job.is_warm:
            return self._script(sys.executable, "nadakata", self.asr, "default", job.table, warm=True)
        return self._command(job.table)

    def peer(self, name, setting, job):
        return self._peer(name, setting, job.table, warm=job.is_warm)

    def quickest(self, name, job):
        """The peer's least CPU time for the whole job, as its trials foretell it, and that setting."""
        file = self.models / "trials.json"
        trials, foretold = json.loads(file.read_text()) if file.exists() else {}, []
        settings = SETTINGS[name]["clip" not in job.case]
        if not job.is_warm:
            settings = [one if one == "joined" else f"{one},parallel" for one in settings]
        for setting in settings:
            if (key := f"{self.isa}, {job.case}, {name} ({setting})") not in trials:
                run = self._peer(name, setting, job.sample, warm=job.is_warm)
                errors = rate(count_errors(job.sample.text, run.texts))
                print(f"  trial of {key}: {run.working:.1f} s, WER {errors:.1f}", file=sys.stderr)
                trials[key] = run.loading, run.working
                file.write_text(json.dumps(trials, indent=1))
            loading, working = trials[key]
            times = job.table.duration.sum() / job.sample.duration.sum()
            foretold.append((working if job.is_warm else loading + working * times, setting))
        return min(foretold)

    def _peer(self, name, setting, table, warm=False):
        model = self.models / name
        if not (model / "converted").exists():
            words = [self.peer_python, HERE / "peer_models.py", name, find_checkpoint(self.asr).folder, model]
            subprocess.run(words, check=True, stdout=sys.stderr)
            (model / "converted").touch()
        if not (mark := model / f"ran-{self.isa}-{setting}").exists():  # For bytecode and compiled networks.
            self._script(self.peer_python, name, model, setting, self.warming, warm=False)
            mark.touch()
        return self._script(self.peer_python, name, model, setting, table, warm)

    def _script(self, python, engine, model, setting, table, warm):
        with tempfile.TemporaryDirectory() as scratch:
            out, files = Path(scratch, "out.json"), [*self.warming.file] * warm + [*table.file]
            words = [python, HERE / "peers.py", engine, model, setting, out, *files] + ["--warm"] * warm
            cost, found = measure(words, self.environment), json.loads(out.read_text())
        seconds, loading = fmean(found["seconds"]) if warm else cost.seconds, found["loading"]
        return Run(found["texts"], seconds, cost.gigabytes, loading, cost.cpu_seconds - loading)

    def _command(self, table):
        with tempfile.TemporaryDirectory() as scratch:
            sheet, out = Path(scratch, "files.csv"), Path(scratch, "out.csv")
            table[["file"]].to_csv(sheet, index=False)
            words = in_shell("transcribe", sheet, out=out, asr=self.asr, language="en", device="cpu")
            cost = measure(words, self.environment | {"NADAKATA_CACHE": f"{scratch}/cache"})
            texts = pd.read_csv(out, keep_default_na=False).text.tolist()
        return Run(texts, cost.seconds, cost.gigabytes)


def choose_peers(bench, job, asked):
    """(name, setting) for each peer that is to do the whole job."""
    chosen = []
    for name, _, setting in (one.partition("=") for one in asked if one != "none"):
        if name == "quickest":
            *_, setting, name = min((*bench.quickest(one, job), one) for one in SETTINGS)
        chosen.append((name, setting or bench.quickest(name, job)[1]))
    return list(dict.fromkeys(chosen))


def report(bench, job, peers):
    def row(name, run, *more):
        errors = count_errors(job.table.text, run.texts)
        case = f"{job.case} ({len(job.table)}, {job.table.duration.sum():.0f} s)"
        cells = [
            bench.isa,
            case,
            name,
            f"{run.seconds:.2f} s",
            f"{run.gigabytes:.1f} GB",
            f"{rate(errors):.2f}",
        ]
        print("|", " | ".join([*cells, *more]), "|", flush=True)

    ours = bench.ours(job)
    row("nadakata", ours, "", "")
    for name, setting in peers:
        theirs = bench.peer(name, setting, job)
        difference = paired_difference(*(count_errors(job.table.text, run.texts) for run in (ours, theirs)))
        row(f"{name} ({setting})", theirs, f"{theirs.seconds / ours.seconds:.1f}", difference)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--folder", type=Path, required=True)
    parser.add_argument("--peer-python", default=sys.executable, help="The Python that has the peers.")
    parser.add_argument(
        "--isa", nargs="+", choices=INSTRUCTIONS, default=["native"], help="avx2 imitates it."
    )
    parser.add_argument(
        "--peers",
        nargs="+",
        default=["quickest"],
        metavar="NAME[=SETTING]",
        help=f"{', '.join(SETTINGS)}, the quickest of them (the default), or none.",
    )
    parser.add_argument("--share", type=float, default=1, help="The part of each corpus to use.")
    parser.add_argument("--trials-only", action="store_true", help="Only choose the settings.")
    parser.add_argument("--asr", default=DEFAULT_ASR)
    asked = parser.parse_args()
    names = {one.partition("=")[0] for one in asked.peers} - {*SETTINGS, "quickest", "none"}
    if unknown := names | (set(asked.cases) - set(CASES)):
        parser.error(f"no such case or peer: {', '.join(unknown)}")
    print(f"{describe_machine()}; {asked.asr}\n")
    print("| instructions | case | engine | time | memory | WER | times ours | WER, ours less theirs |")
    print("|---" * 8 + "|", flush=True)
    with tempfile.TemporaryDirectory() as scratch:
        jobs = [job_for(case, Path(scratch), asked.share) for case in asked.cases or CASES]
        for isa in asked.isa:
            bench = Bench(asked.folder.absolute(), asked.asr, asked.peer_python, isa)
            for job in jobs:
                peers = choose_peers(bench, job, asked.peers)
                if not asked.trials_only:
                    report(bench, job, peers)


if __name__ == "__main__":
    main()
