"""`nadakata train`."""

from typing import Annotated, Any

import typer

import nadakata
from nadakata.cli import printing
from nadakata.cli.arguments import Folds, Manifests, Positive, Seed, TaskKind
from nadakata.cli.options import with_shared_options


@with_shared_options()
def train(
    manifests: Manifests,
    out: Annotated[str, typer.Option(metavar="DIR", help="The folder for the model and its report.")],
    recipe: Annotated[
        str, typer.Option(metavar="NAME|FILE.toml", help="The branches and fusion.")
    ] = "default",
    positive: Positive = None,
    task: TaskKind = None,
    false_alarms: Annotated[
        str | None,
        typer.Option(metavar="RATE", help="Set the threshold for this rate of false alarms: 0.05 or 5%."),
    ] = None,
    recall: Annotated[
        str | None,
        typer.Option(metavar="RATE", help="Set the threshold to find this share of the positive class."),
    ] = None,
    by: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN", help="Report the results by this column's groups too."),
    ] = None,
    folds: Folds = None,
    seed: Seed = 0,
    **options: Any,
) -> None:
    """Train a model, and measure how well it does on new speakers."""
    choices: dict[str, Any] = {
        "positive": positive,
        "task": task,
        "false_alarms": false_alarms,
        "recall": recall,
        "by": by,
    }
    model = nadakata.train(manifests, out=out, recipe=recipe, folds=folds, seed=seed, **choices, **options)
    assert model.metrics is not None and model.predictions is not None
    printing.show_training(model.metrics, out)
    printing.exit_if_rows_failed(model.predictions)
