"""`nadakata fetch`."""

from typing import Annotated

import typer

import nadakata
from nadakata.cli import printing
from nadakata.cli.options import OVERWRITE_HELP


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
