"""Taking a manifest's rows through a model, a batch at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
import pandas as pd

from nadakata.acoustic.agitation import agitation
from nadakata.core.clip import Clip
from nadakata.core.options import Options
from nadakata.core.row import Row
from nadakata.extraction.extract import extract
from nadakata.extraction.needs import PROSODY, Needs
from nadakata.recipes.hearing.checkpoints import Checkpoints
from nadakata.recipes.hearing.hear import hear
from nadakata.recipes.hearing.needs import needs_of
from nadakata.recipes.hearing.silence import without_silence
from nadakata.recipes.predictor import BATCH_ROWS, Assessment, Predictor, stretches_of
from nadakata.recipes.result_table import Layout, span_columns
from nadakata.recipes.storage.model_files import Description
from nadakata.workflows.score.scored import Stretch


@dataclass(frozen=True, eq=False)
class Batch:
    """`results` has a line a row. If asked for, `segments` has a line a stretch, `stretches` a list a row."""

    results: pd.DataFrame
    segments: pd.DataFrame | None
    stretches: list[list[Stretch]]


def assess(
    rows: Sequence[Row],
    description: Description,
    predictor: Predictor,
    layout: Layout,
    settings: Options,
    checkpoints: Checkpoints,
    *,
    detailed: bool,
    word_times: bool,
) -> Iterator[Batch]:
    recipe = description.recipe
    needs = replace(needs_of(recipe), languages=tuple(description.languages))
    needs = replace(needs, word_times=needs.word_times or (word_times and needs.transcript))
    heard, waiting = hear(rows, recipe, needs, settings, checkpoints, description.cutting), iter(rows)
    for clips in _batches(heard):
        own = list(islice(waiting, len(clips)))
        found = predictor.assess(clips if description.scores_silence else without_silence(clips))
        results, (parts, counts) = layout.results(own, clips, found.rows), stretches_of(clips)
        starts, owners = np.cumsum(counts) - counts, np.repeat(np.arange(len(own)), counts)
        agitated = _agitation(parts, counts, settings) if recipe.starters and counts.max() > 1 else None
        if agitated is not None:
            results.insert(len(results.columns) - 2, "agitation", agitated[starts + found.rows.worst])
        if not detailed:
            yield Batch(results, None, [])
            continue
        segments = layout.results([own[i] for i in owners], parts, found.stretches)
        if agitated is not None:
            segments.insert(len(segments.columns) - 2, "agitation", agitated)
        stretches = iter(_stretches(parts, segments, found, layout, predictor.usual[0]))
        each = [list(islice(stretches, count)) for count in counts]
        segments = pd.concat([pd.DataFrame(span_columns(parts)), segments], axis=1)
        segments.index = pd.Index(owners)
        yield Batch(
            results, segments, [[] if clip.error else own for clip, own in zip(clips, each, strict=True)]
        )


def _batches(clips: Iterator[Clip]) -> Iterator[list[Clip]]:
    """Of about as many stretches each, so that long rows take no more memory than short ones."""
    batch: list[Clip] = []
    size = 0
    for clip in clips:
        batch.append(clip)
        if (size := size + (len(clip.stretches) or 1)) >= BATCH_ROWS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _agitation(parts: Sequence[Clip], counts: np.ndarray, settings: Options) -> np.ndarray:
    """Each stretch against the rest of its own side. NaN in a short row, which has no rest."""
    owners, result = np.repeat(np.arange(len(counts)), counts), np.full(len(parts), np.nan)
    spans = {
        place: span for place, clip in enumerate(parts) if counts[owners[place]] > 1 and (span := clip.span)
    }
    rows, sides = [Row((span,)) for span in spans.values()], dict[tuple, dict[int, np.ndarray]]()
    measured = list(extract(rows, Needs(features=frozenset({PROSODY})), settings, warn=False))
    for (place, span), clip in zip(spans.items(), measured, strict=True):
        if clip.features:
            sides.setdefault((owners[place], span.channel), {})[place] = clip.features[PROSODY.key]
    for side in sides.values():
        result[list(side)] = agitation(np.stack(list(side.values())))
    return result.round(2)


def _stretches(
    parts: Sequence[Clip], table: pd.DataFrame, found: Assessment, layout: Layout, mean: float
) -> Iterator[Stretch]:
    flagged, lines = layout.task.flagged, table.astype(object).where(table.notna(), None).to_dict("records")
    scored = zip(
        parts, lines, found.stretches.values[0], found.stretches.decisive[0], found.effects, strict=True
    )
    for clip, line, values, decisive, effects in scored:
        score = values[decisive.argmax() if flagged is None else flagged]
        rising = flagged in (None, decisive.argmax()) if layout.task.classes else score >= mean
        yield Stretch(
            clip.span,
            replace(clip, features={}),
            line["predicted"],
            None if np.isnan(score) else float(score),
            line["reasons"],
            {phrase: effect if rising else -effect for phrase, effect in effects.items()},
            line.get("agitation"),
        )
