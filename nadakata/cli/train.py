"""`nadakata train`."""

from typing import Annotated, Any

import typer

import nadakata
from nadakata.cli import printing
from nadakata.cli.arguments import Positive
from nadakata.cli.options import with_shared_options


@with_shared_options()
def train(
    manifests: Annotated[
        list[str], typer.Argument(metavar="MANIFEST...", help="Sheets with a label column.")
    ],
    out: Annotated[str, typer.Option(metavar="DIR", help="The folder for the model and its report.")],
    recipe: Annotated[
        str, typer.Option(metavar="NAME|FILE.toml", help="The branches and fusion.")
    ] = "default",
    positive: Positive = None,
    task: Annotated[str | None, typer.Option(metavar="KIND", help="classification or regression.")] = None,
    folds: Annotated[
        int | None, typer.Option(metavar="N", help="Folds of cross-validation. Default: 5.")
    ] = None,
    seed: Annotated[int, typer.Option(metavar="N", help="Decides the folds and all else random.")] = 0,
    **options: Any,
) -> None:
    """Train a model, and measure how well it does on new speakers."""
    model = nadakata.train(
        manifests, out=out, recipe=recipe, positive=positive, task=task, folds=folds, seed=seed, **options
    )
    printing.show_training(model.metrics, out)
    printing.exit_if_rows_failed(model.predictions)
