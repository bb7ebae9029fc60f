"""Train the starters with `nadakata.train`, and keep their arrays in the package.

python starters/build.py toxic scam [--report FOLDER]

They also learn from the public corpora that `public.py` names, which must be in $NADAKATA_DATA.
"""

import argparse
import json
from pathlib import Path

import numpy as np
from adapt import held_out
from public import full_sheet, report_held_out
from record_rows import record_rows
from safetensors.numpy import save_file
from sheets import HERE

import nadakata
from nadakata.fusion.blend import Blend
from nadakata.fusion.decision import log_odds_of
from nadakata.starters.starter import KINDS
from nadakata.starters.trained import WEIGHTS

# The share of held-out harmless lines that is flagged. Most of those are hard cases.
FALSE_ALARMS = {"toxic": 0.046, "scam": 0.018}
# The branches' weights were chosen on the lines that the adapter never saw. `train` would fit them on all.
BRANCHES, FOLDS = {"words": 0.6, "meaning": 0.4}, 4


def train(starter, sheet, **options):
    return nadakata.train(sheet, recipe=HERE / f"{starter}.toml", folds=FOLDS, **options)


def branch_logits(model, rows):
    """Each branch's calibrated logits without the priors, of shape (branches, rows, classes)."""
    columns = [[f"{branch}_p_{name}" for name in model.description.classes] for branch in BRANCHES]
    return np.log(np.array([rows[own].to_numpy(float) for own in columns]) / model.predictor.priors)


def joined(model, starter):
    """The blend of the two branches with the bar in its bias, and the rows with their held-out `odds`.

    Only rows that the adapter never saw set the bar. On the others the encoder seems too good.
    """
    rows, clean = model.predictions, model.description.classes.index("clean")
    weights, bias = np.array([*BRANCHES.values()]), np.log(model.predictor.priors)
    odds = -log_odds_of(Blend(weights, bias).apply(branch_logits(model, rows)), clean)
    unseen = held_out(rows).to_numpy()
    harmless = unseen & (rows.label == "clean") & (rows.source == "written")
    bar = np.quantile(odds[harmless], 1 - FALSE_ALARMS[starter])
    bias[clean] += bar
    return Blend(weights, bias), rows.assign(odds=odds - bar)[unseen]


def export(model, blend, starter, file):
    """Write the branches as one linear model for `TrainedStarter`, with calibration and blend folded in."""
    order = [model.description.classes.index(name) for name in ("clean", *KINDS[starter])]
    bias, blocks, states = blend.bias, [], []
    for index, (name, weight) in enumerate(zip(BRANCHES, blend.weights, strict=True)):
        branch, calibration = model.predictor.branches[name], model.predictor.fusion.late.blends[(index,)]
        projection = weight * calibration.weights[0] * branch.projection
        bias = bias + branch.scorer.bias @ projection + weight * calibration.bias
        widths = np.cumsum([part.width for part in branch.columns.features])[:-1]
        blocks += np.split((branch.scorer.weights @ projection)[:, order], widths)
        states += [part.state() for part in branch.columns.features]
    *ngrams, lists, meaning = model.description.recipe.parts
    (*of_ngrams, of_lists, of_meaning), (*coders, _, embedding) = blocks, states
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
        "bias": bias[order],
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
        blend, unseen = joined(trained, name)
        export(trained, blend, name, WEIGHTS / f"{name}.safetensors")
        record_rows(name, sheet)
        report_held_out(unseen)
