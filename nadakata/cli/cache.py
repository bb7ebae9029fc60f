"""`nadakata cache`."""

from typing import Annotated

import typer

import nadakata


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
