"""What a starter makes of one transcript."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Judgement:
    """`log_odds` is above 0 for a text to flag, and None where its language is not covered.

    `effects` names what raised it: written words in double quotes, and a scam's moves by their names.
    """

    log_odds: float | None
    language: str | None
    effects: dict[str, float] = field(default_factory=dict)

    @property
    def flagged(self) -> bool:
        return self.log_odds is not None and self.log_odds > 0
