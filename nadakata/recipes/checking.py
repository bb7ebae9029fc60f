"""Checking a recipe's content, and saying what is wrong with it."""

import re
import reprlib
from typing import Any

from pydantic import ValidationError

from nadakata.acoustic.settings import Framed, Layered
from nadakata.acoustic.transforms.settings import Augmentation, Preparation
from nadakata.core import limits
from nadakata.core.errors import UsageError, unknown_choice
from nadakata.core.settings import Settings
from nadakata.recipes.bounds import PastLimitError, check_most
from nadakata.recipes.branch import BranchRecipe
from nadakata.recipes.catalogue import FeaturePart, FusionPart, HeadPart, Ngrams, by_name
from nadakata.recipes.recipe import FORMAT_VERSION, Recipe
from nadakata.recipes.space import Space
from nadakata.recipes.tuned_on import TunedOn
from nadakata.text import sets as text_sets


def check_recipe(content: Any, subject: str) -> Recipe:
    try:
        recipe = Recipe.model_validate(content)
        check_settings(recipe)  # Or a model could be trained that no one can load.
    except ValidationError as error:
        # A misspelt key also makes the right one missing; the misspelling is the cause.
        first = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
        raise UsageError(f"{subject} is wrong{_explain(first)}") from error
    except PastLimitError as error:
        raise UsageError(f"{subject} is past a limit on {error}.") from error
    return recipe


def _explain(fault: Any) -> str:
    path, kind, context = list(fault["loc"]), fault["type"], fault.get("ctx", {})
    if kind == "extra_forbidden":
        key = path.pop()
        cause = str(unknown_choice("key", key, _owner(path).model_fields))
    elif kind in ("union_tag_invalid", "literal_error"):
        choices = re.findall(r"'(.+?)'", context.get("expected_tags") or context["expected"])
        is_feature = isinstance(path[-1], int)
        choices += list(text_sets.SETS) if is_feature else []
        given = str(context.get("tag", fault["input"]))
        cause = str(unknown_choice("feature set" if is_feature else path[-1], given, choices))
    elif kind in ("missing", "union_tag_not_found"):
        key = path.pop() if kind == "missing" else "name"
        example = f" Begin the file with: {key} = {FORMAT_VERSION}" if key == "format_version" else ""
        cause = f"The key '{key}' is missing.{example}"
    else:
        cause = str(context.get("error", fault["msg"])).rstrip(".") + "."
        cause += f" It is {reprlib.repr(fault['input'])}." if kind.endswith("_type") else ""
    place = ".".join(step for step in _keys(path) if isinstance(step, str))
    return f" at {place}: {cause}" if place else f": {cause}"


def _keys(path: list[Any]) -> list[Any]:
    """Without the name of the part, which follows its key in the path but not in the file."""
    match path:
        case ["branches", _, "features", _, _, *rest] | ["branches", _, "head", _, *rest]:
            return [*path[:3], *rest]
        case ["fusion", _, *rest]:
            return ["fusion", *rest]
    return path


def _owner(path: list[Any]) -> type[Settings]:
    """The settings of the table at `path`, in which a part's name follows its key."""
    match path:
        case ["branches", _]:
            return BranchRecipe
        case ["branches", _, "prepare"]:
            return Preparation
        case ["branches", _, "augment"]:
            return Augmentation
        case ["branches", _, "features", _, name, *_]:
            return by_name(FeaturePart)[name]
        case ["branches", _, "head", name, *_]:
            return by_name(HeadPart)[name]
        case ["fusion", name, *_]:
            return by_name(FusionPart)[name]
        case ["search", *_]:
            return Space
        case ["tuned_on"]:
            return TunedOn
    return Recipe


def check_settings(recipe: Recipe) -> None:
    """Those that take memory in scoring, and that no array's shape vouches for."""
    for network in (recipe.fusion, *(branch.head for branch in recipe.branches.values())):
        for setting in ("stride", "pool"):
            check_most(f"a network's {setting}", getattr(network, setting, 1), limits.MOST_STRIDE)
    for part in recipe.parts:
        if isinstance(part, Ngrams):
            check_most("the length of its n-grams", part.sizes[1], limits.LONGEST_NGRAM)
        if isinstance(part, Layered):
            check_most("an encoder's layers", len(part.layers or ()), limits.MOST_LAYERS)
    values = sum(map(_padded_values, recipe.branches.values()))
    check_most("the values in a clip that is filled to its length", values, limits.MOST_PADDED_VALUES)


def _padded_values(branch: BranchRecipe) -> float:
    seconds = (branch.prepare.seconds or 0) if branch.prepare else 0
    framed = (part for part in branch.features if isinstance(part, Framed) and not part.summary)
    return sum(seconds / part.step * part.width * (1 + part.deltas) for part in framed)
