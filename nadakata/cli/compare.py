"""`nadakata compare`."""

from pathlib import Path
from typing import Annotated, Any

import typer
from rich.console import Console
from rich.table import Column, Table

import nadakata
from nadakata.cli.arguments import Folds, Manifests, Positive, Seed, TaskKind
from nadakata.cli.options import with_shared_options
from nadakata.cli.printing import exit_if_rows_failed, plain, say, tell

_SCHEMES = "stratified, k-fold, repeated, hold-out, leave-one-speaker-out, time-ordered or all"


@with_shared_options()
def compare(
    manifests: Manifests,
    recipe: Annotated[
        list[str], typer.Option(metavar="NAME|FILE.toml", help="A recipe to compare. Repeat it.")
    ],
    out: Annotated[str, typer.Option(metavar="DIR", help="The folder for the tables and the report.")],
    vary: Annotated[
        list[str] | None,
        typer.Option(
            metavar="KEY=A,B", help="Try each value of a setting, such as branches.words.head.c=1,10."
        ),
    ] = None,
    validation: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help=f"{_SCHEMES}. The first leads the report.")
    ] = None,
    quick: Annotated[
        bool, typer.Option("--quick", help="Skip the extra fits that ignore speakers or use fewer rows.")
    ] = False,
    positive: Positive = None,
    task: TaskKind = None,
    folds: Folds = None,
    seed: Seed = 0,
    **options: Any,
) -> None:
    """Compare recipes on identical rows and folds."""
    comparison = nadakata.compare(
        manifests,
        recipe,
        out=out,
        vary=vary,
        validation=validation,
        quick=quick,
        positive=positive,
        task=task,
        folds=folds,
        seed=seed,
        **options,
    )
    figures = comparison.figures
    _show(figures, out)
    for caution in figures["cautions"]:
        say(caution, "yellow")
    exit_if_rows_failed(comparison.failed)
    if comparison.results["error"].notna().any():
        raise typer.Exit(1)


def _show(figures: dict[str, Any], out: str) -> None:
    from nadakata.report.comparison import finding, measures_in, sources_finding

    key, schemes = figures["metric"], figures["validations"]
    measure = measures_in(figures)[key]
    table = Table(
        Column(plain(measure.axis.title), overflow="fold"),
        *(
            Column(name.replace("-", "-\n") if len(name) > 10 else name, justify="right", no_wrap=True)
            for name in schemes
        ),
        box=None,
    )
    for name in dict.fromkeys([*schemes[figures["main"]]["results"], *figures["recipes"]]):
        results = (scheme["results"].get(name) for scheme in schemes.values())
        table.add_row(
            plain(name), *(measure.number(one[key]["value"]) if one else "failed" for one in results)
        )
    Console().print(table)
    last = f"The tables are in {out}. Open {Path(out, 'report.html')} for the intervals and plots."
    tell(finding(figures), sources_finding(figures), figures["statement"], *figures["notes"], last)
