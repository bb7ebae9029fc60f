"""Whether order counts: pairs of clips, labelled only by which comes first. One hold-out, speakers apart.

python benchmarks/order.py words      two spoken commands, "yes" and "no"
python benchmarks/order.py voice      an angry and a sad sentence of EmoDB
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from corpora import corpus
from splicing import join, samples, write

import nadakata

PAIRS = {"words": ("commands", "yes", "no"), "voice": ("emodb", "anger", "sadness")}
ROWS, TESTED_SHARE = 240, 0.3
ORDER_FREE = """
format_version = 1
fusion = "{}"
branches.words = {{ features = "tfidf-word-1", head = "logistic" }}
branches.level = {{ features = ["pisr", {{ name = "mfcc", summary = "statistics" }}], head = "logistic" }}
"""


def spliced(folder, name, one, other):
    random, clips = np.random.default_rng(0), corpus(name)
    files = (
        clips[clips.label.isin([one, other])].groupby(["speaker", "label"]).file.agg(list).unstack().dropna()
    )
    tested = random.permutation(files.index)[: round(TESTED_SHARE * len(files))]
    for number in range(ROWS):
        speaker, order = files.index[number % len(files)], random.permutation([one, other])
        sound, _ = join([samples(random.choice(files.loc[speaker, label])) for label in order], pause=0.1)
        split = "test" if speaker in tested else "train"
        yield write(folder / f"{number}.wav", sound), order[0], speaker, split, clips.language[0]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("pairs", choices=PAIRS)
    with tempfile.TemporaryDirectory() as scratch:
        rows = spliced(Path(scratch), *PAIRS[parser.parse_args().pairs])
        table = pd.DataFrame(rows, columns=["file", "label", "speaker", "split", "language"])
        for fusion in ("lstm", "cnn", "stacking"):
            (recipe := Path(scratch, f"{fusion}.toml")).write_text(ORDER_FREE.format(fusion))
            figures = nadakata.train(table, recipe=recipe).metrics["systems"]["fusion"]
            print(f"{fusion}: UAR {100 * figures['uar']['value']:.1f} on {figures['rows']} rows", flush=True)
