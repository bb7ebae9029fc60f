"""`nadakata score`."""

from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

import typer

import nadakata
from nadakata.cli import printing
from nadakata.cli.arguments import Inputs, Out, Positive
from nadakata.cli.options import with_shared_options

if TYPE_CHECKING:
    import pandas as pd


@with_shared_options()
def score(
    inputs: Inputs,
    model: Annotated[
        str | None,
        typer.Option(
            metavar="DIR|NAME", help="A folder that `train` wrote, or a starter: toxic (default) or scam-id."
        ),
    ] = None,
    out: Out = None,
    report: Annotated[
        str | None,
        typer.Option(metavar="FILE.html", help="A page on which to hear and relabel the recordings."),
    ] = None,
    segments: Annotated[
        bool, typer.Option("--segments", help="A row a stretch of each long recording.")
    ] = False,
    by: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Rank this column's groups by their flagged rate.")
    ] = None,
    positive: Positive = None,
    threshold: Annotated[
        str | None, typer.Option(metavar="P", help="Flag the positive class above this probability.")
    ] = None,
    unsure: Annotated[
        str | None, typer.Option(metavar="P", help="Answer 'unsure' when less sure than this, such as 0.8.")
    ] = None,
    classifier: Annotated[
        str | None,
        typer.Option(metavar="MODEL", help="A text classifier for languages that a starter lacks."),
    ] = None,
    **options: Any,
) -> None:
    """Score recordings or texts, with a trained model or with none."""
    choices: dict[str, Any] = {
        "positive": positive,
        "threshold": threshold,
        "unsure": unsure,
        "classifier": classifier,
    }
    scores = nadakata.score(
        inputs,
        model=model,
        out=out,
        report=report,
        segments=segments,
        by=by,
        stream=True,
        **choices,
        **options,
    )
    if report:
        printing.say(f"Open {report} to hear and review the results.")
    if by is None:
        where = [options["file_column"] or "file", *(["start", "end", "channel"] if segments else [])]
        printing.show_batches(scores, out, brief=partial(_brief, where))
    else:
        import pandas as pd

        groups = pd.DataFrame(scores.attrs["by"])
        printing.show_rows(groups, None, brief=groups.columns)
        printing.exit_if_failed(scores.failed, scores.errors())


def _brief(where: list[str], scores: "pd.DataFrame") -> "pd.DataFrame":
    chances = [name for name in scores.columns if str(name).startswith("p_")]
    chances = chances[:3] if len(chances) > 2 else [name for name in chances if name != "p_clean"]
    if "worst_text" in scores:  # A whole call's text would fill the screen.
        scores = scores.assign(text=scores["worst_text"].fillna(scores["text"]))
    return printing.with_columns(scores, [*where, "text", "predicted", *chances, "agitation", "reasons"])
