"""The recipes of a comparison: those named, times the values of `--vary`."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from nadakata.comparing.vary import Vary, read_sweeps
from nadakata.core.errors import UsageError
from nadakata.core.limits import MOST_VARIANTS
from nadakata.recipes.files import read_recipe
from nadakata.recipes.recipe import Recipe


@dataclass(frozen=True, eq=False)
class Variant:
    """`settings` holds the varied keys that this recipe has, with their values as text."""

    base: str
    recipe: Recipe
    settings: Mapping[str, str] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return ", ".join([self.base, *(f"{self._short(key)}={text}" for key, text in self.settings.items())])

    def _short(self, key: str) -> str:
        """The end of the key, back to where it differs from the others."""
        steps = key.split(".")
        ends = (".".join(steps[at:]) for at in reversed(range(len(steps))) if not steps[at].isdigit())
        others = [f".{other}" for other in self.settings if other != key]
        return next((end for end in ends if not any(other.endswith(f".{end}") for other in others)), key)


def read_variants(recipes: str | Path | Sequence[str | Path], vary: Vary) -> list[Variant]:
    """Raises UsageError for a wrong recipe or value, and for a key that no recipe has."""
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
    """A recipe without the key stays as it is."""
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
        content = {str(place): item for place, item in enumerate(content)}
    return isinstance(content, dict) and steps[0] in content and _has(content[steps[0]], steps[1:])
