"""Transcripts as tables: a line a row, a stretch of speech or a word."""

from collections.abc import Callable, Iterator
from dataclasses import asdict
from functools import partial
from typing import Any

import pandas as pd

from nadakata.core.clip import ClipFeatures
from nadakata.core.transcript import Transcript
from nadakata.io.results.journal import Outcome
from nadakata.io.tables.manifest import Manifest
from nadakata.workflows.listing import listing
from nadakata.workflows.streaming.batches import Tabulate
from nadakata.workflows.streaming.job import Finished

_NUMBERS = {"start": "float64", "end": "float64", "confidence": "float64", "channel": "Int64"}

Record = dict[str, Any]


def as_outcome(clip: ClipFeatures) -> Outcome:
    return Outcome([clip.transcript and asdict(clip.transcript), clip.duration], clip.error)


def as_clip(outcome: Outcome) -> ClipFeatures:
    said, duration = outcome.cells
    return ClipFeatures(said and Transcript.from_dict(said), duration=duration, error=outcome.error)


def by_segment() -> Tabulate:
    return partial(_table, _segments, ["text", "start", "end", "channel", "language"])


def by_word() -> Tabulate:
    return partial(_table, _words, ["word", "start", "end", "confidence", "channel", "language"])


def by_row(finished: Finished) -> Tabulate:
    has_sides = any(_turns(clip.transcript) for clip in map(as_clip, finished) if clip.transcript)
    return partial(_table, _whole, ["text", "language", *["turns"] * has_sides])


def _table(
    records_of: Callable[[Transcript], Iterator[Record]],
    columns: list[str],
    manifest: Manifest,
    outcomes: list[Outcome],
) -> pd.DataFrame:
    records: list[Record] = []
    places = []
    for place, clip in enumerate(map(as_clip, outcomes)):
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
        yield vars(segment) | {"language": segment.language}


def _words(transcript: Transcript) -> Iterator[Record]:
    for segment in transcript.segments:
        for word in segment.words:
            yield vars(word) | {
                "word": word.text,
                "channel": segment.channel,
                "language": segment.language,
            }


def _turns(transcript: Transcript) -> str | None:
    """Who spoke when, where more than one side did."""
    if len({segment.channel for segment in transcript.segments}) < 2:
        return None
    return "\n".join(
        f"[channel {segment.channel}, {segment.start:.1f}–{segment.end:.1f} s] {segment.text}"
        for segment in transcript.segments
    )
