"""The built-in lists, and the shape of any list."""

from dataclasses import dataclass
from functools import cache
from importlib.resources import files

import regex

LANGUAGES = ("en", "id")

# English builds new swear words on these without end, and has next to no harmless word that holds one.
_COMPOUND = regex.compile(r"fuck|bitch|^cunt|^shit(?!ak|tah|tim|su|z|e$)|(?<!mi|cu|ku)shit$")
_ALSO_NAMES = regex.compile(r"Dick\b")


@dataclass(frozen=True)
class WordList:
    """`words` are cut where they are written, and those also in `guessed` where they were probably said.

    The `harmless` words and phrases hold a listed word, or look like a form of one.
    """

    words: tuple[str, ...] = ()
    guessed: tuple[str, ...] = ()
    harmless: tuple[str, ...] = ()


@cache
def built_in(language: str) -> WordList:
    text = (files("nadakata.censoring") / "lists" / f"{language}.txt").read_text(encoding="utf-8")
    lines = (line for line in text.splitlines() if line and not line.startswith("#"))
    entries = [entry.strip() for line in lines for entry in line.split(",")]
    return WordList(
        tuple(entry.removeprefix("~") for entry in entries if entry[0] != "!"),
        tuple(entry for entry in entries if entry[0] not in "~!"),
        tuple(entry[1:] for entry in entries if entry[0] == "!"),
    )


def is_rude_compound(word: str) -> bool:
    """For a word in lower case."""
    return bool(_COMPOUND.search(word))


def is_name(word: str, previous: str | None) -> bool:
    """A swear word that is also a name, written with a capital where no sentence begins."""
    return bool(previous and previous[-1] not in ".?!" and _ALSO_NAMES.match(word))
