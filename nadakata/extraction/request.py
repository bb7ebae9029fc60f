"""What a workflow wants to know about each row."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

from nadakata.acoustic.augmentation import Augmentation
from nadakata.acoustic.extractors import FeatureSettings, Prosody, Voice
from nadakata.acoustic.preparation import Preparation
from nadakata.acoustic.spectra.settings import Framed
from nadakata.acoustic.spectra.spectral_set import Spectral
from nadakata.io.cache import cache_key

if TYPE_CHECKING:
    from nadakata.pretrained.checkpoint import Checkpoint


# Raise one whenever the same audio would give another result: caches and saved models go by them.
WINDOWS_VERSION = 1
TRANSCRIPT_VERSION = 3
RIVALS_VERSION = 1
ALTERING_VERSION = 1


@dataclass(frozen=True, eq=False)
class FeatureSpec:
    """An extractor, and the form of the recording that it hears. `copy` numbers the augmented ones from 1."""

    extractor: FeatureSettings
    preparation: Preparation | None = None
    augmentation: Augmentation | None = None
    copy: int = 0

    @cached_property
    def family(self) -> str:
        return "prosody" if isinstance(self.settings, Prosody) else self.settings.name

    @cached_property
    def is_spectral(self) -> bool:
        return isinstance(self.settings, Framed | Spectral)

    @cached_property
    def take(self) -> str:
        """Equal for measures that hear the same samples, and empty for the untouched recording."""
        if self.settings.reads_text:
            return ""
        prepared = self.preparation.model_dump(exclude_defaults=True) if self.preparation else {}
        if self.augmentation and self.copy:
            return cache_key(prepared, self.augmentation.model_dump(exclude={"copies"}), self.copy)
        return cache_key(prepared) if prepared else ""

    @cached_property
    def key(self) -> str:
        """Its name in `Clip.features`."""
        settings = self.settings.model_dump(exclude={"name"}, exclude_defaults=True)
        return (
            f"{self.family}#{cache_key(settings, self.take)[:16]}" if settings or self.take else self.family
        )

    def __eq__(self, other: object) -> bool:
        return isinstance(other, FeatureSpec) and self.key == other.key

    def __hash__(self) -> int:
        return hash(self.key)


PROSODY, VOICE = FeatureSpec(Prosody()), FeatureSpec(Voice())


@dataclass(frozen=True)
class ExtractionRequest:
    """With `word_times`, a given text is aligned to its audio. With `telephone`, only that band is heard.

    `languages` are the ones to choose among where neither the row nor the user names any. `checkpoints`
    pins the `model` that an extractor names. The recognizer is asked how likely each phrase of
    `keywords` is in the place of what it wrote.
    """

    transcript: bool = False
    word_times: bool = False
    features: frozenset[FeatureSpec] = frozenset()
    telephone: bool = False
    languages: tuple[str, ...] = ()
    keywords: tuple[str, ...] = ()
    checkpoints: "Mapping[str, Checkpoint]" = field(default_factory=dict, hash=False)


def versions(needs: ExtractionRequest) -> dict[str, int]:
    found = {measure.family: measure.settings.version for measure in needs.features}
    if any(measure.take and not measure.copy for measure in needs.features):
        found["preparation"] = ALTERING_VERSION
    return dict(sorted(found.items()))
