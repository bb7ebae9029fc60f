"""Extraction in which some rows have a given text, and the words of the others are timed."""

from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import replace

from nadakata.core.clip import ClipFeatures
from nadakata.core.errors import log
from nadakata.core.options import Options
from nadakata.core.row import Row
from nadakata.extraction.align import MISFIT, align_rows
from nadakata.extraction.extractor import extract
from nadakata.extraction.request import ExtractionRequest
from nadakata.pretrained.checkpoint import Checkpoint


def extract_timed(
    rows: Sequence[Row],
    needs: ExtractionRequest,
    options: Options,
    asr: Checkpoint | None,
    *,
    align: bool,
    warn: bool = True,
) -> Generator[ClipFeatures, None, None]:
    """With `align`, given words are timed too. A text that cannot be aligned stays as it is."""
    given = [place for place, row in enumerate(rows) if needs.word_times and row.text is not None]
    typed = [rows[place] for place in given]
    untimed = (
        extract(typed, replace(needs, word_times=False), options, checkpoint=asr, warn=warn) if typed else []
    )
    known = dict(zip(given, list(untimed), strict=True))
    if align and (spoken := [place for place in given if rows[place].span and rows[place].text]):
        pinned = replace(options, asr=asr.folder) if asr else options
        aligned = align_rows([rows[place] for place in spoken], pinned, must_fit=True)
        for place, timed in zip(spoken, aligned, strict=True):
            if timed.transcript and not known[place].error:
                known[place] = replace(known[place], transcript=timed.transcript)
            elif MISFIT in (timed.error or ""):
                log.warning(f"{timed.error}. Its words are not timed.")
    rest = [row for place, row in enumerate(rows) if place not in known]
    with closing(extract(rest, needs, options, checkpoint=asr, warn=warn)) as heard:
        for place in range(len(rows)):
            yield known.pop(place) if place in known else next(heard)
        if rest:
            next(heard, None)  # Lets its workers end in peace.
