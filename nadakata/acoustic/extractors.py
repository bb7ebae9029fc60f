"""What can be measured in a clip. Each extractor is its settings, and imports its code when it runs."""

from typing import Annotated, ClassVar, Literal

from pydantic import Field

from nadakata.acoustic import prosody_sets
from nadakata.acoustic.extractor import BaseFeatureSettings
from nadakata.acoustic.spectra.settings import (
    Chroma,
    FilterBanks,
    LogMel,
    Lpc,
    Lpcc,
    Lsf,
    Mfcc,
    Plp,
    Scalogram,
    Spectrogram,
)
from nadakata.acoustic.spectra.spectral_set import Spectral
from nadakata.core.settings import Count

ModelName = Annotated[str, Field(min_length=1)]


class Prosody(BaseFeatureSettings):
    """The sets are columns of one measurement."""

    version: ClassVar[int] = prosody_sets.VERSION
    name: Literal["prosody", "psr", "isr", "pisr"] = "prosody"

    @property
    def columns(self) -> list[str]:
        return list(prosody_sets.SETS[self.name])

    def describe(self, column: str) -> str:
        return prosody_sets.DESCRIPTIONS[column]


class Contours(BaseFeatureSettings):
    """The course of the voice. All is NaN in pauses, and pitch and harmonicity wherever it is unvoiced."""

    version: ClassVar[int] = prosody_sets.VERSION
    name: Literal["contours"] = "contours"
    step: Annotated[float, Field(ge=0.01, le=10)] = 0.01
    pitch: Literal["semitones", "hz"] = "semitones"

    @property
    def form(self) -> str:
        return "frames"

    @property
    def columns(self) -> list[str]:
        return ["pitch_hz" if self.pitch == "hz" else "pitch_st", "intensity_db", "harmonicity_db"]


class Layered(BaseFeatureSettings):
    """A speech model's `layers`, counted from 1; without any, the first two-thirds.

    Each unit's mean and deviation, with shape (layers, 2, width). With a `step`, frames that hold the
    layers side by side, NaN in long pauses.
    """

    columns: ClassVar[None] = None
    layers: Annotated[tuple[Count, ...], Field(strict=False, min_length=1)] | None = None
    step: Annotated[float, Field(ge=0.02, le=10)] | None = None

    @property
    def form(self) -> str:
        return "frames" if self.step else "vector"


class Voice(Layered):
    """From the pass that the transcript takes."""

    name: Literal["voice"] = "voice"


class SpeechEncoder(Layered):
    name: Literal["speech_encoder"] = "speech_encoder"
    model: ModelName


class TextEncoder(BaseFeatureSettings):
    """The last layer's mean over the tokens, or its first token. NaN for an empty transcript."""

    reads_text: ClassVar[bool] = True
    columns: ClassVar[None] = None
    name: Literal["text_encoder"] = "text_encoder"
    model: ModelName
    pooling: Literal["mean", "first"] = "mean"
    prefix: str = ""


FeatureSettings = (
    Prosody
    | Contours
    | Voice
    | SpeechEncoder
    | TextEncoder
    | Spectral
    | Spectrogram
    | LogMel
    | FilterBanks
    | Mfcc
    | Lpc
    | Lpcc
    | Lsf
    | Plp
    | Chroma
    | Scalogram
)
