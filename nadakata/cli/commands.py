"""The commands. Each calls the Python function of the same name, and prints."""

from typing import Annotated, Any

import typer

import nadakata
from nadakata.cli import printing
from nadakata.cli.options import with_shared_options

app = typer.Typer(
    help=nadakata.__doc__, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False
)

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


def _show_version(asked: bool) -> None:
    if asked:
        print(nadakata.__version__)
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    pass


@app.command()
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


@app.command()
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


@app.command()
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
    table = nadakata.transcribe(inputs, words=words, segments=segments, align=align, out=out, **options)
    printing.show_rows(table, out, brief=table.columns[: table.columns.get_loc("error")])


@app.command()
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
