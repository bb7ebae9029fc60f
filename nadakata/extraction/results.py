"""A row's results as they are kept in the cache."""

import io
import json
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from nadakata.core.transcript import Rival, Segment, Transcript, Word

SOUND, TRANSCRIPT = "sound", "transcript"


@dataclass(frozen=True)
class Sound:
    """What decoding alone tells. The warnings have `{file}` for the name, which a copy does not share."""

    fingerprint: str
    duration: float
    warnings: tuple[str, ...]


Result = Sound | Transcript | np.ndarray


def to_bytes(result: Result) -> bytes:
    if not isinstance(result, np.ndarray):
        return json.dumps(asdict(result)).encode()
    np.save(buffer := io.BytesIO(), result, allow_pickle=False)
    return buffer.getvalue()


def array_from(stored: bytes) -> np.ndarray:
    return np.load(io.BytesIO(stored), allow_pickle=False)


def from_bytes(name: str, stored: bytes) -> Result:
    if name not in (SOUND, TRANSCRIPT):
        return array_from(stored)
    fields = json.loads(stored)
    if name == SOUND:
        return Sound(**fields | {"warnings": tuple(fields["warnings"])})
    return transcript_from(fields)


def transcript_from(fields: dict[str, Any]) -> Transcript:
    """Undoes `asdict`."""
    segments = tuple(_segment({"language": fields["language"]} | segment) for segment in fields["segments"])
    unwritten = tuple(map(_segment, fields.get("unwritten", ())))
    return Transcript(fields["text"], fields["language"], segments, unwritten)


def _segment(fields: dict[str, Any]) -> Segment:
    words = tuple(Word(**word) for word in fields["words"])
    rivals = tuple(Rival(**rival) for rival in fields.get("rivals", ()))
    return replace(Segment(**fields), words=words, rivals=rivals)
