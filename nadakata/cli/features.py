"""`nadakata features`."""

from typing import Annotated, Any

import typer

import nadakata
from nadakata.cli import printing
from nadakata.cli.arguments import Inputs, Out
from nadakata.cli.options import with_shared_options

_SETS = (
    "psr, isr, pisr, prosody, spectral, voice, or n-grams such as tfidf-word-1. As each column's mean and "
    "deviation over time: spectrogram, log_mel, filter_banks, mfcc, lpc, lpcc, lsf, plp, chroma, scalogram, "
    """contours. With settings: '{name="mfcc", deltas=2}', '{name="text_encoder", model="..."}', or """
    "speech_encoder likewise."
)
_PREPARE = "Prepare the audio first: '{rate=8000, reduce_noise=true, trim=true, seconds=4}'."


@with_shared_options()
def features(
    inputs: Inputs,
    sets: Annotated[list[str], typer.Option("--set", metavar="NAME", help=_SETS)],
    out: Out = None,
    prepare: Annotated[str | None, typer.Option(metavar="SETTINGS", help=_PREPARE)] = None,
    **options: Any,
) -> None:
    """Measure recordings: a row for each, and a column a feature."""
    batches = nadakata.features(inputs, sets, out=out, prepare=prepare, stream=True, **options)
    printing.show_batches(batches, out, brief=lambda rows: printing.with_columns(rows, rows.columns[:8]))
