"""The recipes of a comparison: those named, times the values of `--vary`."""

import re
import tomllib
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from nadakata.core.errors import UsageError
from nadakata.core.limits import MOST_VARIANTS
from nadakata.recipes.files import read_recipe
from nadakata.recipes.recipe import Recipe

Vary = Mapping[str, Any] | str | Sequence[str] | None

_TOKEN = re.compile(r""""[^"]*"|'[^']*'|.""", re.DOTALL)
_WORDS = {"true": True, "false": False, "none": None, "null": None}


@dataclass(frozen=True, eq=False)
class Variant:
    """One recipe of a comparison.

    `settings` holds the varied keys that this recipe has, with their values as text.
    """

    base: str
    recipe: Recipe
    settings: Mapping[str, str] = field(default_factory=dict)

    @property
    def name(self) -> str:
        """The recipe's name with its varied values, as in "default, c=10"."""
        return ", ".join([self.base, *(f"{self._short(key)}={text}" for key, text in self.settings.items())])

    def _short(self, key: str) -> str:
        """The end of the key, back to where it differs from the others."""
        steps = key.split(".")
        ends = (".".join(steps[at:]) for at in reversed(range(len(steps))) if not steps[at].isdigit())
        others = [f".{other}" for other in self.settings if other != key]
        return next((end for end in ends if not any(other.endswith(f".{end}") for other in others)), key)


def read_variants(recipes: str | Path | Sequence[str | Path], vary: Vary) -> list[Variant]:
    """Each recipe with every combination of the values in `vary`.

    Raises UsageError for a wrong recipe or value, and for a key that no recipe has.
    """
    given = list(dict.fromkeys(map(str, [recipes] if isinstance(recipes, str | Path) else recipes)))
    if not given:
        raise UsageError("Name the recipes to compare with --recipe. `nadakata recipes` lists them.")
    read = [read_recipe(one) for one in given]
    uses = Counter(name for name, _ in read)
    variants = [
        Variant(name if uses[name] == 1 else one, plan) for one, (name, plan) in zip(given, read, strict=True)
    ]
    for key, values in read_sweeps(vary).items():
        variants = _swept(variants, key, values)
        if len(variants) > MOST_VARIANTS:
            raise UsageError(
                f"--vary makes over {MOST_VARIANTS:,} recipes. `nadakata tune` searches so many."
            )
    return variants


def _swept(variants: Sequence[Variant], key: str, values: Mapping[str, Any]) -> list[Variant]:
    """Each variant with each of the values for `key`. A recipe without the key stays as it is."""
    swept, refusals = [], []
    for variant in variants:
        changed, faults = [], []
        for text, value in values.items():
            try:
                recipe = variant.recipe.with_values({key: value})
                changed.append(Variant(variant.base, recipe, {**variant.settings, key: text}))
            except UsageError as error:
                faults.append(UsageError(f"--vary {key}={text} does not suit {variant.name}. {error}"))
        if faults and (changed or _has(variant.recipe.model_dump(), key.split("."))):
            raise faults[0]
        swept += changed or [variant]
        refusals += faults[:1]
    if len(refusals) == len(variants):
        raise refusals[0]
    return swept


def _has(content: Any, steps: Sequence[str]) -> bool:
    if not steps:
        return True
    if isinstance(content, list | tuple) and not steps[0].isdecimal():
        return any(_has(item, steps) for item in content)
    if isinstance(content, list | tuple):
        content = {str(index): item for index, item in enumerate(content)}
    return isinstance(content, dict) and steps[0] in content and _has(content[steps[0]], steps[1:])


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
    """The text, split at the commas that stand outside brackets and quotes."""
    parts, depth = [""], 0
    for token in _TOKEN.findall(texts):
        depth += (token in ("[", "{")) - (token in ("]", "}"))
        if token == "," and not depth:
            parts.append("")
        else:
            parts[-1] += token
    return [part.strip() for part in parts if part.strip()]


def _value(text: str) -> Any:
    """A value as a recipe's file would have it, except that names need no quotes, even in a list."""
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
