"""Where the review page gets its sound: from inside itself, from the user's files, or from copies."""

import math
import os
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import quote

from nadakata.core.errors import ClipError, log
from nadakata.core.options import Options
from nadakata.core.progress import track
from nadakata.core.row import Row, Span
from nadakata.extraction.extractor import Extractor
from nadakata.extraction.progress import extract_rows
from nadakata.extraction.request import ExtractionRequest
from nadakata.io.audio.content import content_key
from nadakata.io.audio.excerpts import inspect_recording, opus_excerpt
from nadakata.io.provenance import Output, OutputGuard
from nadakata.redaction.sound import redactions_of, with_echoes, without
from nadakata.report.scored import ScoredRows
from nadakata.workers.pool import ordered_map

EMBEDDED_SECONDS = 3600  # which take about 15 MB
_KIND = "score --report"

Sound = dict[str, Any]


@dataclass
class PageAudio:
    """The sound of a page's rows, by their indices.

    `players` say what to play: from `start` to `end` in the time of the scored file, which is `offset` ahead
    of the sound's own. `faults` say why a row has none.
    """

    folder: Path
    linked: bool = False
    players: dict[int, Sound] = field(default_factory=dict)
    embedded: dict[int, bytes] = field(default_factory=dict)
    faults: dict[int, str] = field(default_factory=dict)
    copies: set[Path] = field(default_factory=set)

    def remove_earlier_copies(self) -> None:
        """Delete the copies of the page that this one replaced. Other files in the folder are not ours."""
        earlier = any(self.folder.glob("*"))
        with OutputGuard(overwrite=False) as guard:
            guard.remove(self.folder, _KIND, keep=self.copies)
        if earlier and not any(self.folder.iterdir()):
            self.folder.rmdir()


def gather_audio(scored: ScoredRows, page: Path, settings: Options, extractor: Extractor) -> PageAudio:
    """Each row's sound: embedded as Opus or, past an hour in all, linked to its file or to a copy.

    A redacted page never links to a file, since that still holds the values.
    """
    sounds, inspect = PageAudio(page.with_suffix(".audio")), cache(inspect_recording)
    spans, direct = {}, set()
    for index, (row, segments) in enumerate(zip(scored.manifest.rows, scored.segments, strict=True)):
        if not (row.span and segments):
            continue
        try:
            recording = inspect((span := row.span).source)
        except ClipError as error:
            sounds.faults[index] = str(error)
            continue
        end = max(one.end for one in segments)
        if segments[0].span != span:  # What follows the last speech can be played too.
            end = max(end, min(recording.seconds or end, span.end or math.inf))
        spans[index], sounds.players[index] = span, {"start": span.start, "end": round(end, 3), "offset": 0}
        # A page on disk may play a file but not look into it, so it cannot pick one channel out.
        if recording.playable and (span.channel is None or recording.channels == 1):
            direct.add(index)
    if settings.asr.redaction:
        direct.clear()
        for index, redacted in _redacted(spans, scored, extractor, show=settings.progress).items():
            if isinstance(redacted, Span):
                spans[index] = redacted
            else:
                del spans[index], sounds.players[index]
                sounds.faults[index] = f"The sound is left out, since it could not be redacted: {redacted}"
    sounds.linked = sum(one["end"] - one["start"] for one in sounds.players.values()) > EMBEDDED_SECONDS
    for index in direct if sounds.linked else ():
        file = spans.pop(index).source
        assert isinstance(file, Path)  # Audio in memory is never playable as it is.
        sounds.players[index] |= _links(file, page)
    _encode(sounds, spans, page, settings)
    if sounds.copies:
        why = "need one channel of a file, or are in a format that browsers do not play"
        log.warning(
            f"{len(spans):,} of the rows {'have redacted sound' if settings.asr.redaction else why}. "
            f"Keep their copies in {sounds.folder} beside the page."
        )
    return sounds


def _redacted(
    spans: Mapping[int, Span], scored: ScoredRows, extractor: Extractor, *, show: bool
) -> dict[int, Span | str]:
    """Each row's span with silence in place of its values, or why they could not be found.

    A given text, or one side's words, may leave out what can be heard. Such a row is transcribed for this.
    """
    known = {index: scored.segments[index][0].redactions for index in spans}
    unsearched = [index for index in spans if known[index] is None]
    rows = [
        Row(replace(spans[index], channel=None), language=scored.manifest.rows[index].language)
        for index in unsearched
    ]
    clips = extract_rows(extractor, rows, ExtractionRequest(transcript=True), show=show, warn=False)
    results: dict[int, Span | str] = {}
    for clip, index in zip(clips if rows else (), unsearched, strict=True):
        known[index] = clip.transcript.redactions if clip.transcript else None
        results[index] = str(clip.error)
    for index, found in known.items():
        # A value that only the given text holds is cut too, where its words are timed.
        shown = [one.prediction.transcript for one in scored.segments[index] if index in results]
        aligned = [one for own in shown if own for one in redactions_of(own)]
        if found is not None:
            results[index] = without(spans[index], with_echoes([*found, *aligned], spans[index]))
    return results


def _encode(sounds: PageAudio, spans: dict[int, Span], page: Path, settings: Options) -> None:
    def encode(span: Span) -> bytes | Path | ClipError:
        try:
            return _copy(span, sounds.folder, guard) if sounds.linked else opus_excerpt(span)
        except ClipError as error:
            return error

    threads = settings.machine.cores or os.cpu_count() or 1
    with OutputGuard(overwrite=False) as guard, ThreadPoolExecutor(threads) as executor:
        made = ordered_map(executor, encode, spans.values(), ahead=2 * threads)
        made = track(made, "Compressing the sound", total=len(spans), show=settings.progress)
        for result, (index, span) in zip(made, spans.items(), strict=True):
            sounds.players[index]["offset"] = span.start
            if isinstance(result, bytes):
                sounds.embedded[index] = result
            elif isinstance(result, Path):
                sounds.copies.add(result)
                sounds.players[index] |= _links(result, page)
            else:
                del sounds.players[index]
                sounds.faults[index] = str(result)


def _copy(span: Span, folder: Path, guard: OutputGuard) -> Path:
    """Named by its content, so that writing the page again encodes nothing twice."""
    copy = folder / f"{content_key(span)[:24]}.opus"
    if not copy.is_file():
        with guard.writing(Output(folder, copy.name, _KIND)) as draft:
            draft.write_bytes(opus_excerpt(span))
    return copy


def _links(file: Path, page: Path) -> Sound:
    """The relative link lasts if the page moves with the recordings, the absolute one if it moves alone."""
    file = file.parent.resolve() / file.name
    links = [file.as_uri()]
    if file.drive == page.drive:
        links.insert(0, quote(os.fsencode(Path(os.path.relpath(file, page.parent)).as_posix())))
    return {"links": links, "where": str(file)}
