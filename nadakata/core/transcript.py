"""What was said, by which side and when. Times are seconds from the file's beginning."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Word:
    text: str
    start: float
    end: float
    confidence: float


@dataclass(frozen=True)
class Rival:
    """Something listened for, which may have been said where `heard` was written. `odds` are in nats."""

    text: str
    heard: str
    start: float
    end: float
    odds: float


@dataclass(frozen=True)
class Segment:
    """One side's speech between two pauses. `words` is empty unless word times were asked for."""

    text: str
    start: float
    end: float
    channel: int | None = None
    words: tuple[Word, ...] = ()
    language: str | None = None
    rivals: tuple[Rival, ...] = ()


@dataclass(frozen=True)
class Transcript:
    """A row's speech. A typed transcript has no segments until it is aligned.

    `unwritten` is where the voice detector is sure of speech, and the recognizer gave no words.
    """

    text: str
    language: str | None = None
    segments: tuple[Segment, ...] = ()
    unwritten: tuple[Segment, ...] = ()
