"""The commands. Each calls the Python function of the same name, and prints."""

from typing import Annotated

import typer

import nadakata
from nadakata.cli.cache import cache
from nadakata.cli.censor import censor
from nadakata.cli.check import check
from nadakata.cli.compare import compare
from nadakata.cli.features import features
from nadakata.cli.fetch import fetch
from nadakata.cli.rank import rank
from nadakata.cli.recipes import recipes
from nadakata.cli.score import score
from nadakata.cli.train import train
from nadakata.cli.transcribe import transcribe
from nadakata.cli.tune import tune

_COMMANDS = (score, check, train, transcribe, features, rank, compare, tune, censor, recipes, fetch, cache)

app = typer.Typer(
    help=nadakata.__doc__, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False
)


def _show_version(asked: bool) -> None:
    if asked:
        print(nadakata.__version__)
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    pass


for _command in _COMMANDS:
    app.command()(_command)
