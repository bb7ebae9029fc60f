"""Write down what is said in recordings, and when."""

from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from nadakata.core.errors import UsageError
from nadakata.core.row import Row
from nadakata.extraction.align import align_in_chunks
from nadakata.extraction.extractor import extract
from nadakata.extraction.request import ExtractionRequest
from nadakata.io.results.journal import Outcome
from nadakata.io.results.tables import check_output
from nadakata.io.tables.manifest import Inputs, read_inputs
from nadakata.workflows.listing import named_index
from nadakata.workflows.options import read_options
from nadakata.workflows.streaming.batches import Batches, deliver
from nadakata.workflows.streaming.job import finishing
from nadakata.workflows.transcribe import tables
from nadakata.workflows.transcribe.subtitle_files import SUBTITLE_SUFFIXES, SubtitleFiles, is_subtitle

_NO_AUDIO = "The row names no recording to transcribe."


def transcribe(
    inputs: Inputs,
    *,
    words: bool = False,
    segments: bool = False,
    align: bool = False,
    out: str | Path | None = None,
    stream: bool = False,
    **options: Any,
) -> pd.DataFrame | Batches:
    """A row for each input row; with `words` a row a word; with `segments` a row a stretch of speech.

    With `align`, a row's given text is timed instead of being replaced, and the result is a row a word
    unless `segments` is set. With `stream`, the table stays on disk and comes in batches.
    """
    settings = replace(read_options(options), retranscribe=not align)
    if words and segments:
        raise UsageError("Choose either --words or --segments.")
    manifest = read_inputs(inputs, settings, out=out)
    subtitles = None
    if out is not None and is_subtitle(out):
        subtitles = SubtitleFiles(out, manifest.rows, overwrite=settings.overwrite)
    elif out is not None:
        check_output(out, SUBTITLE_SUFFIXES, rows=len(manifest))
    needs = ExtractionRequest(transcript=True, word_times=words or segments or subtitles is not None)

    def work(rows: Sequence[Row]) -> Generator[list[Outcome], None, None]:
        with closing(align_in_chunks(rows, settings) if align else extract(rows, needs, settings)) as clips:
            for clip, row in zip(clips, rows, strict=True):
                yield [tables.as_outcome(clip) if row.span else Outcome([None, 0], row.error or _NO_AUDIO)]

    with finishing(manifest, work, settings, out=out, asked=("transcribe", needs.word_times)) as finished:
        if subtitles is not None:
            subtitles.write(lambda place: tables.as_clip(finished[place]))
        tabulate = (
            tables.by_segment()
            if segments
            else tables.by_word()
            if words or align
            else tables.by_row(finished)
        )
        index = None if words or segments or align else named_index(inputs)
        return deliver(Batches(finished, tabulate), None if subtitles else out, stream=stream, index=index)
