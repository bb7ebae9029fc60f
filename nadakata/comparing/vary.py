"""The keys and values of `--vary`, as users type them."""

import re
import tomllib
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from nadakata.core.errors import UsageError

Vary = Mapping[str, Any] | str | Sequence[str] | None

_TOKEN = re.compile(r""""[^"]*"|'[^']*'|.""", re.DOTALL)
_WORDS = {"true": True, "false": False, "none": None, "null": None}


def read_sweeps(vary: Vary) -> dict[str, dict[str, Any]]:
    """Each key's values by their text. A key that comes twice has the values of both."""
    sweeps: dict[str, dict[str, Any]] = {}
    if isinstance(vary, Mapping):
        for key, values in vary.items():
            several = isinstance(values, Iterable) and not isinstance(values, str | Mapping)
            plain = map(_plain, values if several else [values])
            sweeps[key] = {str(value): value for value in plain}
    else:
        for sweep in [vary] if isinstance(vary, str) else vary or ():
            key, _, texts = sweep.partition("=")
            sweeps.setdefault(key.strip(), {}).update({text: _value(text) for text in _parted(texts)})
    for key, values in sweeps.items():
        if not (key and values):
            raise UsageError(
                f"--vary needs a key and its values, as in branches.words.head.c=0.1,1,10, not '{key}'."
            )
    return sweeps


def _plain(value: Any) -> Any:
    """NumPy's numbers as Python's."""
    return value.tolist() if hasattr(value, "tolist") else value


def _parted(texts: str) -> list[str]:
    """At the commas that stand outside brackets and quotes."""
    parts, depth = [""], 0
    for token in _TOKEN.findall(texts):
        depth += (token in ("[", "{")) - (token in ("]", "}"))
        if token == "," and not depth:
            parts.append("")
        else:
            parts[-1] += token
    return [part.strip() for part in parts if part.strip()]


def _value(text: str) -> Any:
    """As in a recipe's file, except that names need no quotes, even in a list."""
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    if text[0] + text[-1] == "[]":
        return [_value(part) for part in _parted(text[1:-1])]
    if text[0] + text[-1] == "{}":
        pairs = (part.partition("=") for part in _parted(text[1:-1]))
        return {key.strip(): _value(value.strip() or '""') for key, _, value in pairs}
    try:
        return tomllib.loads("value = " + re.sub(r"^\.(?=\d)", "0.", text))["value"]
    except tomllib.TOMLDecodeError:
        return text
