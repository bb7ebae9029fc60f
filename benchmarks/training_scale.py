"""CPU time and peak memory of `train`, and of scoring its rows, at a usual size and ten times that.

python benchmarks/training_scale.py            # every case
python benchmarks/training_scale.py voice 30000

The text case reads real tweets. The others add made-up features of the default recipe's width to real texts,
so that no time goes to extraction.
"""

import resource
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from unittest.mock import patch

import numpy as np
import pandas as pd
from corpora import DATA, describe_machine

# Classes (0 for a number), and rows a speaker (0 for no speaker column, -1 for ten speakers in all).
AUDIO = {"voice": (7, 50), "few-speakers": (2, -1), "no-speakers": (2, 0), "many-classes": (50, 5)}
AUDIO["regression"] = (0, 50)
SIZES = {"text": (2_478, 24_780)} | dict.fromkeys(AUDIO, (500, 5_000))
VOICE_WIDTH, SOURCES = 12_288, 512


def sheet(case, rows):
    table = pd.read_csv(DATA / "text" / "en-offensive.csv", dtype=str)[["text", "label"]].assign(
        language="en"
    )
    table = table.sample(rows, replace=rows > len(table), random_state=0).reset_index(drop=True)
    if case == "text":
        return table
    classes, each = AUDIO[case]
    random = np.random.default_rng(0)
    table["text"] = table.text.str[:60] + " " + table.index.astype(str)
    table["label"] = [f"c{c}" for c in random.permutation(rows) % classes] if classes else random.random(rows)
    return table.assign(speaker=table.index % (10 if each < 0 else rows // each)) if each else table


def with_features(clips, table):
    """As in real voice features, the k-th strongest direction has about 1/k of the first one's variance."""
    from nadakata.acoustic.prosody_sets import NAMES

    random = np.random.default_rng(0)
    mix = random.standard_normal((SOURCES, VOICE_WIDTH), dtype=np.float32)
    mix /= np.sqrt(np.arange(1, SOURCES + 1, dtype=np.float32))[:, None]
    labels = pd.factorize(table.label)[0] if table.label.dtype != float else (table.label * 20).astype(int)
    centres = 0.2 * random.standard_normal((labels.max() + 1, SOURCES), dtype=np.float32).cumsum(axis=0)
    for at in range(0, len(clips), 100):
        own = centres[labels[at : at + 100]]
        sources = own + random.standard_normal(own.shape, dtype=np.float32)
        voices = sources @ mix + 3.5 * random.random((len(own), VOICE_WIDTH), dtype=np.float32)
        for clip, source, voice in zip(clips[at : at + 100], sources, voices, strict=True):
            yield replace(clip, features={"voice": voice.copy(), "prosody": source[: len(NAMES)].copy()})


def measure(case, rows, folder):
    import nadakata
    from nadakata.training.corpus import Corpus

    table, heard, made, making = sheet(case, rows), Corpus.clips, [], []

    def clips(corpus, recipe, **keywords):
        if not made:
            own, started = heard(corpus, recipe, **keywords), time.process_time()
            made.extend(own if case == "text" else with_features(own, table))
            making.append(time.process_time() - started)
        return made

    with patch.object(Corpus, "clips", clips):
        model = nadakata.train(table, out=folder, cache=False, progress=False, jobs=1)
    trained, peak = time.process_time(), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    model.predictor.assess(made)
    scoring = time.process_time() - trained
    training = trained - making[0]
    print(f"{case}, {rows:,} rows: train {training:.1f} s, {peak / 1e9:.2f} GB; score {scoring:.2f} s")
    return model


if __name__ == "__main__":
    if sys.argv[-1].isdecimal():
        with tempfile.TemporaryDirectory() as scratch:
            measure(sys.argv[1], int(sys.argv[2]), scratch)
    else:
        for name in sys.argv[1:] or SIZES:
            for size in SIZES[name]:
                subprocess.run([sys.executable, __file__, name, str(size)], check=True)
        print(describe_machine())  # Last, since a child's peak memory starts at its parent's.
