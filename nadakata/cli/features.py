"""`nadakata features`."""

from typing import Annotated, Any

import typer

import nadakata
from nadakata.cli import printing
from nadakata.cli.arguments import Inputs, Out
from nadakata.cli.options import with_shared_options


@with_shared_options()
def features(
    inputs: Inputs,
    sets: Annotated[
        list[str],
        typer.Option(
            "--set", metavar="NAME", help="psr, isr, pisr, prosody, voice, or n-grams such as tfidf-word-1."
        ),
    ],
    out: Out = None,
    **options: Any,
) -> None:
    """Measure recordings: a row for each, and a column a feature."""
    table = nadakata.features(inputs, sets, out=out, **options)
    printing.show_rows(table, out, brief=table.columns[:8])
