"""`nadakata recipes`: the built-in recipes."""

import tomllib

import pandas as pd

from nadakata.core.errors import unknown_choice
from nadakata.recipes.files import built_in


def list_recipes() -> pd.DataFrame:
    """A table of the built-in recipes' names and descriptions."""
    about = {name: tomllib.loads(recipe_text(name))["description"] for name in built_in()}
    return pd.DataFrame({"recipe": list(about), "description": list(about.values())})


def recipe_text(name: str) -> str:
    """A built-in recipe's TOML, to save and edit."""
    if name not in (files := built_in()):
        raise unknown_choice("recipe", name, files)
    return files[name].read_text(encoding="utf-8")
