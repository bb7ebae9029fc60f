"""Write down what is said in recordings, and when."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from nadakata.core.clip import Clip
from nadakata.core.errors import UsageError
from nadakata.core.transcript import Transcript
from nadakata.extraction.align import align_rows
from nadakata.extraction.extract import extract
from nadakata.extraction.needs import Needs
from nadakata.io.results.tables import check_output, write_table
from nadakata.io.sheets.manifest import Inputs, Manifest, read_inputs
from nadakata.workflows.keywords import read_options
from nadakata.workflows.listing import listing
from nadakata.workflows.transcribe.subtitle_files import SUBTITLE_SUFFIXES, SubtitleFiles, is_subtitle

_NO_AUDIO = "The row names no recording to transcribe."
_NUMBERS = {"start": "float64", "end": "float64", "confidence": "float64", "channel": "Int64"}

Record = dict[str, Any]


def transcribe(
    inputs: Inputs,
    *,
    words: bool = False,
    segments: bool = False,
    align: bool = False,
    out: str | Path | None = None,
    **options: Any,
) -> pd.DataFrame:
    """A row for each input row; with `words` a row a word; with `segments` a row a stretch of speech.

    With `align`, a row's given text is timed instead of being replaced, and the result is a row a word
    unless `segments` is set.
    """
    settings = replace(read_options(options), retranscribe=not align)
    if words and segments:
        raise UsageError("Choose either --words or --segments.")
    manifest = read_inputs(inputs, settings, out=out)
    subtitles = SubtitleFiles(out, manifest.rows) if out is not None and is_subtitle(out) else None
    if out is not None and subtitles is None:
        check_output(out, SUBTITLE_SUFFIXES)
    rows = [row if row.spans else replace(row, error=row.error or _NO_AUDIO) for row in manifest.rows]
    needs = Needs(transcript=True, word_times=words or segments or subtitles is not None)
    clips = align_rows(rows, settings) if align else list(extract(rows, needs, settings))
    if segments:
        table = _table(manifest, clips, _segments, ["text", "start", "end", "channel", "language"])
    elif words or align:
        table = _table(manifest, clips, _words, ["word", "start", "end", "confidence", "channel", "language"])
    else:
        has_sides = any(_turns(clip.transcript) for clip in clips if clip.transcript)
        table = _table(manifest, clips, _whole, ["text", "language", *["turns"] * has_sides])
    if subtitles is not None:
        subtitles.write(clips)
    elif out is not None:
        write_table(table, out)
    return table


def _table(
    manifest: Manifest,
    clips: list[Clip],
    records_of: Callable[[Transcript], Iterator[Record]],
    columns: list[str],
) -> pd.DataFrame:
    records: list[Record] = []
    places = []
    for place, clip in enumerate(clips):
        found = list(records_of(clip.transcript)) if clip.transcript else [{"error": clip.error}]
        records += found
        places += [place] * len(found)
    results = pd.DataFrame(
        {
            name: pd.Series([record.get(name) for record in records], dtype=_NUMBERS.get(name, object))
            for name in [*columns, "error"]
        }
    )
    without = ["language"] if records_of is _whole else ["language", "text", "channel"]
    return listing(manifest, results.round(3), places, without=without)


def _whole(transcript: Transcript) -> Iterator[Record]:
    yield {"text": transcript.text, "language": transcript.language, "turns": _turns(transcript)}


def _segments(transcript: Transcript) -> Iterator[Record]:
    for segment in transcript.segments:
        yield vars(segment) | {"language": transcript.language}


def _words(transcript: Transcript) -> Iterator[Record]:
    for segment in transcript.segments:
        for word in segment.words:
            yield vars(word) | {
                "word": word.text,
                "channel": segment.channel,
                "language": transcript.language,
            }


def _turns(transcript: Transcript) -> str | None:
    """Who spoke when, where more than one side did."""
    if len({segment.channel for segment in transcript.segments}) < 2:
        return None
    return "\n".join(
        f"[channel {segment.channel}, {segment.start:.1f}–{segment.end:.1f} s] {segment.text}"
        for segment in transcript.segments
    )
