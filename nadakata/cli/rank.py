"""`nadakata rank`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import nadakata
from nadakata.cli import printing
from nadakata.cli.arguments import Folds, Manifests, Positive, Seed, TaskKind
from nadakata.cli.options import with_shared_options

_SETS_HELP = (
    "A feature set, as for 'features'; 'text' is the paper's 12 text sets and 'paper' all its 15. Repeat it "
    "for more. Without --set or --column: prosody and its subsets, spectral and words."
)


@with_shared_options()
def rank(
    manifests: Manifests,
    out: Annotated[str, typer.Option(metavar="DIR", help="The folder for the tables and the report.")],
    sets: Annotated[list[str] | None, typer.Option("--set", metavar="NAME", help=_SETS_HELP)] = None,
    columns: Annotated[
        list[str] | None,
        typer.Option("--column", metavar="NAME", help="A column of yours, of numbers or categories."),
    ] = None,
    positive: Positive = None,
    task: TaskKind = None,
    folds: Folds = None,
    trees: Annotated[
        int | None, typer.Option(metavar="N", help="Trees a forest. Default: 300, or 100 above 2,000 rows.")
    ] = None,
    shuffles: Annotated[int, typer.Option(metavar="N", help="How often to shuffle the labels.")] = 20,
    seed: Seed = 0,
    **options: Any,
) -> None:
    """Find which words, measures and columns tell the label on new speakers."""
    ranking = nadakata.rank(
        manifests,
        sets or (),
        columns or (),
        out=out,
        positive=positive,
        task=task,
        folds=folds,
        trees=trees,
        shuffles=shuffles,
        seed=seed,
        **options,
    )
    summary, intervals = ranking.summary, ranking.summary["intervals"]
    printing.tell(
        summary["finding"],
        summary["validation"]["statement"],
        None if intervals["level"] else intervals["statement"],
        *summary["notes"],
        f"The tables are in {out}. Open {Path(out, 'report.html')} for the plots.",
    )
    printing.exit_if_rows_failed(ranking.failed)
