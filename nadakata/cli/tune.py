"""`nadakata tune`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import nadakata
from nadakata.cli import printing
from nadakata.cli.arguments import Folds, Manifests, Positive, Seed, TaskKind
from nadakata.cli.options import with_shared_options
from nadakata.tuning.samplers import DEFAULT_SAMPLER, SAMPLERS


@with_shared_options()
def tune(
    manifests: Manifests,
    out: Annotated[
        str, typer.Option(metavar="DIR", help="The study's folder. The same command continues it.")
    ],
    recipe: Annotated[str, typer.Option(metavar="NAME|FILE.toml", help="The recipe to improve.")] = "default",
    trials: Annotated[
        int | None, typer.Option(metavar="N", help="The study's total. Default: 50, or no limit with --time.")
    ] = None,
    time: Annotated[
        str | None, typer.Option(metavar="8h", help="Begin no trial after so long, as in 90s, 45m or 1h30m.")
    ] = None,
    sampler: Annotated[
        str, typer.Option(metavar="|".join(SAMPLERS), help="What chooses each trial.")
    ] = DEFAULT_SAMPLER,
    positive: Positive = None,
    task: TaskKind = None,
    folds: Folds = None,
    seed: Seed = 0,
    **options: Any,
) -> None:
    """Search for a recipe's best settings, and test them on speakers that the search never saw."""
    search: dict[str, Any] = {"recipe": recipe, "trials": trials, "time": time, "sampler": sampler}
    tuned = nadakata.tune(
        manifests, out=out, positive=positive, task=task, folds=folds, seed=seed, **search, **options
    )
    best, model, page = (Path(out, name) for name in ("best.toml", "model", "report.html"))
    where = f"The recipe is {best} and the model is in {model}. Open {page} for the search."
    printing.tell(tuned.finding, tuned.caveat, *tuned.summary["notes"], where)
    assert tuned.model.predictions is not None
    printing.exit_if_rows_failed(tuned.model.predictions)
