"""Which validation schemes a comparison runs."""

from collections.abc import Sequence
from dataclasses import dataclass

from nadakata.core.errors import UsageError
from nadakata.evaluation.schemes import (
    BY_SPEAKER,
    BY_TIME,
    HOLD_OUT,
    K_FOLD,
    SCHEMES,
    STRATIFIED,
    Cutter,
    Scheme,
    scheme_name,
)

_MOST_SPEAKERS_UNASKED = 30


@dataclass(frozen=True)
class Wanted:
    """The schemes that were named must be run. With `all`, so are the others that the rows allow."""

    named: tuple[str, ...]
    all: bool

    @classmethod
    def read(cls, validation: str | Sequence[str] | None) -> "Wanted":
        given = [validation] if isinstance(validation, str) else validation or ()
        words = [word.strip() for text in given for word in text.split(",") if word.strip()]
        named = [scheme_name(word) for word in words if word.lower() != "all"]
        return cls(tuple(dict.fromkeys(named)), len(named) < len(words))

    @property
    def by_time(self) -> bool:
        return self.all or BY_TIME in self.named

    def cut(self, cutter: Cutter) -> tuple[list[Scheme], list[str]]:
        """The schemes and notes on them. The first leads the report; unless named, it is that of `train`."""
        usual = HOLD_OUT if cutter.reserved.any() else STRATIFIED if cutter.classes else K_FOLD
        schemes, notes = {name: cutter.cut(name) for name in self.named or [usual]}, []
        for name in [name for name in SCHEMES if self.all and name not in schemes]:
            if (
                name == BY_SPEAKER
                and (count := len(set(cutter.groups[cutter.named]))) > _MOST_SPEAKERS_UNASKED
            ):
                notes.append(
                    f"With {count:,} speakers {name} validation is slow, so it runs only when named."
                )
                continue
            try:
                schemes[name] = cutter.cut(name)
            except UsageError as error:
                notes.append(f"{name.capitalize()} validation was left out. {error}")
        if cutter.reserved.any() and schemes.keys() - {HOLD_OUT}:
            notes.append(
                "The test rows of the split column serve hold-out validation alone. The other schemes cut "
                "the training rows."
            )
        return list(schemes.values()), notes + [note for scheme in schemes.values() for note in scheme.notes]
