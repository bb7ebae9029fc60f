"""What a model says of one recording or text."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any

from nadakata.core.transcript import Transcript

NO_SPEECH = "no speech was found, so there is no score"
NEEDS_AUDIO = "This model scores audio, and the row has only text."


@dataclass(frozen=True, slots=True)
class Prediction:
    """The verdict on one recording or text, or on one segment of a recording.

    `predicted` is a class, "unsure", "not covered" or a number. It is None where there is no score: then
    `error` says why the item failed, or `reasons` that it holds no speech. `probabilities` has one for each
    class, if there is a score, and `branches` each branch's own probabilities or number. `likeliest` is the
    class that an unsure verdict would have been.

    `start` and `end` are seconds from the recording's beginning, and `channel` counts from 1. A long
    recording has a prediction for each of its `segments`, of which `worst` decided its verdict. A short one
    is its only segment. A segment's `attributions` say how far each word or trait spoke for its own verdict,
    and its `agitation` how far its voice stands out from the rest of its channel, in standard deviations.
    """

    predicted: str | float | None = None
    probabilities: Mapping[str, float] = field(default_factory=dict)
    text: str | None = None
    reasons: str | None = None
    warnings: tuple[str, ...] = ()
    error: str | None = None
    likeliest: str | None = field(default=None, repr=False)
    language: str | None = field(default=None, repr=False)
    branches: Mapping[str, Mapping[str, float] | float | None] = field(default_factory=dict, repr=False)
    start: float | None = field(default=None, repr=False)
    end: float | None = field(default=None, repr=False)
    channel: int | None = field(default=None, repr=False)
    segments: tuple["Prediction", ...] = field(default=(), repr=False)
    worst: "Prediction | None" = field(default=None, repr=False)
    is_long: bool = field(default=False, repr=False)
    attributions: Mapping[str, float] = field(default_factory=dict, repr=False)
    agitation: float | None = field(default=None, repr=False)
    transcript: Transcript | None = field(default=None, repr=False)

    def to_dict(self) -> dict[str, Any]:
        """Its fields as values that JSON can hold, without the timed `transcript`."""
        plain = {one.name: getattr(self, one.name) for one in fields(self) if one.name != "transcript"}
        segments = [segment.to_dict() for segment in self.segments]
        return plain | {
            "segments": segments,
            "worst": self.worst and self.worst.to_dict(),
            "warnings": [*self.warnings],
        }
