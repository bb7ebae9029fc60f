"""A row's results as they are kept in the cache."""

import io
import json
from dataclasses import asdict, dataclass

import numpy as np

from nadakata.core.transcript import Segment, Transcript, Word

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


def from_bytes(name: str, stored: bytes) -> Result:
    if name not in (SOUND, TRANSCRIPT):
        return np.load(io.BytesIO(stored), allow_pickle=False)
    fields = json.loads(stored)
    if name == SOUND:
        return Sound(**fields | {"warnings": tuple(fields["warnings"])})
    segments = (
        Segment(**segment | {"words": tuple(Word(**word) for word in segment["words"])})
        for segment in fields["segments"]
    )
    return Transcript(**fields | {"segments": tuple(segments)})
