"""The account of a training run that metrics.json holds."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from nadakata.core.clip import ClipFeatures
from nadakata.core.row import Row
from nadakata.training.dataset import Dataset

FORMAT_VERSION = 1
_NOTABLE_IMBALANCE = 1.2


def summarise(
    data: Dataset, rows: Sequence[Row], clips: Sequence[ClipFeatures], unlabelled: int
) -> dict[str, Any]:
    """All but the figures. `rows` and `clips` are the labelled ones, of which `data` holds the usable."""
    used = [rows[place] for place in data.places]
    failed = sum(clip.error is not None for clip in clips)
    counts = Counter(row.label for row in used)
    classes = data.target.classes
    return {
        "format_version": FORMAT_VERSION,
        "task": data.target.name,
        "classes": classes and list(classes),
        "positive": data.target.positive,
        "branches": {
            name: {"features": [part.label for part in branch.features], "head": branch.head.name}
            for name, branch in data.recipe.branches.items()
        },
        "fusion": data.recipe.fusion.name,
        "data": {
            "rows": len(rows) + unlabelled,
            "used": len(used),
            "unlabelled": unlabelled,
            "failed": failed,
            "speakers": len({row.speaker for row in used} - {None}),
            "class_counts": classes and {name: counts[name] for name in classes},
            "hours": sum(clip.duration for clip in data.clips) / 3600,
        },
        "validation": validation_of(data, used),
        "notes": [*data.notes, *_decision_notes(data)],
    }


def validation_of(data: Dataset, used: Sequence[Row]) -> dict[str, Any]:
    folds = None if data.given_split else int(data.folds.max()) + 1
    method = "The split column chose the test rows" if folds is None else f"{folds}-fold cross-validation"
    unnamed = sum(row.speaker is None for row in used)
    if unnamed == len(used):
        speakers = (
            ". No speakers were named, so one person may stand on both sides and the figures may flatter. "
            "Add a speaker column to keep them apart."
        )
    elif unnamed:
        speakers = (
            f", with the named speakers kept apart. {unnamed} of {len(used)} rows name no speaker, so the "
            "figures may flatter."
        )
    else:
        speakers = (
            ", with speakers kept apart: every tested row is from a speaker that its model never heard."
        )
    if data.flattered:
        speakers = ", on rows that the recipe was tuned on."
    return {
        "scheme": "given split" if data.given_split else "cross-validation",
        "folds": folds,
        "speakers_apart": unnamed < len(used),
        "unnamed": unnamed,
        "tuned_on_tested_rows": data.flattered,
        "statement": method + speakers,
    }


def _decision_notes(data: Dataset) -> list[str]:
    """Where classes are unequal, a predicted class need not have the highest probability. Say so."""
    if not (data.target.classes and data.recipe.balance) or data.recipe.false_alarms or data.recipe.recall:
        return []
    (_, most), *_, (rarest, fewest) = Counter(data.targets[data.trained].tolist()).most_common()
    if most < _NOTABLE_IMBALANCE * fewest:
        return []
    name, share = data.target.classes[rarest], fewest / data.trained.sum()
    rule = (
        f"a row is predicted '{name}' when p_{name} is above {share:.2f}, its share of the training rows"
        if data.target.outputs == 2
        else "the predicted class is the one whose probability is highest for its share of the training rows"
    )
    return [f"So that rare classes are found as often as common ones, {rule}."]
