"""A starter's settings in a recipe, and its judgement of one transcript. Imports nothing heavy."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated, Literal, Self, get_args

from pydantic import Field, model_validator

from nadakata.acoustic.settings import SENTENCE_ENCODER
from nadakata.core.settings import Settings

StarterName = Literal["toxic", "scam", "scam-id"]
STARTERS: tuple[str, ...] = get_args(StarterName)
ENGLISH_CLASSIFIER = "unitary/toxic-bert"
# What each starter can find, by the class that it flags.
KINDS = {
    "toxic": ("threat", "insult", "shaming", "third_party", "hate", "sexual", "profanity"),
    "scam": (
        "credentials",
        "prize",
        "advance_fee",
        "scare",
        "odd_payment",
        "remote_access",
        "secrecy",
        "relative",
        "easy_money",
    ),
}
# How the bar rises with the number of passages, as `simes_peak` takes it. See starters/README.md.
TAILS = {"toxic": (1.0, 1.0, 4.0), "scam": (1.25, 1.0, 4.0)}


class Starter(Settings):
    """A starter, as a recipe names it: the `trained` one, or else only its word rules.

    `classifier`, a Hugging Face name or a folder, judges the languages that the starter does not cover.
    """

    name: StarterName
    trained: bool = False
    classifier: Annotated[str, Field(min_length=1)] | None = None

    @model_validator(mode="after")
    def _exists(self) -> Self:
        if self.name == "scam" and not self.trained:
            raise ValueError('scam has no rules for English. Write { name = "scam", trained = true }')
        return self

    @property
    def key(self) -> str:
        """Its name in `ClipFeatures.features`."""
        return f"starter {self.model_dump_json()}"

    @property
    def label(self) -> str:
        """Its name in messages."""
        return f"the {self.name} {'starter' if self.trained else 'rules'}"

    @property
    def family(self) -> str:
        """The name under which saved models record its `version`."""
        return f"trained {self.positive}" if self.trained else self.name

    @property
    def version(self) -> int:
        """The version of its weights or rules. Raise it when its scores get another scale or meaning."""
        return 1

    @property
    def positive(self) -> str:
        """The class that it flags. The other is `clean`."""
        return "toxic" if self.name == "toxic" else "scam"

    @property
    def languages(self) -> tuple[str, ...]:
        """The languages that it covers without a `classifier`."""
        return ("id",) if self.name == "scam-id" else ("id", "en")

    @property
    def models(self) -> tuple[str, ...]:
        """The checkpoints that it may load."""
        own = [SENTENCE_ENCODER] if self.trained else [ENGLISH_CLASSIFIER] * (self.name == "toxic")
        return (*own, self.classifier) if self.classifier else tuple(own)


@dataclass(frozen=True)
class Judgement:
    """What a starter makes of one transcript.

    `log_odds` is above 0 for a text to flag, and None where its language is not covered.

    `attributions` names what raised it: written words in double quotes, and a kind or a move by its name.
    `kinds` has, for each of a trained starter's `KINDS`, a score from 0 to 1 and the passage that gave it.
    """

    log_odds: float | None
    language: str | None
    attributions: dict[str, float] = field(default_factory=dict)
    kinds: Mapping[str, tuple[float, str]] = field(default_factory=dict)

    @property
    def flagged(self) -> bool:
        """Whether the text is covered and its log-odds are above 0."""
        return self.log_odds is not None and self.log_odds > 0
