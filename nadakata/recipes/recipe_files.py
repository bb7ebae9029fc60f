"""Finding and reading a recipe's TOML file, and saying what is wrong with one."""

import re
import tomllib
from pathlib import Path
from typing import Any, get_args

from pydantic import ValidationError

from nadakata.core.errors import UsageError, unknown_choice
from nadakata.io.text_files import read_text
from nadakata.recipes.catalogue import Settings
from nadakata.recipes.recipe import FORMAT_VERSION, BranchRecipe, Recipe

_BUILT_IN = Path(__file__).parent / "builtin"
_PARTS = {
    name: part
    for part in Settings.__subclasses__()
    if "name" in part.model_fields
    for name in get_args(part.model_fields["name"].annotation)
}


def read_recipe(recipe: str | Path) -> tuple[str, Recipe]:
    """The name and the content of a built-in recipe, or of a TOML file."""
    built_in = {file.stem: file for file in sorted(_BUILT_IN.glob("*.toml"))}
    path = built_in.get(str(recipe)) or Path(recipe).expanduser()
    if path.suffix.lower() != ".toml" and not path.is_file():
        raise UsageError(f"{unknown_choice('recipe', str(recipe), built_in)} Or name a .toml file.")
    if not path.is_file():
        raise UsageError(f"The recipe file {recipe} does not exist.")
    try:
        content = tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"The recipe {recipe} is not valid TOML: {error}.") from error
    if isinstance(version := content.get("format_version"), int) and version > FORMAT_VERSION:
        raise UsageError(
            f"The recipe {recipe} has format version {version}, and this nadakata reads up to "
            f"{FORMAT_VERSION}. Upgrade nadakata."
        )
    try:
        return path.stem, Recipe.model_validate(content)
    except ValidationError as error:
        # A misspelt key also makes the right one missing; the misspelling is the cause.
        first = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
        raise UsageError(f"The recipe {recipe} is wrong{_explain(first)}") from error


def _explain(fault: Any) -> str:
    path, kind, context = list(fault["loc"]), fault["type"], fault.get("ctx", {})
    if kind == "extra_forbidden":
        key = path.pop()
        owner = Recipe if not path else BranchRecipe if path[:-1] == ["branches"] else _PARTS[path[-1]]
        cause = str(unknown_choice("key", key, owner.model_fields))
    elif kind in ("union_tag_invalid", "literal_error"):
        choices = re.findall(r"'(.+?)'", context.get("expected_tags") or context["expected"])
        noun = "feature set" if isinstance(path[-1], int) else path[-1]
        cause = str(unknown_choice(noun, str(context.get("tag", fault["input"])), choices))
    elif kind in ("missing", "union_tag_not_found"):
        key = path.pop() if kind == "missing" else "name"
        example = f" Begin the file with: {key} = {FORMAT_VERSION}" if key == "format_version" else ""
        cause = f"The key '{key}' is missing.{example}"
    else:
        cause = str(context.get("error", fault["msg"])).rstrip(".") + "."
    place = ".".join(str(step) for step in path if not isinstance(step, int))
    return f" at {place}: {cause}" if place else f": {cause}"
