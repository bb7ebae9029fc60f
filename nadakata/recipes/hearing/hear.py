"""From rows to clips that hold all that a recipe reads, with long rows in stretches."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

from nadakata.core.clip import Clip
from nadakata.core.options import Options
from nadakata.core.progress import log
from nadakata.core.row import Row
from nadakata.core.transcript import Transcript
from nadakata.extraction.extract import extract
from nadakata.extraction.needs import Needs
from nadakata.recipes.definition.fusions import GridFusion
from nadakata.recipes.definition.recipe import Recipe
from nadakata.recipes.hearing.checkpoints import Checkpoints
from nadakata.recipes.hearing.cutting import Cutting
from nadakata.recipes.hearing.judging import judged
from nadakata.recipes.hearing.long_rows import Cut, cut_long_rows
from nadakata.recipes.hearing.timed_words import extract_timed

_JUDGED_AT_ONCE = 2000


def hear(
    rows: Sequence[Row],
    recipe: Recipe,
    needs: Needs,
    options: Options,
    checkpoints: Checkpoints,
    cutting: Cutting | None,
) -> Iterator[Clip]:
    """A clip for each row, in order. `needs` are the recipe's, with whatever else the caller wants."""
    if options.retranscribe:
        rows = [replace(row, text=None) if row.spans else row for row in rows]
        options = replace(options, retranscribe=False)
    needs, asr = replace(needs, checkpoints=checkpoints.encoders), checkpoints.asr
    on_grid = isinstance(recipe.fusion, GridFusion)
    by_words = not recipe.hears_audio
    cuts = cut_long_rows(rows, needs, cutting, options, asr, by_words=by_words) if cutting else {}

    # Pieces whose words are known already need no alignment, and perhaps no audio.
    known = [
        Row(() if by_words else (span,), said.text, said.language)
        for cut in cuts.values()
        for span, said in cut.pieces
        if said
    ]
    untimed = replace(needs, word_times=False)
    measured = iter(list(extract(known, untimed, options, checkpoint=asr, warn=False)) if known else ())
    unknown: list[Row] = []
    for place, row in enumerate(rows):
        pieces = (
            [replace(row, spans=(span,), text=None) for span, said in cuts[place].pieces if not said]
            if place in cuts
            else [row]
        )
        unknown += pieces
    heard = extract_timed(unknown, needs, options, asr, align=on_grid, warn=False)

    def clips() -> Iterator[Clip]:
        for place, row in enumerate(rows):
            if place in cuts:
                yield _joined(cuts[place], row, heard, measured)
                continue
            clip = next(heard)
            for warning in clip.warnings:
                log.warning(warning)
            yield clip if clip.error or not row.spans else replace(clip, span=row.spans[0])
        next(heard, None)

    return _with_starters(clips(), recipe, options) if recipe.starters else clips()


def _joined(cut: Cut, row: Row, heard: Iterator[Clip], measured: Iterator[Clip]) -> Clip:
    stretches = []
    for span, said in cut.pieces:
        clip = replace(next(measured), transcript=said) if said else next(heard)
        stretches.append(replace(clip, span=span, duration=(span.end or span.start) - span.start))
    if error := next((clip.error for clip in [cut.whole, *stretches] if clip.error), None):
        return Clip(error=error)
    transcript = cut.whole.transcript
    if transcript is None and (said_parts := [clip.transcript for clip in stretches if clip.transcript]):
        longest = max(said_parts, key=lambda part: len(part.text))
        segments = tuple(segment for part in said_parts for segment in part.segments)
        transcript = Transcript(
            " ".join(part.text for part in said_parts if part.text), longest.language, segments
        )
    return replace(cut.whole, transcript=transcript, span=row.spans[0], stretches=tuple(stretches))


def _with_starters(clips: Iterator[Clip], recipe: Recipe, options: Options) -> Iterator[Clip]:
    while batch := list(islice(clips, _JUDGED_AT_ONCE)):
        parts = iter(judged([part for clip in batch for part in clip.stretches or [clip]], recipe, options))
        for clip in batch:
            yield (
                replace(clip, stretches=tuple(islice(parts, len(clip.stretches))))
                if clip.stretches
                else next(parts)
            )
