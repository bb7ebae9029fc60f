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

_RECORDS = {
    kind.__name__: kind
    for kind in (Decoding, KeywordHit, Place, Segment, Timed, WindowContours, Word, Written)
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


def windows_to_bytes(results: list[Any]) -> bytes:
    """What a chunk's windows gave, as a line of JSON and then the arrays that it refers to."""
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
        if isinstance(value, tuple):
            return {type(value).__name__: plain(list(value))}
        return list(map(plain, value)) if isinstance(value, list) else value

    return json.dumps(plain(results)).encode() + b"\n" + arrays.getvalue()


def windows_from_bytes(stored: bytes) -> list[Any]:
    """The results that `windows_to_bytes` was given."""
    line, _, arrays = stored.partition(b"\n")

    def built(tagged: dict[str, list[Any]]) -> Any:
        ((kind, fields),) = tagged.items()
        if kind == "array":
            return np.ndarray(fields[0], fields[1], arrays, fields[2]).copy()
        if kind in _RECORDS:
            return _RECORDS[kind](*fields)
        return {"dict": dict, "tuple": tuple}[kind](fields)

    return json.loads(line, object_hook=built)
