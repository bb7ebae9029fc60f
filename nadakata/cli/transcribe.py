"""`nadakata transcribe`."""

from typing import Annotated, Any

import typer

import nadakata
from nadakata.cli import printing
from nadakata.cli.arguments import Inputs
from nadakata.cli.options import with_shared_options


@with_shared_options(but=("retranscribe",))
def transcribe(
    inputs: Inputs,
    words: Annotated[bool, typer.Option("--words", help="A row a word, with its times.")] = False,
    segments: Annotated[bool, typer.Option("--segments", help="A row a stretch of speech.")] = False,
    align: Annotated[bool, typer.Option("--align", help="Time the given transcripts' own words.")] = False,
    out: Annotated[
        str | None,
        typer.Option(
            metavar="FILE",
            help="A table, or .srt, .vtt or .TextGrid; there {name} stands for each recording's name.",
        ),
    ] = None,
    **options: Any,
) -> None:
    """Write down what is said."""
    shape: dict[str, Any] = {"words": words, "segments": segments, "align": align}
    batches = nadakata.transcribe(inputs, out=out, stream=True, **shape, **options)
    printing.show_batches(batches, out, brief=lambda rows: rows.loc[:, :"error"])
