"""What can be measured in a clip. Each extractor is its settings, and imports its code when it runs."""

from typing import ClassVar, Literal

from nadakata.acoustic import prosody_sets
from nadakata.core.settings import Settings


class Prosody(Settings):
    """The sets are columns of one measurement."""

    form: ClassVar[str] = "vector"
    version: ClassVar[int] = prosody_sets.VERSION
    name: Literal["prosody", "psr", "isr", "pisr"] = "prosody"

    @property
    def label(self) -> str:
        return self.name

    @property
    def columns(self) -> list[str]:
        return list(prosody_sets.SETS[self.name])


class Voice(Settings):
    form: ClassVar[str] = "vector"
    version: ClassVar[int] = 1
    label: ClassVar[str] = "voice"
    columns: ClassVar[None] = None
    name: Literal["voice"] = "voice"


Extractor = Prosody | Voice
