"""Train the starters with `nadakata.train`, and keep their arrays in the package.

python starters/build.py toxic scam [--report FOLDER]

They also learn from the public corpora that `public.py` names, which must be in $NADAKATA_DATA.
"""

import argparse
import json
from pathlib import Path

import numpy as np
import pandas as pd
from public import CORPORA, report_held_out
from record_rows import record_rows
from safetensors.numpy import save_file
from sheets import HERE, training_sheet

import nadakata
from nadakata.starters.starter import KINDS
from nadakata.starters.trained import WEIGHTS

# The share of held-out harmless lines that is flagged. Most of those are hard cases.
FALSE_ALARMS = {"toxic": 0.046, "scam": 0.03}
FOLDS = 4


def train(starter, sheet, **options):
    return nadakata.train(sheet, recipe=HERE / f"{starter}.toml", folds=FOLDS, **options)


def full_sheet(starter):
    written = training_sheet(starter)
    return pd.concat([written, *(read(written) for read in CORPORA[starter])], ignore_index=True)


def bar_of(model, starter):
    """The log-odds that `FALSE_ALARMS` of the harmless written lines pass, each held out by its fold."""
    clean = model.predictions.query("label == 'clean' and source == 'written'").p_clean.astype(float)
    return float(np.quantile(np.log((1 - clean) / clean), 1 - FALSE_ALARMS[starter]))


def export(model, starter, file):
    """Write the model's one branch for `TrainedStarter`, with its calibration and its bar folded in."""
    branch, blend = model.predictor.branches["words"], model.predictor.fusion.late.blends[(0,)]
    *ngrams, meaning, lists = model.description.recipe.parts
    *coders, embedding, _ = (part.state() for part in branch.columns.features)
    order = [model.description.classes.index(name) for name in ("clean", *KINDS[starter])]
    projection = blend.weights[0] * branch.projection
    bias = (branch.scorer.bias @ projection + blend.bias + np.log(model.predictor.priors))[order]
    bias[0] += bar_of(model, starter)
    widths = np.cumsum([part.width for part in branch.columns.features])[:-1]
    *of_ngrams, of_meaning, of_lists = np.split((branch.scorer.weights @ projection)[:, order], widths)
    settings = {
        "ngrams": [
            {"arguments": part.arguments, "terms": own["terms"]}
            for part, own in zip(ngrams, coders, strict=True)
        ],
        "meaning": meaning.model_dump(),
        "digest": model.description.encoders[meaning.model].digest,
        "lists": lists.lists,
    }
    arrays = {
        "settings": np.frombuffer(json.dumps(settings, separators=(",", ":")).encode(), np.uint8),
        **{f"ngrams {index}": own.astype(np.float16) for index, own in enumerate(of_ngrams)},
        **{f"idf {index}": own["idf"].astype(np.float16) for index, own in enumerate(coders)},
        "meaning": (of_meaning / np.sqrt(len(of_meaning))).astype(np.float32),
        "lists": of_lists,
        "bias": bias,
        **embedding,
    }
    save_file({name: np.ascontiguousarray(array) for name, array in arrays.items()}, file)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("starters", nargs="+", choices=KINDS)
    parser.add_argument("--report", type=Path, help="where to keep each whole model, with its report")
    parser.add_argument("--jobs", type=int)
    arguments = parser.parse_args()
    for name in arguments.starters:
        out = arguments.report and arguments.report / name
        trained = train(name, sheet := full_sheet(name), out=out, jobs=arguments.jobs, overwrite=True)
        export(trained, name, WEIGHTS / f"{name}.safetensors")
        record_rows(name, sheet)
        report_held_out(trained, bar_of(trained, name))
        print(f"{name}: the bar is at log-odds {bar_of(trained, name):.2f}")
