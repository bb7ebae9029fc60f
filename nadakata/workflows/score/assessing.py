"""Taking a manifest's rows through a model, a batch at a time."""

from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
import pandas as pd

from nadakata.acoustic.agitation import agitation
from nadakata.core.clip import ClipFeatures
from nadakata.core.options import Options
from nadakata.core.row import Row
from nadakata.extraction.batching import in_batches
from nadakata.extraction.extractor import extract
from nadakata.extraction.request import PROSODY, ExtractionRequest
from nadakata.io.languages import ANY_OTHER, parse_languages
from nadakata.io.results.cells import records
from nadakata.io.results.journal import Outcome
from nadakata.model.coverage import CHOSEN, DETECTED, STATED
from nadakata.model.folder import Description
from nadakata.model.prediction import Layout, span_columns
from nadakata.model.predictor import BATCH_ROWS, Assessment, Predictor, segments_of
from nadakata.model.silence import without_silence
from nadakata.pretrained.pinned import Checkpoints
from nadakata.recipes.hearing.hear import hear
from nadakata.recipes.request import request_of
from nadakata.workflows.score.scored import Stretch
from nadakata.workflows.score.tables import as_outcomes


@dataclass(frozen=True, eq=False)
class Assessor:
    """With `segments` an outcome has a line a stretch too. `stretches`, if given, gains each row's own."""

    description: Description
    predictor: Predictor
    layout: Layout
    settings: Options
    checkpoints: Checkpoints
    segments: bool
    stretches: list[list[Stretch]] | None

    def __call__(self, rows: Sequence[Row]) -> Generator[list[Outcome], None, None]:
        model, waiting = self.description, iter(rows)
        needs = replace(request_of(model.recipe), languages=self._languages)
        if self.segments is not None and needs.transcript:
            needs = replace(needs, word_times=True)
        with closing(
            hear(rows, model.recipe, needs, self.settings, self.checkpoints, model.cutting)
        ) as heard:
            for clips in in_batches(heard, BATCH_ROWS):
                yield self._assess(list(islice(waiting, len(clips))), clips)

    @property
    def _languages(self) -> tuple[str, ...]:
        """Those named in training. Whisper would translate any other into them, so it may overrule them."""
        named, asr = tuple(self.description.languages), self.checkpoints.asr
        detects = asr is None or asr.settings("config.json").get("model_type") == "whisper"
        return (*named, ANY_OTHER) if named and detects else named

    def _assess(self, rows: Sequence[Row], clips: Sequence[ClipFeatures]) -> list[Outcome]:
        unstated = (
            CHOSEN if self.description.languages or parse_languages(self.settings.language) else DETECTED
        )
        found = self.predictor.assess(
            clips if self.description.scores_silence else without_silence(clips),
            fewest_words=[STATED if row.language else unstated for row in rows],
        )
        results, (parts, counts) = self.layout.results(rows, clips, found.rows), segments_of(clips)
        agitated = None
        if self.description.recipe.starters and counts.max() > 1:
            agitated = _agitation(parts, counts, replace(self.settings, progress=False))
            _add_agitation(results, agitated[np.cumsum(counts) - counts + found.rows.worst])
        if not self.segments and self.segments is None:
            return as_outcomes(results)
        owners = [row for row, count in zip(rows, counts, strict=True) for _ in range(count)]
        segments = self.layout.results(owners, parts, found.segments)
        if agitated is not None:
            _add_agitation(segments, agitated)
        if self.segments is not None:
            stretches = _stretches(parts, segments, found, self.layout, self.predictor.usual[0])
            each = [list(islice(stretches, count)) for count in counts]
            self.segments.extend([] if clip.error else own for clip, own in zip(clips, each, strict=True))
        return as_outcomes(results, pd.concat([pd.DataFrame(span_columns(parts)), segments], axis=1), counts)


def _add_agitation(table: pd.DataFrame, values: np.ndarray) -> None:
    table.insert(table.columns.tolist().index("reasons"), "agitation", values)


def _agitation(parts: Sequence[ClipFeatures], counts: np.ndarray, settings: Options) -> np.ndarray:
    """Each stretch against the rest of its own side. NaN in a short row, which has no rest."""
    owners, result = np.repeat(np.arange(len(counts)), counts), np.full(len(parts), np.nan)
    spans = {
        place: span for place, clip in enumerate(parts) if counts[owners[place]] > 1 and (span := clip.span)
    }
    rows, sides = [Row(span) for span in spans.values()], dict[tuple, dict[int, np.ndarray]]()
    measured = list(extract(rows, ExtractionRequest(features=frozenset({PROSODY})), settings, warn=False))
    for (place, span), clip in zip(spans.items(), measured, strict=True):
        if clip.features:
            sides.setdefault((owners[place], span.channel), {})[place] = clip.features[PROSODY.key]
    for side in sides.values():
        result[list(side)] = agitation(np.stack(list(side.values())))
    return result.round(2)


def _stretches(
    parts: Sequence[ClipFeatures], table: pd.DataFrame, found: Assessment, layout: Layout, mean: float
) -> Iterator[Stretch]:
    flagged, lines = layout.task.flagged, records(table)
    scored = zip(
        parts, lines, found.segments.values[0], found.segments.decisive[0], found.effects, strict=True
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
