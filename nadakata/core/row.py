"""What the user asks about: described first, loaded late."""

from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True, slots=True)
class Span:
    """A stretch of one file, in seconds. `channel` counts from 1; None means all of them."""

    file: Path
    channel: int | None = None
    start: float = 0.0
    end: float | None = None


@dataclass(frozen=True, slots=True)
class Row:
    """One line of a manifest. A text-only row has no spans; None stands for an empty cell."""

    spans: tuple[Span, ...] = ()
    text: str | None = None
    language: str | None = None
    label: str | None = None
    speaker: str | None = None
    split: str | None = None
    error: str | None = None
    transcript_file: Path | None = field(default=None, compare=False)
