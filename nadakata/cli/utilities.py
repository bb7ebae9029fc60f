"""The commands that need no data: `recipes`, `fetch` and `cache`."""

from typing import Annotated

import typer

import nadakata
from nadakata.cli import printing
from nadakata.cli.options import OVERWRITE_HELP


def recipes(
    name: Annotated[str | None, typer.Argument(metavar="[NAME]", help="The recipe to print.")] = None,
) -> None:
    """List the built-in recipes, or print one to save and edit."""
    if name is None:
        table = nadakata.list_recipes()
        printing.show_rows(table, None, brief=table.columns)
    else:
        print(nadakata.recipe_text(name), end="")


def fetch(
    out: Annotated[str, typer.Option(metavar="DIR", help="The folder to carry over.")],
    recipes: Annotated[
        list[str] | None,
        typer.Option("--recipe", metavar="NAME|FILE.toml", help="A recipe to train or tune."),
    ] = None,
    models: Annotated[
        list[str] | None,
        typer.Option("--model", metavar="DIR|NAME", help="A model or starter to score with."),
    ] = None,
    asr: Annotated[
        str | None, typer.Option(metavar="MODEL", help="The speech model that will be used.")
    ] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help=OVERWRITE_HELP)] = False,
) -> None:
    """Gather the checkpoints that recipes and models need, for a machine without a network."""
    table = nadakata.fetch(out, recipes=recipes or (), models=models or (), asr=asr, overwrite=overwrite)
    printing.show_rows(table, None, brief=table.columns)
    printing.say(
        f"Copy {out} to the other machine, and there set HF_HUB_CACHE to it."
        if len(table)
        else "No checkpoint is needed."
    )


def cache(
    clear: Annotated[bool, typer.Option("--clear", help="Remove every entry.")] = False,
    trim: Annotated[
        str | None,
        typer.Option(metavar="SIZE", help="Remove the entries used longest ago, down to, say, 2GB."),
    ] = None,
    older_than: Annotated[
        str | None, typer.Option(metavar="30d", help="Remove the entries not used for so long.")
    ] = None,
) -> None:
    """Show, trim or clear the cache of transcripts and features."""
    print(nadakata.cache(clear=clear, trim=trim, older_than=older_than))
