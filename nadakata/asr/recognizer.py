"""The interface of a speech recognizer, whichever kind it is, and the request that it takes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

import numpy as np

from nadakata.core.audio import Audio, Samples
from nadakata.core.transcript import Segment, Word
from nadakata.pretrained.vad import FRAME, FRAMES_A_SECOND, clearest_pause

if TYPE_CHECKING:
    from torch import Tensor

PROBES = Path(__file__).with_name("probes")  # A few seconds of synthetic speech.
LEAST_SECONDS_TO_HALVE = 8
LONGEST_SECONDS = 30
SPEECH = 0.5
# In the detector's frames. It reports speech for about 0.1 s into a pause.
_SHORTEST_PAUSE, _SHORTEST_PHRASE = 3, 5
_LEAD_IN = 10


@dataclass(frozen=True, eq=False)
class AsrRequest:
    """One window of audio to transcribe.

    `languages` are the ones to choose among; empty means any. Windows with the same `recording` settle their
    language together, unless they are sub-windows of one whose language was `prior_language`. `speech` is the
    voice detector's probability for each of its frames. Audio before the time `earliest` is added silence.

    With `text`, those words are aligned instead of recognised. `context` is tokens that Whisper takes to have
    come just before. Each phrase of `keywords` is tried in the place of every word written. `hints` are
    spellings that may replace words which sound like them.
    """

    audio: Audio
    languages: tuple[str, ...] = ()
    recording: int = 0
    speech: Samples = field(default_factory=lambda: np.ones(1, np.float32))
    text: str | None = None
    context: tuple[int, ...] = ()
    keywords: tuple[str, ...] = ()
    hints: tuple[str, ...] = ()
    prior_language: str | None = None
    depth: int = 0  # How many divisions made it.
    earliest: float = 0.0

    @property
    def speech_seconds(self) -> float:
        """How much of the window is speech, by the voice detector."""
        return float(self.speech.sum()) / FRAMES_A_SECOND

    @cached_property
    def phrases(self) -> list[tuple[int, int]]:
        """The first and the end frame of each run of speech between two pauses."""
        runs = runs_of(self.speech >= SPEECH, _SHORTEST_PAUSE)
        return [(first, end) for first, end in runs if end - first >= _SHORTEST_PHRASE]

    def crop(self, first: int, end: int) -> "AsrRequest":
        """The same request for the audio of some of its frames."""
        samples, start = self.audio.samples[first * FRAME : end * FRAME], self.time_of(first)
        audio = replace(self.audio, samples=samples, start=start)
        return replace(self, audio=audio, speech=self.speech[first:end])

    def with_lead_in(self) -> "AsrRequest":
        """The request with some silence first. Whisper invents a first word where speech begins at once."""
        missing = _LEAD_IN - int(np.argmax(self.speech >= SPEECH))
        if missing <= 0 or self.audio.duration > LONGEST_SECONDS - _LEAD_IN / FRAMES_A_SECOND:
            return self
        samples = np.pad(self.audio.samples, (missing * FRAME, 0))
        audio = replace(self.audio, samples=samples, start=self.time_of(-missing))
        earliest = max(self.earliest, self.audio.start)
        return replace(self, audio=audio, speech=np.pad(self.speech, (missing, 0)), earliest=earliest)

    def halves(self) -> "list[AsrRequest]":
        """The same request for the audio before and after the clearest pause near its middle."""
        frames = len(self.speech)
        cuts = 0, clearest_pause(self.speech, frames // 4, 3 * frames // 4), frames
        return [self.crop(first, end) for first, end in pairwise(cuts)]

    def time_of(self, frame: int) -> float:
        """The time in the file at which one of the detector's frames begins."""
        return min(self.audio.start + frame / FRAMES_A_SECOND, self.audio.end)

    def segment(self, text: str, language: str | None = None, words: tuple[Word, ...] = ()) -> Segment:
        """The window's segment with this text: from the first word to the last, or else its speech."""
        if words:
            start, end = words[0].start, min(words[-1].end, self.audio.end)
        else:
            speaking = runs_of(self.speech >= self.speech.max() / 2)
            start, end = self.time_of(speaking[0][0]), self.time_of(speaking[-1][1])
        return Segment(text, start, end, self.audio.channel, words, language)


def runs_of(mask: np.ndarray, shortest_gap: int = 1) -> list[tuple[int, int]]:
    """The first and the end index of each run of true values. A shorter gap does not end a run."""
    runs: list[tuple[int, int]] = []
    for first, end in np.flatnonzero(np.diff(np.pad(mask, 1))).reshape(-1, 2).tolist():
        runs.append((runs.pop()[0] if runs and first - runs[-1][1] < shortest_gap else first, end))
    return runs


@dataclass(frozen=True, eq=False)
class Encoding:
    """What the encoder gave for one clip.

    `pooled` is what `pool` made of the lower layers. `output` is None when the pass stopped there.
    """

    pooled: np.ndarray | None
    output: "Tensor | None"


# Takes each lower layer's states over a clip's own frames: (frames, width).
Pool = Callable[["list[Tensor]"], np.ndarray]


class Recognizer(Protocol):
    """A speech model. `encode` gives the voice features and what `transcribe` needs, in one pass."""

    def knows(self, language: str) -> bool:
        """Whether it can transcribe the language with this code."""

    def encode(self, clips: Sequence[Audio], *, pool: Pool | None, whole: bool) -> list[Encoding]:
        """One pass over clips of up to 30 s: through all layers if `whole`, else the lower ones."""

    def transcribe(
        self, requests: Sequence[AsrRequest], outputs: "Sequence[Tensor]", *, word_times: bool
    ) -> list[list[Segment]]:
        """The words of clips that `encode` has been through, in a segment for each change of language.

        A segment without text is speech that could not be written.
        """


def lower_depth(depth: int) -> int:
    """How many layers say more about the voice than about the words: the first two-thirds."""
    return max(1, round(depth * 2 / 3))
