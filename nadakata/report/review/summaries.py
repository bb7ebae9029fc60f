"""What the list of the review page shows of each row."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import count
from pathlib import PureWindowsPath
from typing import Any

import numpy as np

from nadakata.core.errors import ClipError
from nadakata.core.row import Row
from nadakata.core.target import Target
from nadakata.io.audio.content import content_key
from nadakata.io.cache import cache_key
from nadakata.io.results.cells import as_text
from nadakata.io.tables.cells import cell_text, is_missing
from nadakata.report.group_rates import row_names, row_scores
from nadakata.report.review.columns import Columns
from nadakata.report.review.scored import Scored, Stretch

Record = dict[str, Any]


def number(value: Any) -> float | None:
    """Short, and None for what JSON cannot hold."""
    return None if is_missing(value) or not math.isfinite(value) else float(f"{value:.7g}")


def each_row(scored: Scored) -> Iterator[tuple[Row, Sequence[Stretch], Record]]:
    """With its line of the results."""
    headers = list(scored.results.columns)
    results = (
        dict(zip(headers, cells, strict=True)) for cells in scored.results.itertuples(index=False, name=None)
    )
    return zip(scored.manifest.rows, scored.segments, results, strict=True)


def row_summaries(scored: Scored, columns: Columns) -> list[Record]:
    manifest, target = scored.manifest, scored.target
    cells = manifest.table[columns.headers].astype(object).to_numpy()
    groups = [None] * len(cells) if columns.by is None else manifest.categories(columns.by)
    keys, scores = _keys(manifest.rows), row_scores(scored)
    names = row_names(manifest, _shortened(manifest.files))
    summaries = []
    for place, (row, stretches, result) in enumerate(each_row(scored)):
        error = cell_text(result["error"])
        worst = stretches[worst_stretch(stretches, result)].clip.transcript if len(stretches) > 1 else None
        summaries.append(
            {
                "key": keys[place],
                "name": names[place][0],
                "part": names[place][1],
                "text": cell_text(result["text"]),
                "worst": worst.text if worst else None,
                "score": number(scores[place]),
                "scores": [number(result[f"p_{name}"]) for name in target.classes or ()],
                "verdict": cell_text(result["predicted"]) if target.classes else None,
                "given": _given_label(row, target),
                "error": error,
                "usable": error is None,
                "stretches": len(stretches),
                "cells": [as_text(cell) for cell in cells[place]],
                "group": groups[place],
            }
        )
    return summaries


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
            content = [(content_key(row.span), row.span.source.name)] if row.span else row.text
        key = cache_key(content, row.speaker)[:20]
        keys.append(f"{key}-{seen[key]}" if seen[key] else key)
        seen[key] += 1
    return keys


def _given_label(row: Row, target: Target) -> str | None:
    """The label that the row came with, if it is one of this model's."""
    if row.label is None:
        return None
    if target.classes is None:
        return row.label if np.isfinite(target.encode([row])[0]) else None
    return next((name for name in target.classes if name.casefold() == row.label.casefold()), None)


def worst_stretch(stretches: Sequence[Stretch], result: Mapping[Any, Any]) -> int:
    """The place of the stretch that the table of scores names."""
    start, channel = number(result.get("worst_start")), number(result.get("worst_channel"))
    spans = [stretch.span for stretch in stretches if stretch.span]
    away = [(span.channel != channel, abs(span.start - (start or 0))) for span in spans]
    return away.index(min(away))
