"""From a transcript to the tokens that features are counted from."""

import re
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Preparation:
    """The steps of `tokenize`. Each can be switched off."""

    fold_case: bool = True
    normalise: bool = True
    numbers: bool = True
    contractions: bool = True
    reduplication: bool = True
    slang: bool = True
    stop_words: bool = True
    stem: bool = True


@dataclass(frozen=True, slots=True)
class Token:
    """A prepared word. `text[start:end]` is what the user wrote for it."""

    form: str
    stem: str
    start: int = field(compare=False)
    end: int = field(compare=False)


def tokenize(text: str, language: str | None = None, steps: Preparation = Preparation()) -> list[Token]:
    """The tokens of one text."""
    return [Token(m[0].casefold(), m[0].casefold(), *m.span()) for m in re.finditer(r"\w+", text)]
