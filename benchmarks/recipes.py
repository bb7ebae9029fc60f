"""The papers' recipes, each on a corpus that suits it: one hold-out, speakers apart, beside `default`.

python benchmarks/recipes.py [STUDY[:RECIPE]]... [--jobs 1]
"""

import argparse
import os

import numpy as np
import pandas as pd
from corpora import DATA, corpus, describe_machine

import nadakata
from nadakata.evaluation.splits import assign_folds

WORD = "stop"


def with_split(table):
    """The first of five folds is the test. A row without a speaker is a speaker of its own."""
    speakers = table.get("speaker", [""] * len(table))
    groups = [speaker or f"row {row}" for row, speaker in enumerate(speakers)]
    return table.assign(split=np.where(assign_folds(table.label, groups, folds=5, seed=0), "train", "test"))


def one_word():
    table = with_split(corpus("commands"))
    return table.assign(label=table.label.where(table.label == WORD, "other"))


def tweets():
    return with_split(pd.read_csv(DATA / "text" / "id-abusive.csv", keep_default_na=False)).assign(
        language="id"
    )


STUDIES = {
    "commands": (lambda: with_split(corpus("commands")), ["benny-commands"]),
    "one-word": (one_word, ["dandeniya-mfcc", "dandeniya-cnn"]),
    "id-abusive": (tweets, ["gumelar-text"]),
    "emodb": (
        lambda: with_split(corpus("emodb")),
        [
            "gumelar-speech",
            *(f"roy-{name}" for name in ("cnn", "lstm", "attention")),
            *(f"rezvani-{name}" for name in ("vggish", "resnext", "bilstm", "cnn-bilstm")),
        ],
    ),
    "words-or-voice": (
        lambda: with_split(corpus("emodb", "words-or-voice.csv")),
        ["gumelar-text", "gumelar-speech", "gumelar-fusion"],
    ),
}


def run(study, table, recipe, jobs):
    """Minutes are of CPU time. Only what Whisper heard is taken from the cache."""
    hears_words = recipe == "default" or study == "words-or-voice"
    started = sum(os.times()[:4])
    metrics = nadakata.train(table, recipe=recipe, jobs=jobs, cache=hears_words, progress=False).metrics
    minutes = (sum(os.times()[:4]) - started) / 60
    system = metrics["systems"]["fusion"]
    value, low, high = (system["uar"][end] for end in ("value", "low", "high"))
    # A test of two speakers has no interval.
    uar = f"{100 * value:.1f}" + ("" if low is None else f" ({100 * low:.1f}–{100 * high:.1f})")
    epochs = ", ".join(str(len(curve)) for curve in metrics["curves"].values())
    cells = [
        study,
        f"`{recipe}`",
        uar,
        f"{system['macro_f1']['value']:.3f}",
        f"{100 / len(metrics['classes']):.1f}",
    ]
    print("|", " | ".join([*cells, epochs, "" if recipe == "default" else f"{minutes:.1f}"]), "|", flush=True)
    for note in metrics["notes"]:
        if note.split(":")[0] in metrics["curves"]:
            print(f"  {note}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"any of: {', '.join(STUDIES)} (default: all)")
    parser.add_argument("--jobs", type=int, default=1)
    arguments = parser.parse_args()
    print(describe_machine())
    print(
        "| corpus | recipe | UAR (95% interval) | macro-F1 | chance UAR | epochs | minutes |\n"
        + "|---" * 7
        + "|"
    )
    for name in arguments.names or STUDIES:
        study, _, only = name.partition(":")
        read, recipes = STUDIES[study]
        table = read()
        for recipe in [only] if only else [*recipes, "default"]:
            run(study, table, recipe, arguments.jobs)


if __name__ == "__main__":
    main()
