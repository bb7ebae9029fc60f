"""A starter's settings in a recipe, and its judgement of one transcript. Imports nothing heavy."""

from dataclasses import dataclass, field
from typing import Annotated, Literal, get_args

from pydantic import Field

from nadakata.core.settings import Settings

StarterName = Literal["toxic", "scam-id"]
STARTERS: tuple[str, ...] = get_args(StarterName)
ENGLISH_CLASSIFIER = "unitary/toxic-bert"


class Starter(Settings):
    """A starter, as a recipe names it.

    `classifier`, a Hugging Face name or a folder, judges the languages that the starter does not cover.
    """

    name: StarterName
    classifier: Annotated[str, Field(min_length=1)] | None = None

    @property
    def key(self) -> str:
        """Its name in `ClipFeatures.features`."""
        return f"starter {self.model_dump_json()}"

    @property
    def label(self) -> str:
        """Its name in messages."""
        return f"the {self.name} starter"

    @property
    def version(self) -> int:
        """The version of its rules. Raise it when a text would get another score: saved models record it."""
        return 1

    @property
    def positive(self) -> str:
        """The class that it flags. The other is `clean`."""
        return "toxic" if self.name == "toxic" else "scam"

    @property
    def models(self) -> tuple[str, ...]:
        """The checkpoints that it may load."""
        own = (ENGLISH_CLASSIFIER,) if self.name == "toxic" else ()
        return (*own, self.classifier) if self.classifier else own


@dataclass(frozen=True)
class Judgement:
    """What a starter makes of one transcript.

    `log_odds` is above 0 for a text to flag, and None where its language is not covered.

    `attributions` names what raised it: written words in double quotes, and a scam's moves by their names.
    """

    log_odds: float | None
    language: str | None
    attributions: dict[str, float] = field(default_factory=dict)

    @property
    def flagged(self) -> bool:
        """Whether the text is covered and its log-odds are above 0."""
        return self.log_odds is not None and self.log_odds > 0
