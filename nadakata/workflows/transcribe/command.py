"""Write down what is said in recordings, and when."""

from collections.abc import Generator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Literal, Unpack, overload

import pandas as pd

from nadakata.core.errors import UsageError
from nadakata.core.options import Keywords
from nadakata.core.row import Row
from nadakata.extraction.extractor import Extractor
from nadakata.extraction.progress import extract_rows
from nadakata.extraction.request import ExtractionRequest
from nadakata.io.options import read_options
from nadakata.io.results.journal import Outcome
from nadakata.io.results.tables import check_output
from nadakata.io.tables.manifest import Inputs, read_inputs
from nadakata.workflows.listing import named_index
from nadakata.workflows.streaming.batches import Batches, deliver
from nadakata.workflows.streaming.job import finishing
from nadakata.workflows.transcribe import tables
from nadakata.workflows.transcribe.subtitle_files import SUBTITLE_SUFFIXES, SubtitleFiles, is_subtitle

_NO_AUDIO = "The row names no recording to transcribe."


@overload
def transcribe(
    inputs: Inputs,
    *,
    words: bool = False,
    segments: bool = False,
    align: bool = False,
    out: str | Path | None = None,
    stream: Literal[False] = False,
    **options: Unpack[Keywords],
) -> pd.DataFrame: ...
@overload
def transcribe(
    inputs: Inputs,
    *,
    words: bool = False,
    segments: bool = False,
    align: bool = False,
    out: str | Path | None = None,
    stream: Literal[True],
    **options: Unpack[Keywords],
) -> Batches: ...
def transcribe(
    inputs: Inputs,
    *,
    words: bool = False,
    segments: bool = False,
    align: bool = False,
    out: str | Path | None = None,
    stream: bool = False,
    **options: Unpack[Keywords],
) -> pd.DataFrame | Batches:
    """A row for each input row; with `words` a row a word; with `segments` a row a stretch of speech.

    With `align`, a row's given text is timed instead of being replaced, and the result is a row a word
    unless `segments` is set. With `stream`, the table stays on disk and comes in batches.
    """
    settings = read_options({**options, "retranscribe": not align})
    if words and segments:
        raise UsageError("Choose either --words or --segments.")
    manifest = read_inputs(inputs, settings.sheet, out=out)
    subtitles = None
    if out is not None and is_subtitle(out):
        subtitles = SubtitleFiles(out, manifest.rows, overwrite=settings.overwrite)
    elif out is not None:
        check_output(out, SUBTITLE_SUFFIXES, rows=len(manifest))
    request = ExtractionRequest(
        transcript=True,
        word_times=words or segments or align or subtitles is not None,
        alignment="forced" if align else None,
    )
    extractor = Extractor.for_command(settings)

    def work(rows: Sequence[Row]) -> Generator[list[Outcome], None, None]:
        with closing(extract_rows(extractor, rows, request, show=settings.progress)) as clips:
            for clip, row in zip(clips, rows, strict=True):
                yield [tables.as_outcome(clip) if row.span else Outcome([None, 0], row.error or _NO_AUDIO)]

    with finishing(manifest, work, settings, out=out, asked=("transcribe", request.word_times)) as finished:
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
