"""`nadakata transcribe`: what is said in recordings and when, as a table or as subtitles."""

from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any, Literal, Unpack, overload

import pandas as pd

from nadakata.core.clip import ClipFeatures
from nadakata.core.errors import UsageError
from nadakata.core.options import RedactKeywords
from nadakata.core.row import Row
from nadakata.core.transcript import Transcript
from nadakata.extraction.agents import with_agent_voices
from nadakata.extraction.extractor import Extractor
from nadakata.extraction.progress import extract_rows, first_pass
from nadakata.extraction.request import ExtractionRequest
from nadakata.io.options import read_options
from nadakata.io.results.journal import RowResult
from nadakata.io.results.tables import check_output
from nadakata.io.tables.manifest import Inputs, Manifest, read_inputs
from nadakata.workflows.jobs import Batches, FinishedJob, Tabulate, deliver, redacting_refusals, run_job
from nadakata.workflows.subtitle_files import SUBTITLE_SUFFIXES, SubtitleFiles, is_subtitle
from nadakata.workflows.tables import listing, named_index

_NO_AUDIO = "The row names no recording to transcribe."

_TIMES = {"start": float, "end": float}

Record = dict[str, Any]
Columns = dict[str, Any]  # Each one's dtype.


@overload
def transcribe(
    inputs: Inputs,
    *,
    words: bool = False,
    segments: bool = False,
    align: bool = False,
    diarize: bool = False,
    out: str | Path | None = None,
    stream: Literal[False] = False,
    **options: Unpack[RedactKeywords],
) -> pd.DataFrame: ...
@overload
def transcribe(
    inputs: Inputs,
    *,
    words: bool = False,
    segments: bool = False,
    align: bool = False,
    diarize: bool = False,
    out: str | Path | None = None,
    stream: Literal[True],
    **options: Unpack[RedactKeywords],
) -> Batches: ...
def transcribe(
    inputs: Inputs,
    *,
    words: bool = False,
    segments: bool = False,
    align: bool = False,
    diarize: bool = False,
    out: str | Path | None = None,
    stream: bool = False,
    **options: Unpack[RedactKeywords],
) -> pd.DataFrame | Batches:
    """Transcribe recordings, into a table with a row for each input row.

    With `words` it has a row a word, and with `segments` a row a segment of speech. With `align`, a row's
    given text is timed instead of being replaced, and the result is a row a word unless `segments` is set.
    With `diarize`, each word and segment has its speaker and role. The options on speakers and roles imply
    it, as does an `out` that ends in .rttm. With `stream`, the table stays on disk and comes in batches.
    """
    settings = read_options({**options, "retranscribe": not align}, RedactKeywords.__annotations__)
    if words and segments:
        raise UsageError("Choose either --words or --segments.")
    with redacting_refusals(settings):
        manifest = read_inputs(inputs, settings.sheet, out=out)
    subtitles = None
    if out is not None and is_subtitle(out):
        subtitles = SubtitleFiles(out, manifest.rows, overwrite=settings.overwrite)
    elif out is not None:
        check_output(out, SUBTITLE_SUFFIXES, rows=len(manifest))
    diarize = diarize or settings.implies_speakers or (subtitles is not None and subtitles.is_rttm)
    request = ExtractionRequest(
        transcript=True,
        word_times=words or segments or align or subtitles is not None,
        alignment="forced" if align else None,
        diarization=diarize,
    ).of_side(settings.side)
    extractor = Extractor.for_command(settings)
    if settings.sheet.agent_column:
        extract = first_pass(extractor, show=settings.progress)
        manifest = replace(manifest, rows=with_agent_voices(manifest.rows, extract, request))

    def work(rows: Sequence[Row]) -> Generator[list[RowResult], None, None]:
        with closing(extract_rows(extractor, rows, request, show=settings.progress)) as clips:
            for clip, row in zip(clips, rows, strict=True):
                yield [_row_result(clip) if row.span else RowResult([None, 0], row.error or _NO_AUDIO)]

    asked = "transcribe", request.word_times, diarize
    with run_job(manifest, work, settings, out=out, asked=asked) as finished:
        if subtitles is not None:
            subtitles.write(lambda at: _clip(finished[at]))
        who = _speaker_columns(finished) if diarize else {}
        if segments or words or align:
            tabulate = _by_segment(who) if segments else _by_word(who)
        else:
            tabulate = _by_row(finished, diarize=diarize)
        index = None if words or segments or align else named_index(inputs, len(manifest))
        return deliver(Batches(finished, tabulate), None if subtitles else out, stream=stream, index=index)


