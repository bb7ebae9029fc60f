"""The forest sampler beside TPE and random search: what each finds, and what a suggestion costs.

python benchmarks/samplers.py search [smac.jsonl]    the file is what samplers_smac.py prints
python benchmarks/samplers.py speed
"""

import json
import sys
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
import optuna
from corpora import describe_machine
from samplers_functions import FUNCTIONS
from samplers_tables import TABLES

from nadakata.tuning.options import SAMPLERS, make_sampler

PROBLEMS = [*TABLES, *FUNCTIONS]
SEEDS = 10
TRIALS = 100
HISTORY = 500
TIMED = 30


def run(problem, sampler, seed, trials):
    study = optuna.create_study(sampler=make_sampler(sampler, seed))
    study.optimize(problem, trials)
    return study.get_trials(deepcopy=False)


def best_so_far(values):
    """SMAC may stop early in a small space."""
    return np.minimum.accumulate(np.pad(values, (0, TRIALS - len(values)), mode="edge")).round(12)


def search(smac=None):
    """Medians over the seeds. The goal is random search's median best value after all its trials."""
    peers = defaultdict(list)
    for line in map(json.loads, Path(smac).read_text().splitlines() if smac else ()):
        peers[line["problem"]].append(line["values"])
    print("problem, sampler, seeds: trials to the goal; best after 25, 50 and 100 trials")
    for problem in PROBLEMS:
        runs = {
            sampler: [[trial.value for trial in run(problem, sampler, seed, TRIALS)] for seed in range(SEEDS)]
            for sampler in SAMPLERS
        } | {"smac": peers[problem.name]}
        goal = np.median([best_so_far(values)[-1] for values in runs["random"]])
        for sampler, found in runs.items():
            if found:
                curves = np.array([best_so_far(values) for values in found])
                needed = np.median(np.where(curves[:, -1] <= goal, (curves > goal).sum(axis=1) + 1, np.inf))
                bests = " ".join(f"{best:9.4f}" for best in np.median(curves[:, [24, 49, -1]], axis=0))
                print(f"{problem.name:16} {sampler:6} {len(found):2}: {needed:5.1f}; {bests}", flush=True)


def speed():
    """CPU time of a whole trial of a free objective. Both samplers continue the same random trials."""
    for problem in PROBLEMS:
        history, seconds = run(problem, "random", 0, HISTORY), defaultdict(list)
        studies = {name: optuna.create_study(sampler=make_sampler(name, 1)) for name in ("forest", "tpe")}
        for study in studies.values():
            study.add_trials(history)
        for _ in range(TIMED):
            for name, study in studies.items():
                started = time.process_time()
                study.optimize(problem, 1)
                seconds[name].append(time.process_time() - started)
        forest, tpe = (1000 * np.median(seconds[name]) for name in studies)
        print(
            f"{problem.name:16} forest {forest:.1f} ms, TPE {tpe:.1f} ms, ratio {forest / tpe:.2f}",
            flush=True,
        )
    print(describe_machine())


if __name__ == "__main__":
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    {"search": search, "speed": speed}[sys.argv[1]](*sys.argv[2:])
