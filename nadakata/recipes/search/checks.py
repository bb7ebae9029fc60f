"""A search space tried against its recipe before any work."""

from collections.abc import Mapping
from functools import reduce
from graphlib import CycleError
from typing import Any

from nadakata.core.errors import UsageError, unknown_choice
from nadakata.recipes.fusions import GridFusion
from nadakata.recipes.recipe import Recipe
from nadakata.recipes.search.defaults import default_spaces
from nadakata.recipes.space import Space, conditions_first

_SEARCHABLE = ("branches", "fusion", "balance")


def spaces_of(recipe: Recipe) -> dict[str, Space]:
    """The recipe's own space or the default one, in the order in which values are drawn and set."""
    given = recipe.search or {key: _fitting(recipe, key, one) for key, one in default_spaces(recipe).items()}
    for key, space in given.items():
        _check_key(key, space, given)
    # A part is chosen before its settings are.
    by_depth = sorted(given, key=lambda key: key.removesuffix(".name").count("."))
    try:
        spaces = conditions_first({key: given[key] for key in by_depth})
    except CycleError as error:
        raise UsageError(
            f"In [search], these keys depend on each other: {', '.join(error.args[1][1:])}."
        ) from None
    return {key: _checked(recipe, key, spaces) for key in spaces}


def within(spaces: Mapping[str, Space], recipe: Recipe, dropped: set[str]) -> dict[str, Space]:
    """Without the keys of the branches that were `dropped` to make `recipe`, or that depend on such keys."""
    kept: dict[str, Space] = {}
    joins = len(recipe.branches) > 1 or isinstance(recipe.fusion, GridFusion)
    for key, space in spaces.items():
        steps = key.split(".")
        branch = steps[1:2] if steps[0] == "branches" else steps[2:3] if steps[1:2] == ["weights"] else []
        idle = bool(dropped & set(branch)) or (steps[0] == "fusion" and not joins)
        if not idle and space.when.keys() <= kept.keys():
            kept[key] = space
    if not kept:
        raise UsageError(
            "Nothing is left to search: every key of the space is of a part that these rows do not train."
        )
    return kept


def own_values(recipe: Recipe, spaces: Mapping[str, Space]) -> dict[str, Any]:
    """What the recipe has at each key that applies to it; None where it leaves the setting open."""
    content, values = recipe.model_dump(mode="json"), dict[str, Any]()
    for key, space in spaces.items():
        if space.applies(values):
            value = reduce(_inside, key.split("."), content)
            # A part may be named in short.
            short = isinstance(value, dict) and space.holds(value.get("name"))
            values[key] = value["name"] if short else value
    return values


def probes(recipe: Recipe, key: str, spaces: Mapping[str, Space]) -> list[Recipe]:
    """The recipe with each choice of `key`, or with each end of its range."""
    found, needed = [], conditions(key, spaces)
    for value in _ends(spaces[key]):
        try:
            found.append(recipe.with_values(needed | {key: value}))
        except UsageError as error:
            raise UsageError(f"In [search]: {error}") from None
    return found


def _inside(node: Any, step: str) -> Any:
    """As in `Recipe.with_values`, a list of one needs no number."""
    if isinstance(node, list):
        return dict(enumerate(node)).get(int(step)) if step.isdecimal() else _inside(node[0], step)
    return node.get(step) if isinstance(node, dict) else None


def _check_key(key: str, space: Space, spaces: Mapping[str, Space]) -> None:
    if key.split(".")[0] not in _SEARCHABLE or key == "branches":
        raise UsageError(
            f"In [search], '{key}' cannot be searched. A key names a setting of a branch or of the fusion, "
            "or is balance."
        )
    for other, values in space.when.items():
        if other not in spaces:
            raise UsageError(
                f"In [search], the condition of '{key}': {unknown_choice('searched key', other, spaces)}"
            )
        if not values or not all(map(spaces[other].holds, values)):
            raise UsageError(f"In [search], '{key}' waits for a value of '{other}' that is never tried.")


def _checked(recipe: Recipe, key: str, spaces: Mapping[str, Space]) -> Space:
    """`low = 0, high = 1` is a range of fractions if the setting takes them."""
    probes(recipe, key, spaces)
    space = spaces[key]
    if (
        space.low is not None
        and space.step is None
        and accepted(recipe, conditions(key, spaces) | {key: float(space.low)})
    ):
        return space.model_copy(update={"low": float(space.low)})
    return space


def _fitting(recipe: Recipe, key: str, space: Space) -> Space:
    if space.choices is None or space.when:
        return space
    return Space(choices=[choice for choice in space.choices if accepted(recipe, {key: choice})])


def conditions(key: str, spaces: Mapping[str, Space]) -> dict[str, Any]:
    """Values under which `key` is searched."""
    values: dict[str, Any] = {}
    for other, allowed in spaces[key].when.items():
        values |= conditions(other, spaces) | {other: allowed[0]}
    return values


def _ends(space: Space) -> list[Any]:
    if space.choices is not None:
        return space.choices
    return [end if space.whole else float(end or 0) for end in (space.low, space.high)]


def accepted(recipe: Recipe, values: Mapping[str, Any]) -> Recipe | None:
    try:
        return recipe.with_values(values)
    except UsageError:
        return None