def _row_result(clip: ClipFeatures) -> RowResult:
    return RowResult([clip.transcript and asdict(clip.transcript), clip.duration], clip.error)


def _clip(result: RowResult) -> ClipFeatures:
    said, duration = result.cells
    return ClipFeatures(said and Transcript.from_dict(said), duration=duration, error=result.error)


def _speaker_columns(finished: FinishedJob) -> Columns:
    """A speaker is a number, or a text in a job in which given turns name any."""
    said = (result.cells[0] for result in finished if result.cells[0])
    is_named = any(speaker["name"] for transcript in said for speaker in transcript["speakers"])
    return {"speaker": object if is_named else "Int64", "role": object, "role_confidence": float}


def _by_segment(who: Columns) -> Tabulate:
    columns = {"text": object, **_TIMES, "channel": "Int64", **who, "language": object}
    return partial(_table, _segments, columns)


def _by_word(who: Columns) -> Tabulate:
    columns = {"word": object, **_TIMES, "confidence": float, "channel": "Int64", **who, "language": object}
    return partial(_table, _words, columns)


def _by_row(finished: FinishedJob, *, diarize: bool) -> Tabulate:
    has_turns = diarize or any(_turns(clip.transcript) for clip in map(_clip, finished) if clip.transcript)
    columns = ["text", "language", *["turns"] * has_turns, *["roles"] * diarize]
    return partial(_table, _whole, dict.fromkeys(columns, object))


def _table(
    records_of: Callable[[Transcript], Iterator[Record]],
    columns: Columns,
    manifest: Manifest,
    row_results: list[RowResult],
) -> pd.DataFrame:
    records: list[Record] = []
    indices = []
    for at, clip in enumerate(map(_clip, row_results)):
        found = list(records_of(clip.transcript)) if clip.transcript else [{"error": clip.error}]
        records += found
        indices += [at] * len(found)
    results = pd.DataFrame(
        {
            name: pd.Series([record.get(name) for record in records], dtype=dtype)
            for name, dtype in (columns | {"error": object}).items()
        }
    )
    without = ["language"] if records_of is _whole else ["language", "text", "channel"]
    return listing(manifest, results.round(3), indices, without=without)


def _whole(transcript: Transcript) -> Iterator[Record]:
    yield {
        "text": transcript.text,
        "language": transcript.language,
        "turns": _turns(transcript),
        "roles": _roles(transcript),
    }


def _segments(transcript: Transcript) -> Iterator[Record]:
    sureness = {one.number: one.role_confidence for one in transcript.speakers}
    for segment in transcript.segments:
        number = segment.speaker
        yield vars(segment) | {
            "speaker": transcript.label_of(number),
            "role_confidence": sureness.get(number or 0),
        }


def _words(transcript: Transcript) -> Iterator[Record]:
    for segment in _segments(transcript):
        for word in segment["words"]:
            yield segment | vars(word) | {"word": word.text}


def _roles(transcript: Transcript) -> str | None:
    """Each speaker's role, with its confidence and what it was told from."""
    told = (
        f"{transcript.label_of(one.number)}: {one.role}"
        + (f" ({one.role_confidence:.2f}, {one.role_source})" if one.role_source else "")
        for one in transcript.speakers
    )
    return "; ".join(told) or None


def _turns(transcript: Transcript) -> str | None:
    """Who spoke when, where it is diarised or more than one channel spoke."""
    if not transcript.speakers and len({segment.channel for segment in transcript.segments}) < 2:
        return None
    return "\n".join(
        f"[{transcript.source_of(segment)}, {segment.start:.1f}–{segment.end:.1f} s] {segment.text}"
        for segment in transcript.segments
    )
