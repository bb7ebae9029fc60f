"""The account of a comparison that comparison.json holds, and its predictions."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from nadakata.acoustic.settings import Layered
from nadakata.comparing.datasets import listed
from nadakata.comparing.scores import SchemeScores
from nadakata.comparing.variants import Variant
from nadakata.training.corpus import Corpus
from nadakata.training.failed_rows import failure_note

FORMAT_VERSION = 1

_STATEMENTS = {
    "all": "Every recipe had the same rows and folds, with no speaker on both sides.",
    "some": "Every recipe had the same rows and folds, with the named speakers kept apart. Some rows name no "
    "speaker, so the figures may flatter.",
    "none": "Every recipe had the same rows and folds. No speakers were named, so one person may stand on "
    "both sides and the figures may flatter. Add a speaker column to keep them apart.",
}


def summarise(
    corpus: Corpus, variants: Sequence[Variant], trials: Sequence[SchemeScores], notes: Sequence[str]
) -> dict[str, Any]:
    """The first trial leads the report."""
    main, target = trials[0], corpus.target
    field, named = main.field, main.field.splitter.named
    apart = "all" if named.all() else "some" if named.any() else "none"
    validations = {trial.scheme.name: trial.figures for trial in trials}
    return {
        "format_version": FORMAT_VERSION,
        "task": target.name,
        "classes": target.classes and list(target.classes),
        "positive": None
        if target.classes is None or target.flagged is None
        else target.classes[target.flagged],
        "metric": "uar" if target.classes else "rmse",
        "seed": field.splitter.seed,
        "data": {
            "rows": len(corpus.manifest.rows),
            "used": len(field.places),
            "unlabelled": len(corpus.manifest.rows) - len(corpus.rows),
            "failed": len(field.failed),
            "speakers": len({corpus.rows[place].speaker for place in field.places} - {None}),
        },
        "apart": apart,
        "statement": _STATEMENTS[apart],
        "recipes": {variant.name: _recipe(variant, main) for variant in variants},
        "main": main.scheme.name,
        "validations": validations,
        "cautions": list(_cautions(main, validations)),
        "notes": [*field.notes, *notes],
    }


def predictions(corpus: Corpus, trials: Sequence[SchemeScores]) -> pd.DataFrame:
    """A line for each tested row in each scheme and repeat, with a column for each recipe's answer."""
    classes, files, parts = corpus.target.classes, corpus.manifest.files, []
    for trial in trials:
        places = trial.field.places[np.flatnonzero(trial.tested) % len(trial.field.places)]
        rows, lines = [corpus.rows[place] for place in places], np.asarray(corpus.labelled)[places]
        columns: dict[str, Any] = {
            "validation": trial.scheme.name,
            "fold": trial.splits[trial.tested] + 1,
            "row": lines + 1,
            "file": [files[line] for line in lines],
            "speaker": [row.speaker for row in rows],
            "label": [row.label for row in rows] if classes else corpus.target.encode(rows),
        }
        for name in (name for name in trial.field.datasets if name in trial.figures["results"]):
            answers = trial.scores(name)[0, trial.tested]
            if classes:
                names = np.array(classes, dtype=object)[answers.argmax(axis=1)]
                answers = np.where(np.isnan(answers[:, 0]), None, names)
            columns[f"predicted: {name}"] = answers
        parts.append(pd.DataFrame(columns))
    return pd.concat(parts, ignore_index=True)


def _recipe(variant: Variant, main: SchemeScores) -> dict[str, Any]:
    data = main.field.datasets.get(variant.name)
    recipe = data.recipe if data else variant.recipe
    return {
        "base": variant.base,
        "settings": dict(variant.settings),
        "branches": {
            name: {"features": [part.label for part in branch.features], "head": branch.head.name}
            for name, branch in recipe.branches.items()
        },
        "fusion": recipe.fusion.name,
        "layers": any(isinstance(part, Layered) for part in recipe.parts),
        "tuned_on_tested_rows": variant.name in main.field.flattered,
        "curves": main.fitted(variant.name)[0].curves if data else {},
    }


def _cautions(main: SchemeScores, validations: Mapping[str, Any]) -> Iterator[str]:
    """A recipe's fault is told once, by the first scheme that met it. results.csv has them all."""
    if flattered := main.field.flattered:
        yield f"{listed(flattered)} was tuned on these very rows, so its figures flatter it."
    yield from failure_note(main.field.failed)
    failed, warned = dict[str, str](), dict[str, str]()
    for name, scheme in reversed(list(validations.items())):
        where = f" under {name} validation" if len(validations) > 1 else ""
        failed |= {recipe: f" failed{where}: {error}" for recipe, error in scheme["errors"].items()}
        for recipe, result in scheme["results"].items():
            if result["warnings"]:
                warned[recipe] = f"{where}: {' '.join(result['warnings'])}"
    owners = defaultdict(list)
    for recipe, fault in (*failed.items(), *warned.items()):
        owners[fault].append(recipe)
    yield from (listed(recipes) + fault for fault, recipes in owners.items())
