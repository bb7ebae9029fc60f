"""Listening to one row's recording: to all of a short one, and to samples of a long one."""

import hashlib
import math
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache

import numpy as np
from numpy.typing import NDArray

from nadakata.acoustic.fingerprints import OUTLINE_FIELDS, SILENT_DB, STEADY_DB, Outline, outline
from nadakata.core.audio import Audio, AudioArray, AudioSource
from nadakata.core.errors import ClipError
from nadakata.core.row import Span
from nadakata.io.audio.audio import stream_audio
from nadakata.io.audio.content import MOST_SECONDS, Header
from nadakata.io.audio.header import last_timestamp
from nadakata.io.audio.lengths import read_header

# Raise it when the same file gives another record.
VERSION = 1
WHOLE_SECONDS, SAMPLE_SECONDS = 20, 4
_SAMPLED_AT = (0.25, 0.5, 0.75)
_ENDING_SECONDS = 1
_OUTLINED_SECONDS = 60

# `digest` is equal for identical samples. `seconds` is 0 where nothing could be read.
RECORD = np.dtype(
    [
        ("codec", "S20"),
        ("rate", "i4"),
        ("channels", "i4"),
        ("seconds", "f8"),
        ("sampled", "?"),
        ("digest", "i8"),
        *OUTLINE_FIELDS,
    ]
)


@dataclass(eq=False)
class Sounds:
    """A record for each row, and by the rows' places, why some failed and what others warned of."""

    records: NDArray[np.void]
    errors: dict[int, str] = field(default_factory=dict)
    warnings: dict[int, list[str]] = field(default_factory=dict)


def listen(spans: Sequence[Span]) -> Sounds:
    sounds, header_of = Sounds(np.zeros(len(spans), RECORD)), cache(_header)
    for place, span in enumerate(spans):
        warnings: list[str] = []
        try:
            sounds.records[place] = _record(span, header_of(span.source), warnings.append)
        except ClipError as error:
            sounds.errors[place] = str(error).removeprefix(f"{span.source}: ")
        else:
            if warnings:
                sounds.warnings[place] = [
                    one.removeprefix(f"{span.source}: ") for one in dict.fromkeys(warnings)
                ]
    return sounds


def _header(file: AudioSource) -> Header:
    header = read_header(file)
    if math.isfinite(header.seconds) or isinstance(file, AudioArray):
        return header
    return header._replace(seconds=last_timestamp(file))


@dataclass(frozen=True)
class _Heard:
    end: float
    digest: int
    outline: Outline


def _record(span: Span, header: Header, warn: Callable[[str], None]) -> tuple:
    stated = min(header.seconds, span.end or math.inf) - span.start
    sampled = _sampled(span, stated, warn) if WHOLE_SECONDS < stated <= MOST_SECONDS else None
    heard = sampled or _hear(stream_audio(span, warn))
    form = header.codec, header.rate, header.channels
    return *form, heard.end - span.start, bool(sampled), heard.digest, *heard.outline


def _sampled(span: Span, seconds: float, warn: Callable[[str], None]) -> _Heard | None:
    """None if all of it must be heard: it ends before its header says, or the samples hold no sound."""
    starts = [span.start + share * seconds - SAMPLE_SECONDS / 2 for share in _SAMPLED_AT]
    samples = [replace(span, start=start, end=start + SAMPLE_SECONDS) for start in starts]
    with suppress(ClipError):
        heard = _hear(block for sample in samples for block in stream_audio(sample, warn))
        if heard.outline.level_db >= SILENT_DB and heard.outline.range_db >= STEADY_DB:
            ending = replace(span, start=span.start + seconds - _ENDING_SECONDS)
            return replace(heard, end=max(block.end for block in stream_audio(ending, warn)))
    return None


def _hear(blocks: Iterable[Audio]) -> _Heard:
    """The digest is of the samples that `train` compares. Of many minutes, the loudest is outlined."""
    digest, end, held = hashlib.sha256(), 0.0, list[Audio]()
    for block in blocks:
        digest.update(block.samples.tobytes())
        end = max(end, block.end)
        held.append(block)
        if sum(one.duration for one in held) > _OUTLINED_SECONDS:
            held = [max(held, key=lambda one: np.ptp(one.samples))]
    samples = np.concatenate([one.samples for one in held])
    return _Heard(end, int.from_bytes(digest.digest()[:8], signed=True), outline(samples))
