"""What was said, by whom, on which channel and when. Times are seconds from the file's beginning."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from operator import mul
from typing import Any, Literal, NamedTuple, Self

Side = Literal["agent", "customer"]
Role = Literal[Side, "unknown"]
# What a role was told from: the user said so, the voice recurs in the agent's calls, or the words.
RoleSource = Literal["stated", "voice", "words"]

# A longer pause ends a turn.
TURN_PAUSE_SECONDS = 0.5


@dataclass(frozen=True)
class Word:
    """A timed word, with the recognizer's confidence from 0 to 1."""

    text: str
    start: float
    end: float
    confidence: float


class Keyword(NamedTuple):
    """A phrase to spot, in speech of one `language` or else of any. A hit needs `least_odds`, in nats."""

    text: str
    language: str = ""
    least_odds: float = -3.0


@dataclass(frozen=True)
class KeywordHit:
    """A keyword that may have been said where `heard` was written. `odds` are in nats."""

    text: str
    heard: str
    start: float
    end: float
    odds: float


@dataclass(frozen=True)
class Segment:
    """One channel's speech between two pauses. `words` is empty unless word times were asked for.

    In a diarised transcript it is all of one `speaker`, who counts from 1, and its words are timed.
    `role` is that speaker's, and None unless roles were asked for.
    """

    text: str
    start: float
    end: float
    channel: int | None = None
    words: tuple[Word, ...] = ()
    language: str | None = None
    keyword_hits: tuple[KeywordHit, ...] = ()
    speaker: int | None = None
    role: Role | None = None


@dataclass(frozen=True)
class Turn:
    """A stretch in which one `speaker` talks without a pause of note. Those of two speakers may overlap."""

    speaker: int
    start: float
    end: float
    channel: int | None = None


@dataclass(frozen=True)
class Speaker:
    """One voice in a recording. The `number` counts from 1, by channel and then by who speaks first.

    `channel` is None in a mono recording. `embedding` is the mean of the voice, of length 1, and is empty if
    it could not be measured. `name` is what turns that the user gave call this speaker. `word_count` stays
    as it is in a transcript that keeps only another speaker's words.

    `role` is None unless roles were asked for. `role_confidence`, from 0.5 to 1, is the probability of the
    likelier role, also where that was too low and the role is "unknown".
    """

    number: int
    channel: int | None = None
    embedding: tuple[float, ...] = field(default=(), repr=False)
    name: str | None = None
    role: Role | None = None
    role_confidence: float | None = None
    role_source: RoleSource | None = None
    word_count: int = 0

    @property
    def label(self) -> str:
        """What outputs call this speaker: the name, or else the number."""
        return self.name or str(self.number)

    def similarity(self, other: "Speaker") -> float:
        """The cosine of two voices under one speaker model, from -1 to 1. It is 0 if either is unknown."""
        if len(self.embedding) != len(other.embedding):
            return 0.0
        return float(sum(map(mul, self.embedding, other.embedding)))


@dataclass(frozen=True)
class Redaction:
    """The seconds to cut, on every channel, for a `tag` such as "[PHONE]"."""

    tag: str
    start: float
    end: float


@dataclass(frozen=True)
class Transcript:
    """A row's speech. A typed transcript has no segments until it is aligned.

    `unwritten` is where the voice detector is sure of speech, and the recognizer gave no words.
    A diarised transcript has `speakers`, in order of number, and their `turns`, in order of time.
    A redacted one has `redactions` if it was recognised from all channels, so that they leave nothing out.
    """

    text: str
    language: str | None = None
    segments: tuple[Segment, ...] = ()
    unwritten: tuple[Segment, ...] = ()
    turns: tuple[Turn, ...] = ()
    speakers: tuple[Speaker, ...] = ()
    redactions: tuple[Redaction, ...] | None = None

    def label_of(self, speaker: int | None) -> str | None:
        """The `Speaker.label` of the one with this number."""
        return next((one.label for one in self.speakers if one.number == speaker), None)

    def source_of(self, segment: Segment) -> str | None:
        """Whose a segment is, for a reader: "speaker 2", a given name, or without speakers "channel 2"."""
        if (label := self.label_of(segment.speaker)) is not None:
            return f"speaker {label}" if label.isdecimal() else label
        return f"channel {segment.channel}" if segment.channel else None

    @property
    def speaker(self) -> int | None:
        """The one who said all of it, if that is known."""
        numbers = {segment.speaker for segment in self.segments}
        return numbers.pop() if len(numbers) == 1 else None

    @property
    def role(self) -> Role | None:
        """The role of all who speak in it, if they have one."""
        roles = {segment.role for segment in self.segments}
        return roles.pop() if len(roles) == 1 else None

    @classmethod
    def from_segments(cls, segments: Iterable[Segment]) -> Self:
        """The segments in order of time, on whichever channel. The language is the one spoken longest."""
        ordered = sorted(segments, key=lambda segment: segment.start)
        written = tuple(segment for segment in ordered if segment.text)
        milliseconds: Counter[str] = Counter()
        for segment in written:
            if segment.language:
                milliseconds[segment.language] += round(1000 * (segment.end - segment.start))
        language = next((code for code, _ in milliseconds.most_common(1)), None)
        unwritten = tuple(segment for segment in ordered if not segment.text)
        return cls(" ".join(segment.text for segment in written), language, written, unwritten)

    @classmethod
    def from_dict(cls, fields: Mapping[str, Any]) -> Self:
        """The transcript that `dataclasses.asdict` made into `fields`."""

        def segment(own: dict[str, Any]) -> Segment:
            words = tuple(Word(**word) for word in own["words"])
            return replace(
                Segment(**own),
                words=words,
                keyword_hits=tuple(KeywordHit(**one) for one in own["keyword_hits"]),
            )

        written, unwritten = (tuple(map(segment, fields[name])) for name in ("segments", "unwritten"))
        turns = tuple(Turn(**own) for own in fields.get("turns", ()))
        speakers = tuple(
            Speaker(**{**own, "embedding": tuple(own["embedding"])}) for own in fields.get("speakers", ())
        )
        return cls(fields["text"], fields["language"], written, unwritten, turns, speakers)
