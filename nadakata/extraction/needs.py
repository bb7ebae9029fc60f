"""What a workflow wants to know about each row."""

from dataclasses import dataclass
from functools import cached_property

from nadakata.acoustic import prosody_sets
from nadakata.acoustic.augmentation import Augmentation
from nadakata.acoustic.extractors import Extractor, Prosody, Voice
from nadakata.acoustic.preparation import Preparation
from nadakata.io.cache import cache_key

# Raise one whenever the same audio would give another result: caches and saved models go by them.
WINDOWS_VERSION = 1
TRANSCRIPT_VERSION = 1
FEATURE_VERSIONS = {"prosody": prosody_sets.VERSION, "voice": 1}


@dataclass(frozen=True, eq=False)
class Measure:
    """An extractor, and the form of the recording that it hears. `copy` numbers the augmented ones from 1."""

    extractor: Extractor
    preparation: Preparation | None = None
    augmentation: Augmentation | None = None
    copy: int = 0

    @cached_property
    def family(self) -> str:
        return "prosody" if isinstance(self.extractor, Prosody) else self.extractor.name

    @cached_property
    def key(self) -> str:
        """Its name in `Clip.features`."""
        parts = (self.extractor, self.preparation, self.augmentation)
        settings = [part.model_dump(exclude={"name", "copies"}) if part else {} for part in parts]
        return f"{self.family}#{cache_key(settings, self.copy)[:16]}" if any(settings) else self.family

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Measure) and self.key == other.key

    def __hash__(self) -> int:
        return hash(self.key)


PROSODY, VOICE = Measure(Prosody()), Measure(Voice())


@dataclass(frozen=True)
class Needs:
    """With `word_times`, a given text is aligned to its audio. With `telephone`, only that band is heard.

    `languages` are the ones to choose among where neither the row nor the user names any.
    """

    transcript: bool = False
    word_times: bool = False
    features: frozenset[Measure] = frozenset()
    telephone: bool = False
    languages: tuple[str, ...] = ()


def versions(needs: Needs) -> dict[str, int]:
    return dict(sorted((measure.family, measure.extractor.version) for measure in needs.features))
