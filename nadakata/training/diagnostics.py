"""What the scores of unseen rows say about the data: doubtful labels, and who is served badly."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from nadakata.evaluation.breakdown import Breakdown
from nadakata.io.tables.manifest import Manifest
from nadakata.model.scores import Scores
from nadakata.training.dataset import Dataset

Columns = Mapping[str, Sequence[str | None]]

_MOST_SUSPECTS = 25
_LONGEST_TEXT = 200
# In medians of the absolute error. Normal errors pass it once in 140 rows.
_FAR_OFF = 4


def by_columns(manifest: Manifest, by: str | Sequence[str] | None) -> Columns:
    """The columns that `--by` names, but for the speaker's, which is always given."""
    headers = [manifest.header(name, "--by") for name in ([by] if isinstance(by, str) else by or ())]
    return {
        str(header): manifest.categories(header) for header in headers if header != manifest.column("speaker")
    }


def diagnose(
    data: Dataset, scores: Scores, manifest: Manifest, labelled: Sequence[int], columns: Columns, *, seed: int
) -> dict[str, Any]:
    """For metrics.json. `scores` are of the tested rows, and `labelled` the corpus's places in `manifest`."""
    scored = np.flatnonzero(np.isfinite(scores.decisive[0]).all(axis=1))
    if not len(scored):
        return {}
    rows, scores = np.flatnonzero(data.tested)[scored], scores.take(scored)
    places, targets = np.asarray(labelled)[data.places[rows]], data.targets[rows]
    classes, decisive = data.target.classes, scores.decisive[0]
    breakdown = Breakdown(
        targets,
        decisive if classes else decisive[:, 0],
        data.groups[rows],
        classes=classes,
        positive=data.target.flagged,
        seed=seed,
    )
    speakers, files = [manifest.rows[place].speaker for place in places], manifest.files
    doubts = _wrong_classes(targets, scores, classes) if classes else _far_numbers(targets, decisive[:, 0])

    def described(index: int) -> dict[str, Any]:
        row, transcript = manifest.rows[places[index]], data.clips[rows[index]].transcript
        span = row.span
        text = row.text or (transcript.text if transcript else "")
        return {
            "row": int(places[index]) + 1,
            "file": _storable(files[places[index]]),
            "start": span and span.start,
            "end": span and span.end,
            "speaker": row.speaker,
            "text": _storable(text if len(text) <= _LONGEST_TEXT else text[:_LONGEST_TEXT] + "…"),
            **doubts[index],
        }

    return {
        "suspects": {
            "count": len(doubts),
            "rows": [described(index) for index in list(doubts)[:_MOST_SUSPECTS]],
        },
        "by_speaker": breakdown.by_speaker(speakers) if any(speakers) else None,
        "by_column": {
            name: breakdown.by_value([cells[place] for place in places]) for name, cells in columns.items()
        },
    }


def _wrong_classes(targets: np.ndarray, scores: Scores, classes: Sequence[str]) -> dict[int, dict[str, Any]]:
    """Rows that are predicted as another class, and that class is likelier than their label. Surest first."""
    chances, predicted, every = scores.values[0], scores.decisive[0].argmax(axis=1), np.arange(len(targets))
    own, other = chances[every, targets], chances[every, predicted]
    return {
        int(row): {
            "label": classes[targets[row]],
            "predicted": classes[predicted[row]],
            "p_label": float(own[row]),
            "p_predicted": float(other[row]),
        }
        for row in np.argsort(own - other, kind="stable")
        if other[row] > own[row]
    }


def _far_numbers(targets: np.ndarray, predicted: np.ndarray) -> dict[int, dict[str, Any]]:
    errors = np.abs(predicted - targets)
    order = np.argsort(-errors, kind="stable")
    return {
        int(row): {"label": float(targets[row]), "predicted": float(predicted[row])}
        for row in order[errors[order] > _FAR_OFF * np.median(errors)]
    }


def _storable(text: str | None) -> str | None:
    """A file's name need not be valid Unicode."""
    return text and text.encode(errors="backslashreplace").decode()
