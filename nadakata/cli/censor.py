"""`nadakata censor`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import nadakata
from nadakata.cli import printing
from nadakata.cli.arguments import Inputs
from nadakata.cli.options import with_shared_options


def _option(name: str, metavar: str | None, text: str) -> Any:
    return typer.Option(name, metavar=metavar, help=text)


@with_shared_options(but=("retranscribe", "label_column", "speaker_column", "sidecars"))
def censor(
    inputs: Inputs,
    out: Annotated[str, _option("--out", "FILE", "The censored file, or a folder for many recordings.")],
    with_: Annotated[str, _option("--with", "SOUND", "mute, beep or chime.")] = "mute",
    words: Annotated[
        str | None, _option("--list", "FILE", "Your words and phrases, one a line, in place of the built-in.")
    ] = None,
    builtin: Annotated[
        bool, _option("--builtin", None, "Use the built-in lists beside --list or --model.")
    ] = False,
    allow: Annotated[str | None, _option("--allow", "WORDS|FILE", "Words and phrases never to cut.")] = None,
    threshold: Annotated[
        float, _option("--threshold", "P", "How sure a guess must be. Lower cuts more; 1 never guesses.")
    ] = 0.5,
    model: Annotated[str | None, _option("--model", "DIR", "A model trained on clips of one word.")] = None,
    positive: Annotated[str | None, _option("--positive", "CLASS", "The class of --model to cut.")] = None,
    align: Annotated[bool, _option("--align", None, "Find the words in the given transcript.")] = False,
    cuts: Annotated[str | None, _option("--cuts", "FILE", "Apply this cuts file, and hear nothing.")] = None,
    one_track: Annotated[bool, _option("--one-track", None, "Keep the first audio track alone.")] = False,
    keep_subtitles: Annotated[
        bool, _option("--keep-subtitles", None, "Copy subtitles, lyrics and all text in tags, uncensored.")
    ] = False,
    **options: Any,
) -> None:
    """Cover swear words, or your own list of words, with silence, a beep or a chime."""
    table = nadakata.censor(
        inputs,
        out=out,
        with_=with_,
        list=words,
        builtin=builtin,
        allow=allow,
        threshold=threshold,
        model=model,
        positive=positive,
        align=align,
        cuts=cuts,
        one_track=one_track,
        keep_subtitles=keep_subtitles,
        **options,
    )
    where = "Each recording has a .cuts.csv beside it." if Path(out).is_dir() else f"See {out}.cuts.csv."
    count = table["start"].count()
    printing.say(f"{count} {'cut' if count == 1 else 'cuts'} in {out}. {where}")
    printing.exit_if_rows_failed(table)
