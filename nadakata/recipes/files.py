"""Finding and reading a recipe's TOML file."""

from pathlib import Path

from nadakata.core.errors import UsageError, unknown_choice
from nadakata.core.limits import MOST_RECIPE_MEGABYTES
from nadakata.io.text_files import read_text
from nadakata.recipes.checking import check_recipe
from nadakata.recipes.folders import with_folders_found
from nadakata.recipes.recipe import FORMAT_VERSION, Recipe
from nadakata.recipes.typed import parse_toml, plainly_spelt


def built_in() -> dict[str, Path]:
    return {file.stem: file for file in sorted(Path(__file__).with_name("builtin").glob("*.toml"))}


def find_recipe(recipe: str | Path) -> Path:
    path = built_in().get(str(recipe)) or Path(recipe).expanduser()
    if path.suffix.lower() != ".toml" and not path.is_file():
        raise UsageError(f"{unknown_choice('recipe', str(recipe), built_in())} Or name a .toml file.")
    if not path.is_file():
        raise UsageError(f"The recipe file {recipe} does not exist.")
    return path


def read_recipe(recipe: str | Path) -> tuple[str, Recipe]:
    """The name and the content of a built-in recipe, or of a TOML file."""
    path = find_recipe(recipe)
    try:
        content = plainly_spelt(parse_toml(read_text(path, MOST_RECIPE_MEGABYTES)))
    except ValueError as error:
        hint = ' Names need quotes, as in head = "ridge".' if "Invalid value" in str(error) else ""
        raise UsageError(f"The recipe {recipe} is not valid TOML: {error}.{hint}") from error
    if isinstance(version := content.get("format_version"), int) and version > FORMAT_VERSION:
        raise UsageError(
            f"The recipe {recipe} has format version {version}, and this nadakata reads up to "
            f"{FORMAT_VERSION}. Upgrade nadakata."
        )
    if str(recipe) not in built_in():
        content = with_folders_found(content, path.absolute().parent)
    return path.stem, check_recipe(content, f"The recipe {recipe}")
