"""A recipe as the text of a TOML file."""

import tomli_w

from nadakata.recipes.recipe import Recipe


def recipe_text(recipe: Recipe) -> str:
    """Every setting is written out, so that the file means the same when a default changes."""
    content = recipe.model_dump(mode="json", exclude_none=True, exclude={"search", "tuned_on"})
    last = recipe.model_dump(mode="json", exclude_defaults=True, include={"search", "tuned_on"})
    return tomli_w.dumps(content | last, multiline_strings=True)
