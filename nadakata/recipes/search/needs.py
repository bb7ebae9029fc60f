"""What the trials of a search can ask for, so that it is ready before the first."""

import math
from collections.abc import Hashable, Mapping
from itertools import product
from typing import Any

from nadakata.core.errors import UsageError
from nadakata.core.limits import MOST_SEARCHED_EXTRACTIONS
from nadakata.recipes.recipe import Recipe
from nadakata.recipes.request import request_of
from nadakata.recipes.search.checks import accepted, conditions, probes
from nadakata.recipes.space import Space
from nadakata.starters.starter import Starter


def variants(recipe: Recipe, spaces: Mapping[str, Space]) -> list[Recipe]:
    """Recipes that between them need every feature that a trial can, so that all are extracted beforehand."""
    by_branch: dict[str, dict[str, Space]] = {}
    for key in spaces:
        if _changes_needs(recipe, key, spaces):
            keys = by_branch.setdefault(key.split(".")[1] if key.startswith("branches.") else "", {})
            keys |= {one: spaces[one] for one in [*conditions(key, spaces), key]}
    found = {}
    for keys in by_branch.values():
        for values in _combinations(keys):
            if variant := accepted(recipe, values):
                found[_needs(variant)] = variant
    return list(found.values())


def _combinations(spaces: Mapping[str, Space]) -> list[dict[str, Any]]:
    lists = [space.listed() or () for space in spaces.values()]
    if not 0 < math.prod(map(len, lists)) <= MOST_SEARCHED_EXTRACTIONS:
        raise UsageError(
            f"In [search], each value of {', '.join(spaces)} needs features of its own, which are all "
            "extracted before the first trial. Give a few choices in place of a range."
        )
    combinations = []
    for chosen in product(*lists):
        values: dict[str, Any] = {}
        for (key, space), value in zip(spaces.items(), chosen, strict=True):
            if space.applies(values):
                values[key] = value
        combinations.append(values)
    return combinations


def _changes_needs(recipe: Recipe, key: str, spaces: Mapping[str, Space]) -> bool:
    needs = _needs(recipe.with_values(conditions(key, spaces)))
    return any(_needs(probe) != needs for probe in probes(recipe, key, spaces))


def _needs(recipe: Recipe) -> Hashable:
    return request_of(recipe, training=True), frozenset(
        part for part in recipe.parts if isinstance(part, Starter)
    )


def trains_networks(recipe: Recipe, spaces: Mapping[str, Space]) -> bool:
    tried = [recipe, *(probe for key in spaces for probe in probes(recipe, key, spaces))]
    return any(one.has_network for one in tried)
