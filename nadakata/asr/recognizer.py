"""What extraction asks of a speech model, whichever kind it is."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Protocol

import numpy as np

from nadakata.core.audio import Audio, Samples
from nadakata.core.transcript import Rival, Word
from nadakata.pretrained.vad import FRAME, clearest_pause

if TYPE_CHECKING:
    from torch import Tensor

LEAST_SECONDS_TO_HALVE = 8


@dataclass(frozen=True, eq=False)
class Request:
    """One window to read.

    `languages` are the ones to choose among; empty means any. Windows with the same `recording`
    settle their language together. `speech` is the voice detector's probability for each of its frames.
    With `text`, those words are timed instead of recognised. `context` is tokens that Whisper takes to
    have come just before. Each phrase of `listen_for` is tried in the place of every word written.
    """

    audio: Audio
    languages: tuple[str, ...] = ()
    recording: int = 0
    speech: Samples = field(default_factory=lambda: np.ones(1, np.float32))
    text: str | None = None
    context: tuple[int, ...] = ()
    listen_for: tuple[str, ...] = ()

    def halves(self) -> "list[Request]":
        """The same request for the audio before and after the clearest pause near its middle."""
        audio, speech = self.audio, self.speech
        cut = clearest_pause(speech, len(speech) // 4, 3 * len(speech) // 4)
        first = replace(audio, samples=audio.samples[: cut * FRAME])
        second = replace(audio, samples=audio.samples[cut * FRAME :], start=first.end)
        return [
            replace(self, audio=first, speech=speech[:cut]),
            replace(self, audio=second, speech=speech[cut:]),
        ]


@dataclass(frozen=True)
class Reading:
    text: str = ""
    language: str | None = None
    words: tuple[Word, ...] = ()
    rivals: tuple[Rival, ...] = ()


@dataclass(frozen=True, eq=False)
class Encoding:
    """`pooled` is what `pool` made of the lower layers. `output` is None when the pass stopped there."""

    pooled: np.ndarray | None
    output: "Tensor | None"


# Takes each lower layer's states over a clip's own frames: (frames, width).
Pool = Callable[["list[Tensor]"], np.ndarray]


class Recognizer(Protocol):
    def knows(self, language: str) -> bool: ...

    def encode(self, clips: Sequence[Audio], *, pool: Pool | None, whole: bool) -> list[Encoding]:
        """One pass over clips of up to 30 s: through all layers if `whole`, else the lower ones."""

    def read(
        self, requests: Sequence[Request], outputs: "Sequence[Tensor]", *, word_times: bool
    ) -> list[Reading]:
        """The words of clips that `encode` has been through."""


def lower_depth(depth: int) -> int:
    """How many layers say more about the voice than about the words: the first two-thirds."""
    return max(1, round(depth * 2 / 3))
