"""From rows to clips that hold all that a recipe reads, with long rows in stretches."""

from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import islice

from nadakata.core.clip import ClipFeatures
from nadakata.core.errors import log
from nadakata.core.options import Options
from nadakata.core.row import Row
from nadakata.core.transcript import Transcript
from nadakata.extraction.batching import in_batches
from nadakata.extraction.extractor import extract
from nadakata.extraction.joining import UNWRITTEN
from nadakata.extraction.plan import Plan
from nadakata.extraction.progress import with_progress
from nadakata.extraction.request import ExtractionRequest
from nadakata.extraction.workload import in_chunks, stated_length_of
from nadakata.pretrained.checkpoint import Checkpoint
from nadakata.pretrained.pinned import Checkpoints
from nadakata.recipes.fusions import GridFusion
from nadakata.recipes.hearing.judging import judged
from nadakata.recipes.hearing.long_rows import Cut, cut_long_rows, may_be_long
from nadakata.recipes.hearing.timed_words import extract_timed
from nadakata.recipes.recipe import Recipe
from nadakata.training.segmentation import Segmentation

_JUDGED_AT_ONCE = 1000


def hear(
    rows: Sequence[Row],
    recipe: Recipe,
    needs: ExtractionRequest,
    options: Options,
    checkpoints: Checkpoints,
    cutting: Segmentation | None,
) -> Generator[ClipFeatures, None, None]:
    """A clip for each row, in order. `needs` are the recipe's, with whatever else the caller wants."""
    needs, quiet = replace(needs, checkpoints=checkpoints.encoders), replace(options, progress=False)

    def held_seconds(row: Row) -> float:
        """Short rows stream. The others are gone through more than once, and held meanwhile."""
        is_timed = needs.word_times and row.text is not None
        seconds, channels = stated_length_of(row) if cutting or is_timed else (0.0, 0)
        return seconds if is_timed or (cutting and may_be_long(seconds, channels, cutting)) else 0.0

    clips = (
        clip
        for chunk in in_chunks(rows, options, held_seconds)
        for clip in _hear_chunk(chunk, recipe, needs, quiet, checkpoints.asr, cutting)
    )
    shown = _with_starters(clips, recipe, quiet, checkpoints) if recipe.starters else clips
    with closing(clips):
        yield from with_progress(shown, rows, Plan(needs, options, checkpoints.asr))


def _hear_chunk(
    chunk: Sequence[tuple[Row, float]],
    recipe: Recipe,
    needs: ExtractionRequest,
    options: Options,
    asr: Checkpoint | None,
    cutting: Segmentation | None,
) -> Iterator[ClipFeatures]:
    rows = [replace(row, text=None) if options.retranscribe and row.span else row for row, _ in chunk]
    options, by_words = replace(options, retranscribe=False), not recipe.hears_audio
    held = {place: rows[place] for place, (_, seconds) in enumerate(chunk) if seconds}
    cuts = cut_long_rows(held, needs, cutting, options, asr, by_words=by_words) if cutting and held else {}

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
            [replace(row, span=span, text=None) for span, said in cuts[place].pieces if not said]
            if place in cuts
            else [row]
        )
        unknown += pieces
    on_grid = isinstance(recipe.fusion, GridFusion)
    with closing(extract_timed(unknown, needs, options, asr, align=on_grid, warn=False)) as heard:
        for place, row in enumerate(rows):
            if place in cuts:
                yield _joined(cuts[place], row, heard, measured)
                continue
            clip = next(heard)
            for warning in clip.warnings:
                log.warning(warning)
            yield clip if clip.error or not row.span else replace(clip, span=row.span)
        next(heard, None)


def _joined(
    cut: Cut, row: Row, heard: Iterator[ClipFeatures], measured: Iterator[ClipFeatures]
) -> ClipFeatures:
    stretches = []
    for span, said in cut.pieces:
        clip = replace(next(measured), transcript=said) if said else next(heard)
        stretches.append(replace(clip, span=span, duration=(span.end or span.start) - span.start))
    if error := next((clip.error for clip in [cut.whole, *stretches] if clip.error), None):
        return ClipFeatures(error=error)
    for warning in (warning for clip in stretches for warning in clip.warnings if UNWRITTEN in warning):
        log.warning(warning)  # The others are the whole file's, and have been given.
    transcript = cut.whole.transcript
    if transcript is None and (said_parts := [clip.transcript for clip in stretches if clip.transcript]):
        longest = max(said_parts, key=lambda part: len(part.text))
        segments = tuple(segment for part in said_parts for segment in part.segments)
        transcript = Transcript(
            " ".join(part.text for part in said_parts if part.text), longest.language, segments
        )
    return replace(cut.whole, transcript=transcript, span=row.span, segments=tuple(stretches))


def _with_starters(
    clips: Iterator[ClipFeatures], recipe: Recipe, options: Options, checkpoints: Checkpoints
) -> Iterator[ClipFeatures]:
    for batch in in_batches(clips, _JUDGED_AT_ONCE):
        unjudged = [part for clip in batch for part in clip.segments or [clip]]
        parts = iter(judged(unjudged, recipe, options, checkpoints.encoders))
        for clip in batch:
            yield (
                replace(clip, segments=tuple(islice(parts, len(clip.segments))))
                if clip.segments
                else next(parts)
            )
