"""How fast, how honest and how sturdy `tune` is, and what a cluster adds. Needs psutil and Dask.

python benchmarks/tuning.py speed|shuffles|kills|agreement|scaling
"""

import os
import random
import resource
import shutil
import subprocess
import sys
import tempfile
from collections import Counter

import numpy as np
import pandas as pd
from corpora import DATA, corpus, describe_machine, timed
from kills import survive
from loopback import Loopback

import nadakata

EMODB = DATA / "emodb" / "manifest.csv"
MESSAGES = DATA / "text" / "id-scam-sms.csv"
TRIALS = 50


def plain_loop(_):
    """What a user would write: the same rows, folds, space and sampler, and a fresh fit in every trial."""
    import optuna

    from nadakata.core.options import Options
    from nadakata.recipes.files import read_recipe
    from nadakata.recipes.search import spaces_of
    from nadakata.training.corpus import read_corpus
    from nadakata.tuning.coordinator import suggest
    from nadakata.tuning.objective import CrossValidationObjective
    from nadakata.tuning.options import DEFAULT_SAMPLER, make_sampler
    from nadakata.tuning.split import split_corpus

    recipe = read_recipe("default")[1]
    data = split_corpus(read_corpus(EMODB, Options()), recipe, [], folds=5, seed=0).search
    spaces = spaces_of(recipe)
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(direction="maximize", sampler=make_sampler(DEFAULT_SAMPLER, 0))
    study.optimize(
        lambda trial: CrossValidationObjective(data, 0, "cpu")(suggest(trial, spaces), lambda *_: None),
        TRIALS,
    )
    print(f"  best trial {study.best_value:.1%}")


def speed(folder):
    """Whole processes. `tune` also stores the study, runs the honest test, and writes a model and reports."""

    def run(name, *command):
        before = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime
        _, seconds = timed(lambda: subprocess.run([sys.executable, *command], check=True))
        cpu = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime - before
        print(f"{name}: {seconds:.1f} s ({cpu:.0f} s of CPU)", flush=True)
        return seconds

    nadakata.features(EMODB, sets=["prosody", "voice"])
    ours = run("tune", "-m", "nadakata", "tune", EMODB, "--out", folder, "--trials", str(TRIALS))
    print("  ", dict(Counter(pd.read_csv(f"{folder}/trials.csv").state)))
    print(f"ratio {run('plain loop', __file__, 'plain_loop') / ours:.2f}")


def shuffles(_):
    """Few rows, so that the best of many trials looks good by luck."""
    table, figures = corpus("emodb", "words-or-voice.csv").merge(corpus("emodb")[["file", "text"]])[::3], []
    for seed in range(5):
        shuffled = table.assign(label=np.random.default_rng(seed).permutation(table.label))
        summary = nadakata.tune(shuffled, trials=30, seed=seed, jobs=1).summary
        figures.append((summary["best"]["value"], summary["unseen"]["systems"]["tuned"]["uar"]["value"]))
        print(f"shuffle {seed}: best trial {figures[-1][0]:.1%}, honest {figures[-1][1]:.1%}", flush=True)
    (best, honest), errors = np.mean(figures, axis=0), np.std(figures, axis=0, ddof=1) / np.sqrt(len(figures))
    print(f"mean ± its error: best trial {best:.1%} ± {errors[0]:.1%}, honest {honest:.1%} ± {errors[1]:.1%}")


def kills(folder):
    pd.read_csv(MESSAGES)[::6].to_csv(sheet := f"{folder}/messages.csv", index=False)
    victims = ["coordinator"] * 10 + ["worker"] * 14
    random.Random(0).shuffle(victims)
    victims = ["starting"] * 4 + victims
    result = survive([sheet, "--jobs", "2", "--folds", "3"], f"{folder}/study", 150, victims, seed=0)
    print(result | {name: dict(Counter(result[name])) for name in ("kills", "states")})


def agreement(folder):
    """Nothing comes from a cache."""
    table = corpus("emodb")[::9]
    settings = {"asr": "openai/whisper-tiny", "cache": False, "jobs": 1}
    search = {"trials": 8, "sampler": "random", "folds": 3, **settings}
    with Loopback(folder) as cluster:
        cluster.add_worker()
        for name in ("prosody", "voice"):
            here, there = (
                nadakata.features(table, sets=[name], cluster=address, **settings).select_dtypes("float")
                for address in (None, cluster.address)
            )
            gaps = ((here - there).abs() / here.std()).to_numpy()
            equal = np.isclose(here, there, rtol=0, atol=0, equal_nan=True).mean()
            print(f"{name}: {equal:.1%} of {here.size:,} equal; largest gap {np.nanmax(gaps):.2g} deviations")
        here, there = (
            nadakata.tune(table, cluster=address, **search).trials for address in (None, cluster.address)
        )
        same = here.drop(columns="seconds").equals(there.drop(columns="seconds"))
        gap = (here.value - there.value).abs().max()
        print(f"trials: {'identical' if same else 'different'}; largest gap {gap:.2g}")


def scaling(folder):
    """Each worker is held to one core, and has loaded its code and model before the clock starts."""
    from nadakata.workers.cluster import Cluster

    clips, cores = corpus("emodb")[::3].drop(columns="text"), sorted(os.sched_getaffinity(0))
    nadakata.features(EMODB, sets=["prosody", "voice"])
    times = []
    with Loopback(folder) as cluster:
        for count in (1, 2):
            shutil.rmtree(f"{folder}/cache", ignore_errors=True)  # It may hold the final model.
            os.sched_setaffinity(cluster.add_worker().pid, cores[count - 1 : count])
            with Cluster(cluster.address) as pool:
                pool.client.wait_for_workers(count)
            options = {"cluster": cluster.address, "sets": ["prosody", "voice"], "cache": False}
            search = {"cluster": cluster.address, "sampler": "random"}
            nadakata.features(clips[:24], **options)
            nadakata.tune(EMODB, trials=2, **search)
            _, features = timed(lambda: nadakata.features(clips, **options))  # noqa: B023
            _, trials = timed(lambda: nadakata.tune(EMODB, trials=TRIALS, seed=1, **search))  # noqa: B023
            times.append(np.array([features, trials]))
            print(
                f"{count} workers: {len(clips)} clips {features:.1f} s, {TRIALS} trials {trials:.1f} s",
                flush=True,
            )
    print("ratios: features {:.2f}, tune {:.2f}".format(*times[0] / times[1]))


if __name__ == "__main__":
    checks = {check.__name__: check for check in (speed, plain_loop, shuffles, kills, agreement, scaling)}
    if sys.argv[1] != "plain_loop":
        print(describe_machine(), flush=True)
    with tempfile.TemporaryDirectory() as scratch:
        checks[sys.argv[1]](scratch)
