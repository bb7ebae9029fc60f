"""`nadakata score`."""

from typing import Annotated, Any

import typer

import nadakata
from nadakata.cli import printing
from nadakata.cli.arguments import Inputs, Out, Positive
from nadakata.cli.options import with_shared_options


@with_shared_options()
def score(
    inputs: Inputs,
    model: Annotated[str | None, typer.Option(metavar="DIR", help="A folder that `train` wrote.")] = None,
    out: Out = None,
    positive: Positive = None,
    **options: Any,
) -> None:
    """Score recordings or texts with a trained model."""
    scores = nadakata.score(inputs, model=model, out=out, positive=positive, **options)
    chances = [name for name in scores.columns if str(name).startswith("p_")]
    file = options["file_column"] or "file"
    printing.show_rows(scores, out, brief=[file, "text", "predicted", *chances[:3], "reasons"])
