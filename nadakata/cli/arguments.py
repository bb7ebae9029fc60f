"""Arguments that several commands take."""

from typing import Annotated

import typer

Inputs = Annotated[
    list[str], typer.Argument(metavar="INPUT...", help="Audio or video files, folders of them, or manifests.")
]
Out = Annotated[
    str | None,
    typer.Option(
        metavar="FILE", help="A .csv, .jsonl, .parquet or .xlsx file. Without it, the result is printed."
    ),
]
Positive = Annotated[str | None, typer.Option(metavar="CLASS", help="The class that counts as flagged.")]
Manifests = Annotated[list[str], typer.Argument(metavar="MANIFEST...", help="Sheets with a label column.")]
TaskKind = Annotated[str | None, typer.Option(metavar="KIND", help="classification or regression.")]
Folds = Annotated[int | None, typer.Option(metavar="N", help="Folds of cross-validation. Default: 5.")]
Seed = Annotated[int, typer.Option(metavar="N", help="Decides the folds and all else random.")]
