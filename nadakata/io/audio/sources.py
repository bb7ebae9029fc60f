"""From the audio that a program gives to a source that can be decoded."""

import os
from pathlib import Path
from typing import Any

from nadakata.core.audio import AudioSource
from nadakata.core.errors import ClipError

AudioInput = str | os.PathLike[str]


def as_source(given: Any, sample_rate: int | None, name: str) -> AudioSource:
    """`name` stands for it in messages. Raises ClipError."""
    if isinstance(given, str | os.PathLike):
        return Path(given).expanduser()
    raise ClipError(f"{name}: {type(given).__name__} is not audio")
