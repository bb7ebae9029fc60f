"""`nadakata recipes`."""

from typing import Annotated

import typer

import nadakata
from nadakata.cli import printing


def recipes(
    name: Annotated[str | None, typer.Argument(metavar="[NAME]", help="The recipe to print.")] = None,
) -> None:
    """List the built-in recipes, or print one to save and edit."""
    if name is None:
        table = nadakata.list_recipes()
        printing.show_rows(table, None, brief=table.columns)
    else:
        print(nadakata.recipe_text(name), end="")
