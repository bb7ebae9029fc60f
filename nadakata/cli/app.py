"""The commands. Each calls the Python function of the same name, and prints."""

from importlib import import_module
from typing import Annotated

import typer

import nadakata

_COMMANDS = "score check train transcribe features rank compare tune censor recipes fetch cache"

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


for _name in _COMMANDS.split():
    app.command()(getattr(import_module(f"nadakata.cli.{_name}"), _name))
