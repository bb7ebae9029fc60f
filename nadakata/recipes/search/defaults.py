"""The space that is searched for a recipe that names none, from the rules in default_spaces.toml."""

import tomllib
from collections.abc import Collection, Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from nadakata.recipes.fusions import GridFusion
from nadakata.recipes.recipe import Recipe
from nadakata.recipes.space import Space


def default_spaces(recipe: Recipe) -> dict[str, Space]:
    content, spaces = recipe.model_dump(mode="json"), dict[str, Space]()
    for name, branch in content["branches"].items():
        beside = [part["name"] for part in branch["features"]]
        for number, part in enumerate(branch["features"]):
            spaces |= dict(_spaces("features", f"branches.{name}.features.{number}", part, beside))
        spaces |= dict(_spaces("head", f"branches.{name}.head", branch["head"], beside))
    if len(recipe.branches) > 1 or isinstance(recipe.fusion, GridFusion):
        for key, space in _spaces("fusion", "fusion", content["fusion"], ()):
            spaces |= {key.replace("*", name): space for name in recipe.branches}
    return spaces


def _spaces(
    kind: str, place: str, part: Mapping[str, Any], beside: Collection[str]
) -> Iterator[tuple[str, Space]]:
    for rule in _rules()[kind]:
        wanted = {key: value if isinstance(value, list) else [value] for key, value in rule["part"].items()}
        if any(part.get(key) not in values for key, values in wanted.items()):
            continue
        if "beside" in rule and not set(rule["beside"]) & set(beside):
            continue
        for key, given in rule["search"].items():
            when = {f"{place}.{other}": value for other, value in given.get("when", {}).items()}
            yield f"{place}.{key}", Space.model_validate(_holding(given, part.get(key)) | {"when": when})


def _holding(space: dict[str, Any], own: Any) -> dict[str, Any]:
    if own is None:
        return space
    if "choices" in space:
        return space | {"choices": space["choices"] + [own] * (own not in space["choices"])}
    if space.get("log") and own <= 0:
        return space
    return space | {"low": min(space["low"], own), "high": max(space["high"], own)}


@cache
def _rules() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name("default_spaces.toml").read_text(encoding="utf-8"))
