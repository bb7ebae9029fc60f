"""The interface of a speech recognizer, whichever kind it is, and the request that it takes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import numpy as np

from nadakata.core.audio import Audio, Samples
from nadakata.core.transcript import Keyword, Segment, Word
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
    come just before. `hints` are spellings that may replace words which sound like them. `on_token` is
    called, from any thread, for each token that is decoded for it.
    """

    audio: Audio
    languages: tuple[str, ...] = ()
    recording: int = 0
    speech: Samples = field(default_factory=lambda: np.ones(1, np.float32))
    text: str | None = None
    context: tuple[int, ...] = ()
    hints: tuple[str, ...] = ()
    prior_language: str | None = None
    depth: int = 0  # How many divisions made it.
    earliest: float = 0.0
    on_token: Callable[[], None] = lambda: None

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
        return self._after_silence(missing)

    def _after_silence(self, frames: int) -> "AsrRequest":
        samples = np.pad(self.audio.samples, (frames * FRAME, 0))
        audio = replace(self.audio, samples=samples, start=self.time_of(-frames))
        earliest = max(self.earliest, self.audio.start)
        return replace(self, audio=audio, speech=np.pad(self.speech, (frames, 0)), earliest=earliest)

    @property
    def place(self) -> "Place":
        """Where it lies in the window that it was cut from."""
        return Place(self.audio.start, self.earliest, len(self.speech), self.depth)

    def part(self, place: "Place") -> "AsrRequest":
        """The request that was once cut from this one at `place`."""
        if place == self.place:
            return self
        first, heard = (round((time - self.audio.start) * FRAMES_A_SECOND) for time in place[:2])
        heard = max(first, heard)
        own = self.crop(heard, first + place.frames)
        return replace(own._after_silence(heard - first) if heard > first else own, depth=place.depth)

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


class Place(NamedTuple):
    """A request's `start`, `earliest` and `depth`, and its length in the voice detector's `frames`."""

    start: float
    earliest: float
    frames: int
    depth: int


class Decoding(NamedTuple):
    """How a segment came to be written: all that keyword spotting needs of it, beside the audio.

    `log_probs` has one more entry than `tokens`, for the end of the text. For each token, `rivals` has the
    likeliest ones in its place, in falling order of their `rival_log_probs`. One that `was_padded` to 30 s
    in a fallback has other probabilities than the usual pass would give.
    """

    place: Place
    tokens: list[int]
    log_probs: list[float]
    rivals: np.ndarray
    rival_log_probs: np.ndarray
    was_padded: bool


class Written(NamedTuple):
    """The `segment` of a window, or of a part that was decoded by itself.

    A segment without text is speech that could not be written.
    """

    segment: Segment
    decoding: Decoding | None = None


def runs_of(mask: np.ndarray, shortest_gap: int = 1) -> list[tuple[int, int]]:
    """The first and the end index of each run of true values. A shorter gap does not end a run."""
    runs: list[tuple[int, int]] = []
    for first, end in np.flatnonzero(np.diff(np.pad(mask, 1))).reshape(-1, 2).tolist():
        runs.append((runs.pop()[0] if runs and first - runs[-1][1] < shortest_gap else first, end))
    return runs


@dataclass(frozen=True, eq=False)
class Encoding:
    """What the encoder gave for one clip.

    `pooled` is what `pool` made of the lower layers. `output` is for the same recognizer's `transcribe`, and
    is None when the pass stopped there.
    """

    pooled: np.ndarray | None
    output: Any


# Takes each lower layer's states over a clip's own frames: (frames, width).
Pool = Callable[["list[Tensor]"], np.ndarray]
# Is called, from any thread, for each clip that has been encoded.
OnClip = Callable[[Audio], None]


class Recognizer(Protocol):
    """A speech model. `encode` gives the voice features and what `transcribe` needs, in one pass."""

    def knows(self, language: str) -> bool:
        """Whether it can transcribe the language with this code."""

    def encode(
        self, clips: Sequence[Audio], *, pool: Pool | None, whole: bool, on_clip: OnClip
    ) -> list[Encoding]:
        """One pass over clips of up to 30 s: through all layers if `whole`, else the lower ones."""

    def transcribe(self, requests: Sequence[AsrRequest], outputs: Sequence[Any]) -> list[list[Written]]:
        """The timed words of clips that `encode` has been through."""

    def spot_keywords(
        self, requests: Sequence[AsrRequest], written: Sequence[list[Written]], keywords: Sequence[Keyword]
    ) -> list[list[Segment]]:
        """The segments that `transcribe` gave for each request, at any earlier time, with keyword hits."""


def lower_depth(depth: int) -> int:
    """How many layers say more about the voice than about the words: the first two-thirds."""
    return max(1, round(depth * 2 / 3))
