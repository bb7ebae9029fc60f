"""What extraction asks of a speech model, whichever kind it is."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Protocol

import numpy as np

from nadakata.core.audio import Audio, Samples
from nadakata.core.transcript import Word

if TYPE_CHECKING:
    from torch import Tensor


@dataclass(frozen=True, eq=False)
class Request:
    """One window to read.

    `languages` are the ones to choose among; empty means any. Windows with the same `recording`
    settle their language together. `speech` is the voice detector's probability for each of its frames.
    With `text`, those words are timed instead of recognised. `context` is tokens that Whisper takes to
    have come just before.
    """

    audio: Audio
    languages: tuple[str, ...] = ()
    recording: int = 0
    speech: Samples = field(default_factory=lambda: np.ones(1, np.float32))
    text: str | None = None
    context: tuple[int, ...] = ()


@dataclass(frozen=True)
class Reading:
    text: str = ""
    language: str | None = None
    words: tuple[Word, ...] = ()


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
