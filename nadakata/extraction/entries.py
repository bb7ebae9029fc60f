"""Results as the bytes of cache entries, and back. Reading one runs no code."""

import io
import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, is_dataclass
from typing import Any

import numpy as np

from nadakata.acoustic.contours import WindowContours
from nadakata.acoustic.pooling import Timed
from nadakata.asr.recognizer import Decoding, Place, Written
from nadakata.core.transcript import KeywordHit, Segment, Transcript, Word
from nadakata.extraction.request import AUDIO, TRANSCRIPT
from nadakata.io.audio.echo import Echo
from nadakata.io.audio.sides import Sides

_RECORDS = {
    kind.__name__: kind
    for kind in (Decoding, Echo, KeywordHit, Place, Segment, Sides, Timed, WindowContours, Word, Written)
}


@dataclass(frozen=True)
class AudioSummary:
    """What decoding alone tells. The warnings have `{file}` for the name, which a copy does not share.

    `is_shared` says that the chosen channel holds what the whole recording does, and so is no side of a call.
    """

    fingerprint: str
    duration: float
    warnings: Sequence[str]
    is_shared: bool = False


Result = AudioSummary | Transcript | np.ndarray


def to_bytes(result: Result) -> bytes:
    """A row's result as the cache keeps it."""
    if not isinstance(result, np.ndarray):
        return json.dumps(asdict(result)).encode()
    np.save(buffer := io.BytesIO(), result, allow_pickle=False)
    return buffer.getvalue()


def array_from_bytes(stored: bytes) -> np.ndarray:
    """The array in a cache entry."""
    return np.load(io.BytesIO(stored), allow_pickle=False)


def from_bytes(name: str, stored: bytes) -> Result:
    """The row's result called `name` in a cache entry."""
    if name == AUDIO:
        return AudioSummary(**json.loads(stored))
    return Transcript.from_dict(json.loads(stored)) if name == TRANSCRIPT else array_from_bytes(stored)


def records_to_bytes(records: list[Any]) -> bytes:
    """Records, such as those of a chunk's windows, as a line of JSON and then the arrays in them."""
    arrays = io.BytesIO()

    def plain(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            offset = arrays.tell()
            arrays.write(value.tobytes())
            return {"array": [value.shape, value.dtype.str, offset]}
        if isinstance(value, dict):
            return {"dict": plain(list(value.items()))}
        if is_dataclass(value):
            return {type(value).__name__: plain(list(vars(value).values()))}
        if isinstance(value, tuple | frozenset):
            return {type(value).__name__: plain(list(value))}
        return list(map(plain, value)) if isinstance(value, list) else value

    return json.dumps(plain(records)).encode() + b"\n" + arrays.getvalue()


def records_from_bytes(stored: bytes) -> list[Any]:
    """The records that `records_to_bytes` was given."""
    line, _, arrays = stored.partition(b"\n")

    def built(tagged: dict[str, list[Any]]) -> Any:
        ((kind, fields),) = tagged.items()
        if kind == "array":
            return np.ndarray(fields[0], fields[1], arrays, fields[2]).copy()
        if kind in _RECORDS:
            return _RECORDS[kind](*fields)
        return {"dict": dict, "frozenset": frozenset, "tuple": tuple}[kind](fields)

    return json.loads(line, object_hook=built)
