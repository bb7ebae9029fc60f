"""Each scored row as the review page reads it: a summary for the list, and details for when it is opened."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import count
from pathlib import PureWindowsPath
from typing import Any

import numpy as np

from nadakata.core.errors import ClipError
from nadakata.core.row import Row
from nadakata.io.cache import cache_key
from nadakata.io.media.content import content_key
from nadakata.io.results.cells import as_text
from nadakata.io.sheets.cells import cell_text, is_missing
from nadakata.recipes.task import Task
from nadakata.report.review.telling import largest_effects, word_weights
from nadakata.workflows.review.audio import Sounds, stretch_end
from nadakata.workflows.review.columns import Columns
from nadakata.workflows.review.evidence import Evidence
from nadakata.workflows.score.group_rates import row_names, row_scores
from nadakata.workflows.score.scored import Scored, Stretch

Record = dict[str, Any]


def number(value: Any) -> float | None:
    """Short, and None for what JSON cannot hold."""
    return None if is_missing(value) or not math.isfinite(value) else float(f"{value:.7g}")


def row_summaries(scored: Scored, columns: Columns) -> list[Record]:
    manifest, task = scored.manifest, scored.task
    cells = manifest.table[columns.headers].astype(object).to_numpy()
    groups = [None] * len(cells) if columns.by is None else manifest.categories(columns.by)
    keys, scores = _keys(manifest.rows), row_scores(scored)
    names = row_names(manifest.rows, _shortened(manifest.files))
    summaries = []
    for place, result in enumerate(scored.results.to_dict("records")):
        row, stretches, error = manifest.rows[place], scored.stretches[place], cell_text(result["error"])
        worst = stretches[_worst(stretches, result)].clip.transcript if len(stretches) > 1 else None
        summaries.append(
            {
                "key": keys[place],
                "name": names[place][0],
                "part": names[place][1],
                "text": cell_text(result["text"]),
                "worst": worst.text if worst else None,
                "score": number(scores[place]),
                "scores": [number(result[f"p_{name}"]) for name in task.classes or ()],
                "verdict": cell_text(result["predicted"]) if task.classes else None,
                "given": _given_label(row, task),
                "error": error,
                "usable": error is None,
                "stretches": len(stretches),
                "cells": [as_text(cell) for cell in cells[place]],
                "group": groups[place],
            }
        )
    return summaries


def row_details(scored: Scored, evidence: Mapping[Stretch, Evidence], sounds: Sounds) -> list[Record]:
    details = []
    for place, result in enumerate(scored.results.to_dict("records")):
        row, stretches, audio = (
            scored.manifest.rows[place],
            scored.stretches[place],
            sounds.players.get(place),
        )
        own, long = [_stretch(one, evidence[one], scored.task) for one in stretches], len(stretches) > 1
        notes = [
            *(warning for stretch in stretches for warning in stretch.clip.warnings),
            sounds.faults.get(place),
        ]
        details.append(
            {
                "fields": _manifest_fields(row, stretches),
                "audio": audio,
                "span": long
                and [row.spans[0].start, audio["end"] if audio else max(one["end"] for one in own)],
                "worst": _worst(stretches, result) if long else None,
                "branches": _branch_scores(scored, result),
                "reasons": cell_text(result["reasons"]),
                "notes": list(dict.fromkeys(filter(None, notes))),
                "stretches": own,
            }
        )
    return details


def _stretch(stretch: Stretch, evidence: Evidence, task: Task) -> Record:
    def time(seconds: float | None) -> float | None:
        return None if seconds is None else round(float(seconds), 3)

    span, transcript = stretch.span, stretch.clip.transcript
    weights = word_weights([word[0] for word in evidence.words], stretch.effects)
    return {
        "start": time(span.start) if span else None,
        "end": time(stretch_end(stretch)) if span else None,
        "channel": span.channel if span else None,
        "language": transcript.language if transcript else None,
        "score": number(stretch.score),
        "verdict": stretch.predicted if task.classes else None,
        "agitation": number(stretch.agitation),
        "reasons": stretch.reasons,
        "effects": largest_effects(stretch.effects),
        "words": [
            [text, time(start), time(end), float(weight), channel]
            for (text, start, end, channel), weight in zip(evidence.words, weights, strict=True)
        ],
        "contours": evidence.contours,
        "caveats": evidence.caveats,
    }


def _shortened(files: Sequence[str | None]) -> list[str | None]:
    """Without as many of their folders as can go while different files keep different names."""
    parts = {file: PureWindowsPath(file).parts for file in set(files) if file}  # Splits at either slash.
    distinct = len(set(parts.values()))
    depth = next(kept for kept in count(1) if len({own[-kept:] for own in parts.values()}) == distinct)
    return [file and PureWindowsPath(*parts[file][-depth:]).as_posix() for file in files]


def _keys(rows: Sequence[Row]) -> list[str]:
    """By content and name, never by place: a label follows its recording, and lands on no other."""
    seen: Counter[str] = Counter()
    keys = []
    for row in rows:
        content: object = row.text
        with suppress(ClipError):
            content = [(content_key(span), span.file.name) for span in row.spans] or row.text
        key = cache_key(content, row.speaker)[:20]
        keys.append(f"{key}-{seen[key]}" if seen[key] else key)
        seen[key] += 1
    return keys


def _given_label(row: Row, task: Task) -> str | None:
    """The label that the row came with, if it is one of this model's."""
    if row.label is None:
        return None
    if task.classes is None:
        return row.label if np.isfinite(task.targets([row])[0]) else None
    return next((name for name in task.classes if name.casefold() == row.label.casefold()), None)


def _worst(stretches: Sequence[Stretch], result: Mapping[Any, Any]) -> int:
    """The place of the stretch that the table of scores names."""
    start, channel = number(result.get("worst_start")), number(result.get("worst_channel"))
    spans = [stretch.span for stretch in stretches if stretch.span]
    away = [(span.channel != channel, abs(span.start - (start or 0))) for span in spans]
    return away.index(min(away))


def _branch_scores(scored: Scored, result: Mapping[Any, Any]) -> list[float | None]:
    task, column = scored.task, "predicted"
    if task.classes:
        likeliest = max(task.classes, key=lambda name: number(result[f"p_{name}"]) or 0)
        verdict = cell_text(result["predicted"])
        column = f"p_{task.positive or (verdict if verdict in task.classes else likeliest)}"
    return [number(result.get(f"{branch}_{column}")) for branch in scored.branches]


def _manifest_fields(row: Row, stretches: Sequence[Stretch]) -> Record:
    """Paths are absolute, since the browser chooses where the manifest is saved.

    A short row keeps the words that were judged. Those heard in a long one are heard again, with their times.
    """
    heard = stretches[0].clip.transcript if len(stretches) == 1 else None
    fields: Record = {
        "speaker": row.speaker,
        "language": row.language or (heard.language if heard else None),
        "split": row.split,
        "text": heard.text if heard else row.text,
    }
    if span := next(iter(row.spans), None):
        fields["file"] = str(span.file.parent.resolve() / span.file.name)
        fields |= {
            "channel": span.channel,
            "start": span.start if span.start or span.end else None,
            "end": span.end,
        }
    return {name: value for name, value in fields.items() if value is not None}
